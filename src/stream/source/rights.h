/* Who may read a stream, who may change it, and the locks that keep that so. */
#ifndef SQM_STREAM_SOURCE_RIGHTS_H
#define SQM_STREAM_SOURCE_RIGHTS_H

#include "stream/catalog/catalog.h"

/* Writers share the stream with each other and with one maintainer. A definer waits for all. */
#define STREAM_READ_LOCK AccessShareLock
#define STREAM_WRITE_LOCK RowExclusiveLock
#define STREAM_MAINTAIN_LOCK ShareUpdateExclusiveLock
#define STREAM_DEFINE_LOCK ShareRowExclusiveLock

/* A bit for each measure and dimension. The second is for the first of each, as released functions
 * ask. */
extern void stream_check_columns(const Stream *stream, uint32 measures, bits8 dimensions);
extern void stream_check_reader(const Stream *stream);
extern void stream_check_criteria(const Stream *stream, const Criteria *criteria);
extern bool stream_allows_criteria(const Stream *stream, const Criteria *criteria);

/* The first refuses a shard's stream, which only its coordinator changes. */
extern void stream_check_owner(const Stream *stream);
extern void stream_check_shard_owner(const Stream *stream);

/* NULL unless the current user owns or may read it. */
extern Stream *visible_stream(int64 id);
extern bool	   stream_has_layout(const Stream *stream);

/* Check again after waiting for a lock, whatever the snapshot. */
extern void stream_recheck_owner(const Stream *stream);

/* Check, and lock the source, or else the definition view, so that it stays true until the commit.
 */
extern void stream_hold_ownership(const Stream *stream, LOCKMODE mode);

/*
 * Lock the source's relations against rewrites, then the stream, and return it as it now is.
 * A snapshot that the caller takes next shows all that the lock waited for.
 */
extern Stream *stream_lock(const Stream *stream, LOCKMODE mode);

/* Lock only the stream, at any isolation level, and return it as it now is. NULL if it is gone. */
extern Stream *stream_lock_latest(const Stream *stream, LOCKMODE mode);

/* Check the owner, and shut everyone out of the stream, its monitors and its source. */
extern Stream *stream_shut_out_all(const Stream *stream);

/* Lock a source, if there is one, and all tables under it. */
extern void source_lock(Oid source, LOCKMODE mode);

/* Refuse to go on at a stricter level, whose snapshot would hide other writers' work. */
extern void require_read_committed(void);

#endif
