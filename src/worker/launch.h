/*
 * Starting, finding and stopping background workers, with or without preloading.
 *
 * A worker holds a lock on its identity for as long as it lives. That keeps a
 * second one from running, and tells others its pid, with no shared memory.
 * Nothing here checks rights, and the server never restarts these workers.
 */
#ifndef SQM_WORKER_LAUNCH_H
#define SQM_WORKER_LAUNCH_H

typedef enum WorkerKind
{
	MAINTENANCE_WORKER,
	SIMULATION_WORKER,
} WorkerKind;

typedef struct WorkerIdentity
{
	Oid		   database;
	WorkerKind kind;
	int64	   key; /* tells apart the workers of one kind in one database */
} WorkerIdentity;

/* Zero if it is not running. */
extern int worker_pid(WorkerIdentity identity);

/*
 * Start the worker unless it runs, and return its pid, or zero if it has already
 * ended. "function" is a PGDLLEXPORT void sqm_...(Datum) of this library, and
 * "type" is for pg_stat_activity. It is an error if no slot is free.
 */
extern int worker_start(WorkerIdentity identity, const char *function, const char *type);

/* The same, but false if no slot is free. */
extern bool worker_try_start(WorkerIdentity identity, const char *function, const char *type);

/* End the worker, aborting its transaction, and wait for that. False if none ran. */
extern bool worker_stop(WorkerIdentity identity);

/*
 * A worker's first call. It connects as a superuser, so a user's code needs
 * role_assume(), and exits if its twin runs. It then waits for the transaction
 * that started it, if that had written. That may have rolled back, so the worker
 * must look whether it is still wanted.
 */
extern WorkerIdentity worker_attach(void);

/* Give up the identity, and only then the locks of the transaction at hand. */
extern _Noreturn void worker_exit(void);

/* Between transactions: exit in favour of a new process. It returns if no slot is free. */
extern void worker_hand_over(WorkerIdentity identity, const char *function, const char *type);

/* A READ COMMITTED transaction with an active snapshot. "activity" is for pg_stat_activity. */
extern void worker_begin(const char *activity);
extern void worker_commit(void);

/* Between transactions. Heeds signals, and returns early if the latch is set. */
extern void worker_sleep(long milliseconds);

#endif
