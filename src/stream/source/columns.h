/* Checks on what users give when they define a stream. */
#ifndef SQM_STREAM_SOURCE_COLUMNS_H
#define SQM_STREAM_SOURCE_COLUMNS_H

#include "stream/source/layout.h"

extern void check_unit_window(const Interval *unit_window);

/* Each age may be NULL. */
extern void check_ageing(const Interval *seal_after, const Interval *coarsen_after,
						 const Interval *retention, const Interval *coarsen_to, int64 unit_window);

/* Check a source's columns, and return the SRID that its positions have, or 0. */
extern int32 check_source_columns(Oid source, char *const columns[SOURCE_COLUMNS],
								  const char *timezone);

/* The filter's columns too, so it needs the definition view. */
extern void check_columns_are_stored(const Stream *stream);

extern void check_grid(double cell_size, int32 srid);

extern void check_detail_age(const Interval *keep, const char *name);

#endif
