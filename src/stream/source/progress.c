/* Reports of progress, and the function behind sqm_progress that reads them. */
#include "postgres.h"

#include "access/xact.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "stream/source/progress.h"
#include "stream/source/rights.h"

/* A slot keeps what its former process left, so the mark has this one's id in it. */
#define MARK(pid) (INT64CONST(0x73716D) << 32 | (pid))

typedef union Report
{
	struct
	{
		int64 mark;
		int64 stream_id;
		int64 phase;
		int64 rows;
		int64 expected_rows;
		char  task[24];
		char  stream[NAMEDATALEN]; /* others cannot look up one that is being created */
	};
	int64 slots[PGSTAT_NUM_PROGRESS_PARAM];
} Report;

static bool has_reported = false;

static bool
slots_are_free(const PgBackendStatus *backend)
{
	return backend != NULL && backend->st_progress_command == PROGRESS_COMMAND_INVALID;
}

static void
withdraw(XactEvent event, void *unused)
{
	if (has_reported && slots_are_free(MyBEEntry))
		pgstat_progress_update_param(0, 0);
	has_reported = false;
}

void
progress_report(const Stream *stream, const char *task, TaskPhase phase, int64 rows,
				int64 expected_rows)
{
	static bool listening = false;
	Report		report = {{MARK(MyProcPid), stream->id, phase, rows, expected_rows, "", ""}};
	int			positions[PGSTAT_NUM_PROGRESS_PARAM];

	if (!slots_are_free(MyBEEntry))
		return;
	if (!listening)
		RegisterXactCallback(withdraw, NULL);
	listening = has_reported = true;

	strlcpy(report.task, task, sizeof(report.task));
	strlcpy(report.stream, stream->name, sizeof(report.stream));
	for (int i = 0; i < PGSTAT_NUM_PROGRESS_PARAM; i++)
		positions[i] = i;
	pgstat_progress_update_multi_param(PGSTAT_NUM_PROGRESS_PARAM, positions, report.slots);
}

PG_FUNCTION_INFO_V1(sqm_running_tasks);

Datum
sqm_running_tasks(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	for (int i = pgstat_fetch_stat_numbackends(); i > 0; i--)
	{
		const PgBackendStatus *backend = &local_backend_at(i)->backendStatus;
		Report				   report;

		memcpy(report.slots, backend->st_progress_param, sizeof(report.slots));
		if (!slots_are_free(backend) || report.mark != MARK(backend->st_procpid) ||
			backend->st_databaseid != MyDatabaseId || backend->st_state != STATE_RUNNING ||
			backend->st_procpid == MyProcPid ||
			!(has_privs_of_role(GetUserId(), backend->st_userid) ||
			  visible_stream(report.stream_id) != NULL))
			continue;

		tuplestore_putvalues(
			result->setResult, result->setDesc,
			(Datum[]){Int64GetDatum(report.stream_id), CStringGetTextDatum(report.stream),
					  CStringGetTextDatum(report.task), BoolGetDatum(report.phase == TASK_WAITING),
					  Int64GetDatum(report.rows), Int64GetDatum(report.expected_rows),
					  TimestampTzGetDatum(backend->st_activity_start_timestamp),
					  Int32GetDatum(backend->st_procpid)},
			(bool[8]){false});
	}
	return (Datum) 0;
}
