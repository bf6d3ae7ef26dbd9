/* What writers need to know of a stream, kept from one transaction to the next. */
#ifndef SQM_STREAM_CAPTURE_STREAM_CACHE_H
#define SQM_STREAM_CAPTURE_STREAM_CACHE_H

#include "utils/relcache.h"

#include "stream/store/store.h"

typedef struct CachedStream
{
	MemoryContext memory;
	int64		  stream_id;
	Oid			  definition_view;
	Oid			  source;
	bool		  is_current;

	Stream *stream;
	Layout *layout;		   /* NULL without a source */
	List   *relations;	   /* the OIDs of the source's tables */
	bool	is_hypertable; /* then those are only the chunks that hypertable_admits() has checked */
	List   *readers;	   /* see cached_row_reader() */

	/* Only a stream without a source is written as sketches, and only that needs its monitors. */
	int64 sketched_before;
	bool  has_heavy_monitors; /* a group, or large regions */
	bool  knows_monitors;
	List *monitors;	  /* see cached_monitors() */
	int32 last_layer; /* 0 with a source */

	MemoryContext border_memory;
	SketchMap	 *border_cells; /* each payload is a List of monitors, once the count is 1 */
} CachedStream;

/*
 * Take STREAM_WRITE_LOCK and return the latest definition, whatever the snapshot.
 * Its memory lasts to the end of the transaction. NULL if the stream is gone.
 */
extern CachedStream *cached_stream_acquire(int64 stream_id);

/* A reader of one of the source's tables, for one statement. It lasts as the current context does.
 */
extern RowReader *cached_row_reader(CachedStream *cached, Relation table);

/* Make every backend read the definition again once this transaction commits. */
extern void stream_cache_invalidate(const Stream *stream);

/*
 * A sketch lacks the border of any monitor that its writer did not know. So whoever defines one
 * says so first, until the commit, and writers who see that keep positions instead. Neither waits.
 */
extern void announce_monitor(const Stream *stream);
extern bool monitor_is_announced(const Stream *stream);
extern void cached_stream_choose_form(CachedStream *cached, bool keeps_positions);
/* Those that are no groups, read on first use. With a source it needs none. */
extern List *cached_monitors(CachedStream *cached);

/* The monitors that have the cell on their border. The list is good until the next call. */
extern List *monitors_bordering(CachedStream *cached, CellId cell);

/* For a reading in one of the monitor's border cells. */
static inline bool
monitor_holds(const Monitor *monitor, const Reading *reading)
{
	return (monitor->stored_label.text == NULL ||
			label_compare(monitor->stored_label, reading->labels[0]) == 0) &&
		   region_contains(monitor->region, reading->x, reading->y);
}

#endif
