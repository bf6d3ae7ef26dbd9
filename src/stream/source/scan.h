/* Reading a stream's source, as its owner, in one planned pass. */
#ifndef SQM_STREAM_SOURCE_SCAN_H
#define SQM_STREAM_SOURCE_SCAN_H

#include "core/storage/dirty.h"
#include "stream/source/gaps.h"
#include "api/grid/cells.h"

/* The activity of a new stream's first scan, which warns of the rows that it skips. */
#define ACTIVITY_BACKFILL "backfill"

/* It runs in the context of source_scan()'s caller. Returning false ends the scan. */
typedef bool (*ReadingVisitor)(void *context, const Reading *reading);

/* The scan gives at least the readings asked for, in any order. It may give others too. */
typedef struct SourceScan
{
	const Stream *stream;
	Oid			  relation; /* one of the source to read alone, which the caller has locked */
	const Period *periods;	/* sorted; none means every row, skipped ones too */
	size_t		  period_count;
	const CellId *cells; /* sorted; none means all */
	size_t		  cell_count;
	bool		  cells_are_corners; /* of a rectangle, all of which is wanted */
	bool		  may_miss_rows;	 /* the caller checks counts, so cells may be mapped roughly */
	double		  deadline;			 /* on the clock of monotonic_seconds(); 0 is none */
	double		  max_cost; /* if set, a dearer plan is not run, and the scan is not finished */
	const char	 *activity; /* if set, progress is reported under this name */

	double		   sampled_share; /* of the rows, if it is above zero */
	bool		   only_plans;
	ReadingVisitor visit;
	void		  *context;

	/* Results. */
	double cost; /* these two are the planner's */
	double expected_rows;
	bool   finished;
	int64  skipped;
	int64  skipped_for[SKIP_CAUSES];
	Gaps   gaps; /* of the skipped rows */
} SourceScan;

extern void source_scan(SourceScan *scan);

/* Narrow a scan to the windows and cells of a dirty set. */
extern void source_scan_dirty_keys(SourceScan *scan, const DirtySet *dirty);

/* Whether the source's coordinates are always the grid's, so that no scan misses rows. */
extern bool source_matches_grid(const Stream *stream);

extern double monotonic_seconds(void);

#endif
