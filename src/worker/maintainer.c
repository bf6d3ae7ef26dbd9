/* The maintenance worker: a round over every stream of one database, then a pause. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "stream/maintain/maintain.h"
#include "worker/maintainer.h"

/* A stream that someone keeps locked must not hold up the others. */
#define LOCK_TIMEOUT "2s"

PGDLLEXPORT void sqm_maintainer_main(Datum unused);

static int worker_interval = 5000;

void
maintainer_define_settings(void)
{
	DefineCustomIntVariable(
		"sqm.worker_interval", "Sets the pause between the maintenance worker's rounds.", NULL,
		&worker_interval, 5000, 10, PG_INT32_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
}

/* DROP EXTENSION then waits for this transaction, and cannot deadlock with it. */
static bool
lock_extension(void)
{
	Oid extension = get_extension_oid("sqm", true);

	if (!OidIsValid(extension))
		return false;
	LockDatabaseObject(ExtensionRelationId, extension, 0, AccessShareLock);
	return get_extension_oid("sqm", true) == extension;
}

static bool
is_requested(void)
{
	bool requested;

	PushActiveSnapshot(GetTransactionSnapshot());
	requested = worker_is_requested();
	PopActiveSnapshot();
	return requested;
}

/* Begin a transaction, or exit if the database no longer wants a worker. */
static void
begin_if_wanted(const char *activity)
{
	worker_begin(activity);
	if (!lock_extension())
		worker_exit();
	if (is_requested())
		return;

	/* A request that has yet to commit saw this worker running, and counts on it. */
	worker_requests_wait();
	if (!is_requested())
		worker_exit();
}

static List *
list_streams(MemoryContext round_memory)
{
	List *streams;

	begin_if_wanted("listing streams");
	MemoryContextSwitchTo(round_memory);

	/* That of worker_begin() is older than any wait for the extension. */
	PushActiveSnapshot(GetTransactionSnapshot());
	streams = all_streams();
	PopActiveSnapshot();
	worker_commit();
	return streams;
}

/* True if long work is left. It gets one step in each round, so other streams have their turn. */
static bool
tend_stream(const Stream *stream)
{
	char activity[2 * NAMEDATALEN];
	bool has_more = false;

	snprintf(activity, sizeof(activity), "maintaining stream \"%s\"", stream->name);
	for (UpkeepStep step = 0; step < STEP_COUNT; step++)
	{
		StepFailure failure;

		begin_if_wanted(activity);
		failure = attempt_step(stream->id, step, false);
		if (failure.error != NULL && failure.is_new)
			report_step_failure(WARNING, stream->name, step, failure.error);
		has_more |= failure.has_more;
		worker_commit();
	}
	return has_more;
}

static void
survive_error(void)
{
	HOLD_INTERRUPTS();
	EmitErrorReport();
	AbortOutOfAnyTransaction();
	MemoryContextSwitchTo(TopMemoryContext);
	FlushErrorState();
	pgstat_report_activity(STATE_IDLE, NULL);
	RESUME_INTERRUPTS();
}

void
sqm_maintainer_main(Datum unused)
{
	MemoryContext round_memory =
		AllocSetContextCreate(TopMemoryContext, "sqm worker", ALLOCSET_DEFAULT_SIZES);
	List *volatile waiting = NIL;
	volatile bool pause_is_due = false;

	worker_attach();
	SetConfigOption("lock_timeout", LOCK_TIMEOUT, PGC_SUSET, PGC_S_OVERRIDE);

	/* Each turn moves on before it works, so an error costs only the stream at hand. */
	for (;;)
	{
		PG_TRY();
		{
			if (waiting != NIL)
			{
				Stream *stream = linitial(waiting);

				waiting = list_delete_first(waiting);
				if (tend_stream(stream))
					pause_is_due = false;
			}
			else
			{
				worker_sleep(pause_is_due ? worker_interval : 0);
				if (process_met_broken_projection())
					worker_hand_over(maintainer_of(MyDatabaseId), MAINTAINER_FUNCTION,
									 MAINTAINER_TYPE);
				pause_is_due = true;
				MemoryContextReset(round_memory);
				waiting = list_streams(round_memory);
			}
		}
		PG_CATCH();
		{
			survive_error();
		}
		PG_END_TRY();
	}
}
