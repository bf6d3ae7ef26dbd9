/*
 * The launcher, which runs only if the library is preloaded. It cannot see into
 * databases, so it starts a worker in each, and those that are not wanted exit.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "worker/maintainer.h"

#define SURVEY_INTERVAL_MILLISECONDS 60000
#define RESTART_SECONDS 5

/* The slot that the previous database's unwanted worker took is about to come free. */
#define SLOT_ATTEMPTS 50
#define SLOT_PAUSE_MICROSECONDS 20000

PGDLLEXPORT void sqm_launcher_main(Datum unused);

void
launcher_register(void)
{
	BackgroundWorker launcher = {
		.bgw_name = "sqm launcher",
		.bgw_type = "sqm launcher",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = RESTART_SECONDS,
		.bgw_library_name = "sqm",
		.bgw_function_name = "sqm_launcher_main",
	};

	/* pg_upgrade starts both servers while it copies, and would lose what a worker wrote. */
	if (process_shared_preload_libraries_in_progress && !IsBinaryUpgrade)
		RegisterBackgroundWorker(&launcher);
}

static List *
open_databases(MemoryContext survey_memory)
{
	List		 *databases = NIL;
	Relation	  catalog;
	TableScanDesc scan;
	HeapTuple	  tuple;

	worker_begin("listing databases");
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(catalog, 0, NULL);
	MemoryContextSwitchTo(survey_memory);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (database->datallowconn && !database->datistemplate &&
			!database_is_invalid_form(database))
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	worker_commit();
	MemoryContextSwitchTo(survey_memory);
	return databases;
}

static bool
offer_worker(Oid database)
{
	for (int attempt = 0; attempt < SLOT_ATTEMPTS; attempt++)
	{
		if (worker_try_start(maintainer_of(database), MAINTAINER_FUNCTION, MAINTAINER_TYPE))
			return true;
		pg_usleep(SLOT_PAUSE_MICROSECONDS);
		CHECK_FOR_INTERRUPTS();
	}
	return false;
}

static void
survey_databases(MemoryContext survey_memory)
{
	List	 *databases = open_databases(survey_memory);
	ListCell *cell;

	foreach (cell, databases)
	{
		if (offer_worker(lfirst_oid(cell)))
			continue;
		ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not look whether database %u wants an sqm maintenance worker: all %d "
					   "slots of max_worker_processes are in use",
					   lfirst_oid(cell), max_worker_processes));
		break;
	}
	MemoryContextReset(survey_memory);
}

void
sqm_launcher_main(Datum unused)
{
	MemoryContext survey_memory =
		AllocSetContextCreate(TopMemoryContext, "sqm launcher", ALLOCSET_DEFAULT_SIZES);

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);

	for (;;)
	{
		TimestampTz last_reload = PgReloadTime;
		TimestampTz next_survey;

		survey_databases(survey_memory);

		/* Every worker that exits sets the latch, which is no reason for another survey. */
		next_survey =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), SURVEY_INTERVAL_MILLISECONDS);
		while (PgReloadTime == last_reload && GetCurrentTimestamp() < next_survey)
			worker_sleep(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), next_survey));
	}
}
