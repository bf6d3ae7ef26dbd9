/* The life of a dynamic background worker, from both sides. */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "worker/launch.h"

/* SQL's advisory locks have 1 or 2 in this field, so no user can pose as a worker. */
#define FIRST_LOCK_CLASS 0x7371
#define POLL_MILLISECONDS 5

typedef struct Launch
{
	WorkerIdentity identity;
	TransactionId  starter;
} Launch;

static LOCKTAG
identity_lock(WorkerIdentity identity)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, identity.database, (uint32) ((uint64) identity.key >> 32),
						 (uint32) identity.key, FIRST_LOCK_CLASS + identity.kind);
	return tag;
}

static void
wait_on_latch(long milliseconds)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

int
worker_pid(WorkerIdentity identity)
{
	LOCKTAG	  tag = identity_lock(identity);
	LockData *locks = GetLockStatusData();
	int		  pid = 0;

	for (int i = 0; i < locks->nelements; i++)
		if (locks->locks[i].holdMask != 0 &&
			memcmp(&locks->locks[i].locktag, &tag, sizeof(tag)) == 0)
			pid = locks->locks[i].pid;
	pfree(locks->locks);
	pfree(locks);
	return pid;
}

/* NULL if no slot is free. */
static BackgroundWorkerHandle *
register_worker(WorkerIdentity identity, const char *function, const char *type)
{
	Launch			 launch = {identity, GetTopTransactionIdIfAny()};
	BackgroundWorker worker = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "sqm",
		.bgw_notify_pid = MyProcPid,
	};
	BackgroundWorkerHandle *handle;

	strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
	strlcpy(worker.bgw_name, type, BGW_MAXLEN);
	strlcpy(worker.bgw_type, type, BGW_MAXLEN);
	memcpy(worker.bgw_extra, &launch, sizeof(launch));
	return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : NULL;
}

bool
worker_try_start(WorkerIdentity identity, const char *function, const char *type)
{
	BackgroundWorkerHandle *handle;
	pid_t					child;

	if (worker_pid(identity) != 0)
		return true;
	handle = register_worker(identity, function, type);
	if (handle == NULL)
		return false;
	while (worker_pid(identity) == 0 && GetBackgroundWorkerPid(handle, &child) != BGWH_STOPPED)
		wait_on_latch(POLL_MILLISECONDS);
	pfree(handle);
	return true;
}

int
worker_start(WorkerIdentity identity, const char *function, const char *type)
{
	if (!worker_try_start(identity, function, type))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the %s: all %d slots of max_worker_processes are in use",
					   type, max_worker_processes),
				errhint("Raise max_worker_processes, or stop another background worker."));
	return worker_pid(identity);
}

bool
worker_stop(WorkerIdentity identity)
{
	int pid = worker_pid(identity);

	if (pid == 0)
		return false;
	if (kill(pid, SIGTERM) != 0 && errno != ESRCH)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not send signal to process %d: %m", pid));

	/* The slot is free only once the process has gone, which is later than its lock. */
	while (kill(pid, 0) == 0)
		wait_on_latch(POLL_MILLISECONDS);
	return true;
}

/* A database's owner can set these for every session, and so for a worker's. */
static void
pin_settings(void)
{
	static const char *const settings[][2] = {
		{"search_path", "pg_catalog, pg_temp"},
		{"default_transaction_isolation", "read committed"},
		{"default_transaction_read_only", "off"},
		{"exit_on_error", "off"},
#if PG_VERSION_NUM >= 170000
		{"transaction_timeout", "0"},
#endif
	};

	for (size_t i = 0; i < lengthof(settings); i++)
		SetConfigOption(settings[i][0], settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
}

WorkerIdentity
worker_attach(void)
{
	Launch	launch;
	LOCKTAG tag;

	memcpy(&launch, MyBgworkerEntry->bgw_extra, sizeof(launch));
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(launch.identity.database, InvalidOid, 0);
	pin_settings();

	StartTransactionCommand();
	tag = identity_lock(launch.identity);
	if (LockAcquire(&tag, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		proc_exit(0);
	if (TransactionIdIsValid(launch.starter))
	{
		/* The starter may take as long as it likes, and this wait holds back no vacuum. */
		int level = NewGUCNestLevel();

		(void) set_config_option("lock_timeout", "0", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE,
								 true, 0, false);
		InvalidateCatalogSnapshot();
		XactLockTableWait(launch.starter, NULL, NULL, XLTW_None);
		AtEOXact_GUC(true, level);
	}
	CommitTransactionCommand();
	return launch.identity;
}

void
worker_exit(void)
{
	LockReleaseSession(USER_LOCKMETHOD);
	proc_exit(0);
}

void
worker_hand_over(WorkerIdentity identity, const char *function, const char *type)
{
	LOCKTAG tag = identity_lock(identity);

	StartTransactionCommand();
	LockRelease(&tag, ExclusiveLock, true);
	worker_try_start(identity, function, type);
	if (LockAcquire(&tag, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		proc_exit(0);
	CommitTransactionCommand();
}

void
worker_begin(const char *activity)
{
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	pgstat_report_activity(STATE_RUNNING, activity);
}

void
worker_commit(void)
{
	PopActiveSnapshot();
	CommitTransactionCommand();
	pgstat_report_activity(STATE_IDLE, NULL);

	/* Autovacuum learns of dead rows from these counts. */
	pgstat_report_stat(false);
}

void
worker_sleep(long milliseconds)
{
	wait_on_latch(ConfigReloadPending ? 0 : milliseconds);
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
}
