/* CALL sqm_maintain(): the worker's round, for schedulers and for scripts. */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/jsonb.h"

#include "stream/commands/commands.h"

bool
call_may_commit(FunctionCallInfo fcinfo)
{
	return fcinfo->context != NULL && IsA(fcinfo->context, CallContext) &&
		   !castNode(CallContext, fcinfo->context)->atomic && !IsSubTransaction();
}

static List *
chosen_streams(const char *name)
{
	Stream *stream;

	if (name == NULL)
		return owned_streams(all_streams());
	stream = stream_by_name(name);
	stream_check_owner(stream);
	return list_make1(stream);
}

void
start_read_committed(void)
{
	SPI_commit();
	(void) set_config_option("transaction_isolation", "read committed", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_LOCAL, true, 0, false);
}

ErrorData *
finish_step(int64 stream_id, UpkeepStep step, bool may_commit, bool even_if_idle)
{
	StepFailure outcome;

	do
	{
		if (may_commit)
			start_read_committed();
		outcome = attempt_step(stream_id, step, even_if_idle);
	} while (outcome.has_more);
	return outcome.error;
}

/* A stream that was asked for by name raises its first failure, after all of its steps. */
static void
do_round(const Stream *stream, bool may_commit, bool by_name)
{
	ErrorData *first_error = NULL;

	/* Steps run in subtransactions, which cannot save what the caller has gathered. */
	if (!may_commit)
		flush_captured(stream);
	if (!may_commit && stream_is_in_place(stream))
		shards_flush(stream);
	for (UpkeepStep step = 0; step < STEP_COUNT; step++)
	{
		ErrorData *error = finish_step(stream->id, step, may_commit, by_name);

		if (error != NULL && by_name && first_error == NULL)
			first_error = error;
		else if (error != NULL)
			report_step_failure(WARNING, stream->name, step, error);
	}
	if (may_commit)
		SPI_commit();
	if (first_error != NULL)
		ReThrowError(first_error);
}

static void
maintain_chosen(FunctionCallInfo fcinfo, const char *name)
{
	bool  may_commit = call_may_commit(fcinfo);
	List *streams;

	PreventCommandIfReadOnly("sqm_maintain()");
	if (!may_commit && IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("sqm_maintain() needs a READ COMMITTED transaction"),
				errhint("Call it outside a transaction block, where it starts its own."));

	/* What is allocated from here on outlives the commits. */
	SPI_connect_ext(may_commit ? SPI_OPT_NONATOMIC : 0);
	PushActiveSnapshot(GetTransactionSnapshot());
	streams = chosen_streams(name);
	PopActiveSnapshot();
	foreach_ptr (Stream, stream, streams)
		do_round(stream, may_commit, name != NULL);
	SPI_finish();
}

PG_FUNCTION_INFO_V1(sqm_maintain);

Datum
sqm_maintain(PG_FUNCTION_ARGS)
{
	maintain_chosen(fcinfo, PG_ARGISNULL(0) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(0)));
	PG_RETURN_VOID();
}

/* NULL if it names none. A misspelt key must not stand for all streams. */
static char *
configured_stream(Jsonb *config)
{
	JsonbValue *name =
		JB_ROOT_IS_OBJECT(config)
			? getKeyJsonValueFromContainer(&config->root, "stream", strlen("stream"), NULL)
			: NULL;

	if (name != NULL ? name->type != jbvString
					 : !JB_ROOT_IS_OBJECT(config) || JB_ROOT_COUNT(config) > 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("config must be empty, or an object whose \"stream\" is a name"));
	return name != NULL ? pnstrdup(name->val.string.val, name->val.string.len) : NULL;
}

PG_FUNCTION_INFO_V1(sqm_maintain_job);

Datum
sqm_maintain_job(PG_FUNCTION_ARGS)
{
	maintain_chosen(fcinfo, PG_ARGISNULL(1) ? NULL : configured_stream(PG_GETARG_JSONB_P(1)));
	PG_RETURN_VOID();
}
