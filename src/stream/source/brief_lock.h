/*
 * Taking a lock that shuts writers out, without making them queue for long.
 *
 * PostgreSQL grants locks in order, so a request that waits for one open transaction holds up every
 * writer behind it. An attempt here first waits for the present holders outside the queue, as
 * CREATE INDEX CONCURRENTLY does. Then it queues, for sqm.lock_wait at most. It runs in a
 * subtransaction, so a failure gives back all that it took. It also looks for a deadlock sooner
 * than any writer does, and so is the one to give way.
 */
#ifndef SQM_STREAM_SOURCE_BRIEF_LOCK_H
#define SQM_STREAM_SOURCE_BRIEF_LOCK_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

extern void brief_lock_define_settings(void);

/* The two parts of an attempt, for lists of OIDs. Either may end it with an error. */
extern void await_lockers(const List *relations, LOCKMODE mode);
extern void lock_briefly(const List *relations, LOCKMODE mode);

/* False if the attempt did not get its locks. */
extern bool attempt_once(void (*attempt)(void *argument), void *argument);

/* Only lock_timeout, a cancel, or a deadlock over locks that were held before ends this early. */
extern void attempt_until_locked(void (*attempt)(void *argument), void *argument);

/* The same for an attempt that only locks. */
extern void lock_without_queue(List *relations, LOCKMODE mode);

/* A source, if there is one, and all tables under it. They are not locked. */
extern List *source_tree(Oid source);

#endif
