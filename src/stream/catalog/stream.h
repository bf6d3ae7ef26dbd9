/*
 * A stream's definition and state.
 *
 * Each stream has a definition view: a view that returns nothing, and names the source's
 * columns and the filter. Through it PostgreSQL itself follows renames, guards
 * drops, records the owner and orders dumps. Its locks are the stream's locks.
 */
#ifndef SQM_STREAM_STREAM_H
#define SQM_STREAM_STREAM_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

#include "core/storage/tiers.h"

/* Writers share the stream with each other and with one maintainer. A definer waits for all. */
#define STREAM_READ_LOCK AccessShareLock
#define STREAM_WRITE_LOCK RowExclusiveLock
#define STREAM_MAINTAIN_LOCK ShareUpdateExclusiveLock
#define STREAM_DEFINE_LOCK ShareRowExclusiveLock

typedef struct Stream
{
	int64  id;
	char  *name;
	Oid	   definition_view;
	Oid	   source; /* InvalidOid for a stream that sqm_ingest feeds */
	Oid	   owner;
	double cell_size;
	int32  srid;
	double epsilon;
	int64  unit_window;	   /* microseconds */
	char  *timezone;	   /* see storage/zone.h */
	int	   label_encoding; /* see storage/label.h */

	Interval *seal_after; /* each NULL if not set */
	Interval *coarsen_after;
	Interval *retention;
	int64	  coarse_width; /* in windows */
	Tiers	  tiers;

	int64 sealed_before; /* window numbers */
	int64 coarsened_before;
	int64 expired_before;
	int64 tiered_before;
	int32 last_layer; /* the newest monitor's */
} Stream;

/* Half-open. Either end may be infinite. */
typedef struct Period
{
	TimestampTz start;
	TimestampTz end;
} Period;

/* These read under the active snapshot, and check no rights. The first two may return NULL. */
extern Stream *stream_by_id(int64 id);
extern Stream *stream_find(const char *name);
extern Stream *stream_by_name(const char *name);
extern List	  *all_streams(void);

/* Whatever the snapshot. NULL if it is gone. */
extern Stream *latest_stream(int64 stream_id);

/* rights.c: what the current user may do. */
extern bool stream_is_readable(const Stream *stream);
extern void stream_check_reader(const Stream *stream);
extern void stream_check_owner(const Stream *stream);

extern Oid relation_owner(Oid relation);
/* views.c: NULL unless the current user owns or may read it. */
extern Stream *visible_stream(int64 id);

/* Check again after waiting for a lock, whatever the snapshot. */
extern void stream_recheck_owner(const Stream *stream);

/* Check, and lock the source, or else the definition view, so that it stays true until the commit. */
extern void stream_hold_ownership(const Stream *stream, LOCKMODE mode);

/*
 * Take STREAM_MAINTAIN_LOCK or STREAM_DEFINE_LOCK, then push a snapshot that is
 * later than the locks, and return the stream as that shows it. The caller pops
 * the snapshot. The transaction must be READ COMMITTED.
 */
extern Stream *stream_lock(const Stream *stream, LOCKMODE mode);

/* Refuse to go on at a stricter level, whose snapshot would hide other writers' work. */
extern void require_read_committed(void);

/* Store the horizons and last_layer. */
extern void stream_save_state(const Stream *stream);

/* Before a source is renamed, so that another table that takes its name can be told. */
extern void streams_remember_name(Oid source);

/* The first window that still follows the source. */
extern int64 stream_unsealed_from(const Stream *stream);

/* The windows that are sealed and have not expired. */
static inline WindowRange
stream_sealed_windows(const Stream *stream)
{
	return (WindowRange){stream->expired_before, stream->sealed_before};
}

/* The narrowest block that is kept of a window: the window itself, until it is coarsened. */
extern WindowRange stream_leaf(const Stream *stream, int64 window);

/* The leaves that hold any of the windows. */
extern WindowRange stream_leaves(const Stream *stream, WindowRange windows);

/* Infinite times map to BEFORE_ALL_WINDOWS and AFTER_ALL_WINDOWS, and back. */
extern int64	   stream_window_at(const Stream *stream, TimestampTz instant);
extern TimestampTz stream_window_start(const Stream *stream, int64 window);
extern Period	   stream_period(const Stream *stream, WindowRange windows);

/* Days and months are those of UTC. */
extern TimestampTz instant_of_age(TimestampTz now, const Interval *age);

/* Refuse a label that no reading could ever have. */
extern void stream_check_has_labels(const Stream *stream);

/* Refuse a bound below the stream's epsilon or above 1. */
extern void stream_check_bound(const Stream *stream, double bound);

#endif
