/* A monitor's definition. */
#ifndef SQM_STREAM_CATALOG_MONITOR_H
#define SQM_STREAM_CATALOG_MONITOR_H

#include "utils/array.h"

#include "core/storage/pack.h"
#include "api/geometry/region.h"
#include "stream/catalog/criteria.h"
#include "stream/catalog/stream.h"

typedef struct Monitor
{
	int64	   id;
	char	  *name;
	int64	   stream_id;
	Oid		   view;
	int32	   number;	 /* of its layers; a new region gets a new one */
	Datum	   geometry; /* in its own SRID; 0 is everywhere */
	Interval  *span;
	ArrayType *phis;
	double	   bound;
	Criteria   criteria;
	bool	   is_group;	 /* its regions are the rows of a table, which its view names */
	Label	   stored_label; /* for writers of sketches: its label as readings have it */
	Region	  *region;		 /* made on first use, by monitor_region() */
} Monitor;

/* These read under the active snapshot, and check no rights. The first two may return NULL. */
extern Monitor *monitor_by_id(int64 id);
extern Monitor *monitor_find(const char *name);
extern Monitor *monitor_by_name(const char *name);
extern List	   *stream_monitors(const Stream *stream); /* groups too */
extern List	   *stream_groups(const Stream *stream);

/* The OIDs of those that are there. */
extern List *monitor_views(const Stream *stream);

/* The oldest that has exactly this region and label, or NULL. */
extern Monitor *monitor_watching(const Stream *stream, Datum geometry, Label label);
extern int64	monitor_count(const Stream *stream);

/* Whether it has a group, or monitors whose stored regions take more bytes than this in all. */
extern bool monitors_outweigh(const Stream *stream, int64 bytes);

extern void monitor_save(const Monitor *monitor);
extern void monitor_delete(int64 id);

/* A region of a group that has rollups. They are stored under its slot, in place of a cell. */
typedef struct RolledRegion
{
	CellId	  slot;
	CellRange extent;
	Datum	  geometry; /* 0 until rolled_region_geometry() */
} RolledRegion;

/* That of one slot, or with NULL all, in order of slot. */
extern List *rolled_regions(const Monitor *group, const CellId *slot);
extern Datum rolled_region_geometry(const Monitor *group, CellId slot);
extern void	 rolled_region_insert(const Monitor *group, const RolledRegion *region);
extern void	 rolled_region_delete(const Monitor *group, CellId slot);

/* From the corners of its extent, as they are stored. */
extern RolledRegion *rolled_region_between(CellId slot, CellId low, CellId high);
extern Criteria		 criteria_from_row(const struct SqlRow *row);

/* What _sqm_node_mirror is sent, as text. */
extern Datum monitors_as_mirrors(int64 stream_id, bool with_definitions);

extern Stream *monitor_stream(const Monitor *monitor);

/* The label points into the text. */
extern Label label_from_text(Datum datum);

/* SELECT on the view is all that a reader needs. */
extern void monitor_check_reader(const Monitor *monitor);

/* The newest windows of the span, the one that holds "at" included. */
extern Period monitor_period_at(const Monitor *monitor, const Stream *stream, TimestampTz at);

extern Oid monitors_table(void);

#define ROLLUP_LAYER(monitor) monitor_layer(LAYER_ROLLUP, ((const Monitor *) (monitor))->number)
#define BORDER_LAYER(monitor) monitor_layer(LAYER_BORDER, ((const Monitor *) (monitor))->number)

#endif
