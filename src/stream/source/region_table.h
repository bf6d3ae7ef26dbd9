/*
 * The table of a monitor group's regions. No trigger follows it. Each read looks at the table, and
 * a region is known by its geometry alone, so a region that was moved is simply a new one.
 */
#ifndef SQM_STREAM_SOURCE_REGION_TABLE_H
#define SQM_STREAM_SOURCE_REGION_TABLE_H

#include "stream/source/region.h"

/* The group's view names them, so PostgreSQL follows renames and guards drops. */
typedef struct RegionTable
{
	Oid	  relation;
	char *key_column;
	char *geom_column;
} RegionTable;

typedef struct GroupRegion
{
	char	  *name; /* NULL if the key is */
	CellId	   slot; /* a hash of the geometry */
	Datum	   geometry;
	bool	   is_checked;
	ErrorData *fault; /* why it cannot be answered, or NULL */
} GroupRegion;

#define MAX_GROUP_REGIONS 1000000

extern RegionTable group_table(const Monitor *group);
extern char *group_view_select(const char *name, const RegionTable *table, Oid definition_view);

/* Those of some names, or with NIL all, in order of name. They are read as the view's owner. */
extern List *group_regions(const Monitor *group, List *names);

/* Check a region as sqm_create_monitor would, and return whether it is free of fault. */
extern bool group_region_check(GroupRegion *region, const Stream *stream);

#endif
