/* Regions as a stream takes them. A region keeps its own SRID, and points are carried to that. */
#ifndef SQM_STREAM_SOURCE_REGION_H
#define SQM_STREAM_SOURCE_REGION_H

#include "api/geometry/region.h"
#include "stream/catalog/catalog.h"

extern Datum geometry_everywhere(void);

/* A user's region, checked. One without an SRID gets the grid's. 0 if it is everywhere. */
extern Datum stream_region_geometry(const Stream *stream, Datum geometry);

/*
 * A grid without an SRID takes coordinates as they are. Refuse a region that has one, if
 * the source's points are in another. Rows can arrive later, so each question checks.
 */
extern void stream_check_region_srid(const Stream *stream, Datum geometry);

/* Lay a checked region over the stream's grid. An error if a projection cannot be loaded. */
extern Region *stream_region(const Stream *stream, Datum geometry);

/* Why stream_region() would fail, or NULL. */
extern ErrorData *stream_region_fault(const Stream *stream, Datum geometry);

/* Made on first use. NULL for a monitor of everywhere. */
extern Region *monitor_region(Monitor *monitor, const Stream *stream);

#endif
