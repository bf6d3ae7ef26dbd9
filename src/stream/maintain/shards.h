/*
 * A stream on a Citus table.
 *
 * Each placement of a shard has an ordinary stream of its own, with triggers, which the source's
 * marker creates (source/distributed.h). Its store is a shard of a colocated table, so Citus moves
 * that with the rows (catalog/shard_store.h). The coordinator has the stream that users know. It
 * holds the monitors and alerts, adds the shards' sketches to its own, and sees a source with no
 * rows. Its own store has only history from before the table was distributed as it is now.
 *
 * Only the coordinator maintains. Each piece of work on its stream ends by having all shards catch
 * up, in the same distributed transaction. So all are sealed at the same window, and that makes a
 * split safe. One new shard inherits the store, with the sealed history of all. The others begin
 * blank at that window, and each reads its unsealed rows from the source until it is maintained.
 *
 * Whatever else changes the source's shards, the sealed history is first taken back into the
 * coordinator's store, and the stream is then laid out anew (placement.c).
 */
#ifndef SQM_STREAM_MAINTAIN_SHARDS_H
#define SQM_STREAM_MAINTAIN_SHARDS_H

#include "stream/maintain/order.h"

typedef enum ShardTask
{
	SHARD_FLUSH, /* only append what the transaction has captured */
	SHARD_MAINTAIN,
	SHARD_REBUILD,
	SHARD_FILL_DETAIL,
	SHARD_FORGET_SKIPPED,
} ShardTask;

/* What travels for each. The list ends in NULL. */
extern const char *const shard_tasks[];

/* How long a survey waits for open updates and deletes. */
typedef enum Patience
{
	WAIT_NOT,
	WAIT_BRIEFLY,
	WAIT_FOR_ALL,
} Patience;

/* What a survey finds, as flags. */
enum
{
	SHARD_HAS_WORK = 1,
	SHARD_MAY_NOT_SEAL = 2,
	SHARD_HAS_NO_STREAM = 4,
};

/* A shard's reply to a task is an array of text. */
enum
{
	WORK_PROBLEMS,			/* JSON */
	WORK_TRUSTED_LATE_ROWS, /* "t" or "f" */
	WORK_REPLY_LENGTH,
};

/* shards.c, on the coordinator. Each needs a stream that is in place. */
extern int	shards_survey(const Stream *stream, Patience patience);
extern bool shards_need_maintenance(const Stream *stream);

/* "sealed_from" is where the seal stood before this work. */
extern void shards_catch_up(const Stream *stream, ShardTask task, int64 sealed_from);
extern void shards_flush(const Stream *stream);

/* As reload_leaves(), on all shards and the coordinator. */
extern Reloaded reload_distributed(Stream *stream, WindowRange leaves, bool is_forced);

/* shard_work.c, on a shard. "wanted" is the coordinator's stream, and the monitors are JSON. */
extern int	   shard_survey(const Stream *stream, Patience patience);
extern Stream *shard_take_up(Stream *stream, const Stream *wanted, int64 sealed_from,
							 WindowRange purged);
extern void	   shard_do_task(Stream *stream, ShardTask task, const Stream *wanted,
							 const char *monitors);

/* placement.c: start following a source that is a table of Citus. */
extern void distribute_stream(Stream *stream, bool backfills);

/*
 * Take the shards' sealed history back, and leave the stream with no store table. Returns that
 * table, which the caller drops. "table" has the marker. The stream must be locked against all.
 */
extern Oid reclaim_stream(Stream *stream, Oid table);

/* Lock out all, stop following, and keep only the sealed history. It returns the same. */
extern Oid release_source(Stream *stream);

/* The reverse, for a source of any kind. */
extern void follow_anew(Stream *stream);

/* Both, for a stream that is misplaced. */
extern void relocate_stream(Stream *stream);

/* Whether distribute_stream() is running, whose calls of Citus are no conversions. */
extern bool stream_is_being_distributed(void);

/* reclaim.c: merge the sealed windows of all stores in the store table into the stream's own. */
extern void take_in_shard_stores(Stream *stream);

#endif
