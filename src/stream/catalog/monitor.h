/* A monitor's definition. */
#ifndef SQM_STREAM_MONITOR_H
#define SQM_STREAM_MONITOR_H

#include "core/storage/pack.h"
#include "stream/source/region.h"

typedef struct Monitor
{
	int64		  id;
	char		 *name;
	int64		  stream_id;
	Oid			  view;
	int32		  layer;	/* of its rollup; a new region gets a new layer */
	Datum		  geometry; /* in its own SRID; 0 is everywhere */
	int64		  span;		/* microseconds */
	const double *phis;
	int			  phi_count;
	double		  bound;
	Label		  label;			/* NO_LABEL is all labels */
	Label		  stored_label;		/* as readings have it */
	Region		 *region;			/* made on first use, by monitor_region() */
	bool		  is_unprojectable; /* a writer could not load the region's projection */
} Monitor;

/* These read under the active snapshot, and check no rights. The first two may return NULL. */
extern Monitor *monitor_by_id(int64 id);
extern Monitor *monitor_find(const char *name);
extern Monitor *monitor_by_name(const char *name);
extern List	   *stream_monitors(const Stream *stream);

extern Stream *monitor_stream(const Monitor *monitor);

/* The label points into the text. */
extern Label label_from_text(Datum datum);

/* SELECT on the view is all that a reader needs. */
extern void monitor_check_reader(const Monitor *monitor);

/* NULL for a monitor of everywhere. */
extern Region *monitor_region(Monitor *monitor, const Stream *stream);

/* The newest windows of the span, the one that holds "at" included. */
extern Period monitor_period_at(const Monitor *monitor, const Stream *stream, TimestampTz at);

#endif
