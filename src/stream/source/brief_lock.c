/* Short attempts at locks that shut writers out. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "api/compat.h"
#include "stream/catalog/subtransaction.h"
#include "stream/source/brief_lock.h"

/* The search for a deadlock is also what makes autovacuum give way. */
#define DEADLOCK_MILLISECONDS 20
#define MAX_DEADLOCKS 3

static int lock_wait = 500;

/* When the running attempt joined a queue, or 0. */
static TimestampTz queued_at = 0;

void
brief_lock_define_settings(void)
{
	DefineCustomIntVariable(
		"sqm.lock_wait", "Sets how long one attempt to lock a table or stream may hold writers up.",
		NULL, &lock_wait, 500, 2 * DEADLOCK_MILLISECONDS, PG_INT32_MAX, PGC_USERSET, GUC_UNIT_MS,
		NULL, NULL, NULL);
}

static long
milliseconds_since(TimestampTz start)
{
	return TimestampDifferenceMilliseconds(start, GetCurrentTimestamp());
}

static void
set_milliseconds(const char *name, long value)
{
	set_config_option(name, psprintf("%ld", Max(value, 1)), PGC_SUSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
}

/* AtEOXact_GUC() of the result undoes it. Until then, LockTimeout is the limit. */
static int
shorten_waits(void)
{
	int level = NewGUCNestLevel();

	set_milliseconds("lock_timeout", LockTimeout > 0 ? Min(LockTimeout, lock_wait) : lock_wait);
	set_milliseconds("deadlock_timeout", DEADLOCK_MILLISECONDS);
	return level;
}

/* A timeout that fires just as a lock is granted must be raised while the attempt still runs. */
static void
take_lock(Oid relation, LOCKMODE mode)
{
	LockRelationOid(relation, mode);
	CHECK_FOR_INTERRUPTS();
}

void
await_lockers(const List *relations, LOCKMODE mode)
{
	int		  level = shorten_waits();
	LOCKTAG	 *tags = palloc(sizeof(LOCKTAG) * list_length(relations));
	List	 *locks = NIL;
	ListCell *cell;

	foreach (cell, relations)
	{
		/* No writer queues behind this mode, and autovacuum yields to it. */
		take_lock(lfirst_oid(cell), ShareUpdateExclusiveLock);
		UnlockRelationOid(lfirst_oid(cell), ShareUpdateExclusiveLock);
		SET_LOCKTAG_RELATION(*tags, MyDatabaseId, lfirst_oid(cell));
		locks = lappend(locks, tags++);
	}
	WaitForLockersMultiple(locks, mode, false);
	CHECK_FOR_INTERRUPTS();
	AtEOXact_GUC(true, level);
}

void
lock_briefly(const List *relations, LOCKMODE mode)
{
	int		  level = shorten_waits();
	long	  allowed = LockTimeout;
	ListCell *cell;

	queued_at = GetCurrentTimestamp();
	foreach (cell, relations)
	{
		set_milliseconds("lock_timeout", allowed - milliseconds_since(queued_at));
		take_lock(lfirst_oid(cell), mode);
	}
	AtEOXact_GUC(true, level);
}

/* NULL if it got through. */
static ErrorData *
run_attempt(void (*attempt)(void *argument), void *argument)
{
	ErrorData *error;

	queued_at = 0;
	error = in_subtransaction(attempt, argument);
	if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
		error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED)
		ReThrowError(error);
	return error;
}

bool
attempt_once(void (*attempt)(void *argument), void *argument)
{
	return run_attempt(attempt, argument) == NULL;
}

void
attempt_until_locked(void (*attempt)(void *argument), void *argument)
{
	TimestampTz started = GetCurrentTimestamp();
	int			deadlocks = 0;

	for (ErrorData *error; (error = run_attempt(attempt, argument)) != NULL; FreeErrorData(error))
	{
		/* One that comes again and again, before any queueing, is over locks held from earlier. */
		deadlocks = error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED && queued_at == 0
						? deadlocks + 1
						: 0;
		if (deadlocks == MAX_DEADLOCKS ||
			(LockTimeout > 0 && milliseconds_since(started) >= LockTimeout))
			ReThrowError(error);

		/* Writers get as long to catch up as they were held up. */
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (queued_at != 0)
			(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
							 milliseconds_since(queued_at), PG_WAIT_EXTENSION);
	}
}

typedef struct LockRequest
{
	List	*relations;
	LOCKMODE mode;
} LockRequest;

static void
attempt_request(void *argument)
{
	const LockRequest *request = argument;

	await_lockers(request->relations, request->mode);
	lock_briefly(request->relations, request->mode);
}

void
lock_without_queue(List *relations, LOCKMODE mode)
{
	int taken = 0;

	while (taken < list_length(relations) &&
		   ConditionalLockRelationOid(list_nth_oid(relations, taken), mode))
		taken++;
	if (taken == list_length(relations))
		return;

	while (taken > 0)
		UnlockRelationOid(list_nth_oid(relations, --taken), mode);
	attempt_until_locked(attempt_request, &(LockRequest){relations, mode});
}

List *
source_tree(Oid source)
{
	return get_rel_name(source) != NULL ? find_all_inheritors(source, NoLock, NULL) : NIL;
}
