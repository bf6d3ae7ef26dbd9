/*
 * Rolling readings up into the regions of monitors. A monitor has one region, in slot 0, and a
 * group has one for each row of its table. An index finds the regions that a cell touches.
 */
#ifndef SQM_STREAM_READ_ROLLUP_H
#define SQM_STREAM_READ_ROLLUP_H

#include "stream/read/collector.h"
#include "stream/read/entries.h"

typedef struct Rollups Rollups;

typedef struct WatchedRegion
{
	struct Watcher *watcher;
	Monitor		   *monitor;
	RolledRegion	rolled; /* for a monitor that is no group, the extent is set with the index */
	Area		   *area;
	bool			has_area;
} WatchedRegion;

/* It lives in the current context. Add all regions first: a list of RolledRegion for a group. */
extern Rollups *rollups_create(const Stream *stream, Places *places);
extern void		rollups_add(Rollups *rollups, Monitor *monitor, List *regions);

/* One that rollups_touching() of another has given, with the work done on it. */
extern void rollups_add_region(Rollups *rollups, WatchedRegion *region);

/* It holds all of the regions, and may hold more. */
extern Area *rollups_area(Rollups *rollups);

/* The regions that a cell is not outside of. The list is good until the next call. */
extern List *rollups_touching(Rollups *rollups, CellId cell);

/*
 * Where the results go from now on. They are keyed by slot and, if they are to be stored, by leaf
 * and layer too. Call what follows in the map's memory context.
 */
extern void rollups_start(Rollups *rollups, SketchMap *into, bool to_be_stored);

/* Visitors, for a Rollups. A run must be of one cell. */
extern bool rollups_take_run(void *rollups, const CellRun *run);
extern void rollups_take_entry(void *rollups, WindowRange leaf, const PackEntry *entry);
extern bool rollups_take_reading(void *rollups, const Reading *reading);
extern void rollups_take_pack(Rollups *rollups, const PendingRow *row, const DirtySet *dirty);

/* Read one monitor's regions, in order of slot, from their stored rollups and all that those lack.
 */
extern void rollups_read(Rollups *rollups, Times times, SketchMap *into);

#endif
