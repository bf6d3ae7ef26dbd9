/* The steps of a round, and the record of those that fail. */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "stream/remote/remote.h"
#include "stream/maintain/order.h"
#include "stream/maintain/upkeep.h"

static const char *const step_names[STEP_COUNT] = {
	[STEP_MAINTENANCE] = "maintenance",
	[STEP_MIRRORING] = "mirroring",
	[STEP_ALERTS] = "alerts",
};

typedef struct Task
{
	int64	   stream_id;
	UpkeepStep step;
	bool	   even_if_idle;
	bool	  *has_more;
} Task;

static void
refresh_mirrors(const Stream *stream)
{
	if (stream_nodes(stream) == NIL)
		return;
	stream = stream_lock(stream, STREAM_MAINTAIN_LOCK);
	PushActiveSnapshot(fresh_snapshot());
	mirror_monitors(stream, stream_nodes(stream));
	PopActiveSnapshot();
}

static void
do_task(const void *argument)
{
	const Task *task = argument;
	Stream	   *stream = stream_by_id(task->stream_id);
	SavedRole	saved;

	if (stream == NULL)
		return;
	saved = role_assume(stream->owner);
	if (task->step == STEP_ALERTS)
		evaluate_alerts(stream);
	else if (task->step == STEP_MIRRORING)
		refresh_mirrors(stream);
	else if (task->even_if_idle || stream_needs_maintenance(stream))
		*task->has_more = maintain_stream(stream);
	role_restore(saved);
}

static void
doubt_alerts_of(const void *stream_id)
{
	Stream *stream = stream_by_id(*(const int64 *) stream_id);

	if (stream != NULL)
		doubt_alerts(stream);
}

/* The next round will probably get through, and alerts should not flap meanwhile. */
static bool
is_contention(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
		   ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK;
}

StepFailure
attempt_step(int64 stream_id, UpkeepStep step, bool even_if_idle)
{
	StepFailure failure = {0};

	failure.error =
		attempt_afresh(do_task, &(Task){stream_id, step, even_if_idle, &failure.has_more});
	failure.has_more &= failure.error == NULL;

	if (step == STEP_ALERTS && failure.error != NULL && !is_contention(failure.error))
		attempt_afresh(doubt_alerts_of, &stream_id);
	PushActiveSnapshot(GetTransactionSnapshot());
	/* A stream that was dropped while the step waited for it needs no upkeep. */
	if (failure.error != NULL && stream_by_id(stream_id) == NULL)
		failure.error = NULL;
	failure.is_new = failure_record(stream_id, step_names[step], failure.error);
	PopActiveSnapshot();
	return failure;
}

void
report_step_failure(int level, const char *stream, UpkeepStep step, const ErrorData *error)
{
	ereport(level, errcode(error->sqlerrcode),
			errmsg("%s of stream \"%s\" failed: %s", step_names[step], stream, error->message),
			error->detail != NULL ? errdetail_internal("%s", error->detail) : 0,
			error->hint != NULL ? errhint("%s", error->hint) : 0);
}
