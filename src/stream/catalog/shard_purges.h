/*
 * What a shard's stream knows of purges. It is in the store, so that it moves with the shard.
 *
 * A split gives the state to only one new shard, but all must know what was purged before it. So
 * a distributed stream begins with witnesses: rows with keys from all over each shard's range. Each
 * purge is recorded under all of those keys. A new shard that gets no witness knows nothing, until
 * its coordinator tells it what the others know.
 */
#ifndef SQM_STREAM_CATALOG_SHARD_PURGES_H
#define SQM_STREAM_CATALOG_SHARD_PURGES_H

#include "stream/catalog/stream.h"

/* The hull of all that the store has on record. */
extern WindowRange shard_purged_windows(const Stream *stream);

/* False for a new shard whose rows may have been purged without its knowing. */
extern bool shard_knows_purges(const Stream *stream);

/* Whether its table has other shards. */
extern bool shard_has_siblings(const Stream *stream);

/* It only appends, so writers never wait for each other. */
extern void shard_note_purge(const Stream *stream, WindowRange windows);

/* These need STREAM_MAINTAIN_LOCK. The first is for a blank shard, and takes the others' hull. */
extern void shard_inherit_purges(const Stream *stream, WindowRange windows);
extern void shard_condense_purges(const Stream *stream);

#endif
