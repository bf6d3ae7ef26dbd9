/* What a coordinator calls on its shards, besides questions. Any role can, so they check rights. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/arguments.h"
#include "stream/capture/shard_writes.h"
#include "stream/commands/commands.h"
#include "stream/remote/message.h"
#include "stream/remote/shard_calls.h"

enum
{
	ARG_STORE,
	ARG_DEFINITION,
	ARG_SEALED_FROM,
	ARG_PURGED_FIRST,
	ARG_PURGED_END,
	ARG_TASK,
	ARG_MONITORS,
};

enum
{
	ARG_FIRST_WINDOW = ARG_TASK,
	ARG_END_WINDOW,
	ARG_FORCE,
};

static Datum
numbers_datum(ArrayBuildState *numbers)
{
	return makeArrayResult(numbers, CurrentMemoryContext);
}

static ArrayBuildState *
add_number(ArrayBuildState *numbers, int64 number)
{
	return accumArrayResult(numbers, Int64GetDatum(number), false, INT8OID, CurrentMemoryContext);
}

PG_FUNCTION_INFO_V1(sqm_shard_survey);

Datum
sqm_shard_survey(PG_FUNCTION_ARGS)
{
	Stream			*stream = find_stream_of_store(PG_GETARG_OID(ARG_STORE));
	ArrayBuildState *reply;
	WindowRange		 purged;

	if (stream == NULL)
		return numbers_datum(add_number(NULL, SHARD_HAS_NO_STREAM));
	stream_check_shard_owner(stream);
	reply = add_number(NULL, shard_survey(stream, PG_GETARG_INT32(1)));
	purged = shard_purges_so_far(stream);
	add_number(add_number(reply, purged.first), purged.end);
	foreach_ptr (const ShardMonitor, monitor, shard_monitors_stored(stream))
		add_number(reply, monitor->hash);
	return numbers_datum(reply);
}

static Stream *
own_shard(FunctionCallInfo fcinfo)
{
	Stream *stream = stream_of_store(PG_GETARG_OID(ARG_STORE));

	PreventCommandIfReadOnly("maintenance of a shard");
	stream_check_shard_owner(stream);
	return stream;
}

static int64
window_argument(FunctionCallInfo fcinfo, int position)
{
	return Min(Max(PG_GETARG_INT64(position), BEFORE_ALL_WINDOWS), AFTER_ALL_WINDOWS);
}

static const Stream *
wanted_stream(FunctionCallInfo fcinfo)
{
	return checked_definition(TextDatumGetCString(PG_GETARG_DATUM(ARG_DEFINITION)),
							  &(SourceColumns){0});
}

static Stream *
take_up(FunctionCallInfo fcinfo, Stream *stream, const Stream *wanted)
{
	return shard_take_up(stream, wanted, window_argument(fcinfo, ARG_SEALED_FROM),
						 (WindowRange){window_argument(fcinfo, ARG_PURGED_FIRST),
									   window_argument(fcinfo, ARG_PURGED_END)});
}

static Datum
work_reply(Datum problems, bool has_trusted_late_rows)
{
	Datum parts[] = {[WORK_PROBLEMS] = problems,
					 [WORK_TRUSTED_LATE_ROWS] =
						 CStringGetTextDatum(has_trusted_late_rows ? "t" : "f")};

	return array_argument(TEXTOID, parts, lengthof(parts)).value;
}

PG_FUNCTION_INFO_V1(sqm_shard_work);

Datum
sqm_shard_work(PG_FUNCTION_ARGS)
{
	Stream		 *stream = own_shard(fcinfo);
	const Stream *wanted = wanted_stream(fcinfo);
	ShardTask	  task =
		choose_option(TextDatumGetCString(PG_GETARG_DATUM(ARG_TASK)), "task", shard_tasks);
	SavedRole saved;
	Datum	  problems;

	/* In the transaction that creates a stream, Citus's metadata may be hidden from its writers. */
	if (task == SHARD_FLUSH)
	{
		if (stream->shard->is_blank)
			shard_store_record(stream->id);
		flush_captured(stream);
		return work_reply(CStringGetTextDatum("[]"), false);
	}
	saved = role_assume(stream->owner);
	stream = take_up(fcinfo, stream, wanted);
	PushActiveSnapshot(GetLatestSnapshot());
	shard_do_task(stream, task, wanted, TextDatumGetCString(PG_GETARG_DATUM(ARG_MONITORS)));
	problems = shard_problems_take(stream);
	PopActiveSnapshot();
	role_restore(saved);
	return work_reply(problems, !range_is_empty(stream->shard->trusted_late));
}

PG_FUNCTION_INFO_V1(sqm_shard_reload);

Datum
sqm_shard_reload(PG_FUNCTION_ARGS)
{
	Stream	   *stream = take_up(fcinfo, own_shard(fcinfo), wanted_stream(fcinfo));
	WindowRange windows = {window_argument(fcinfo, ARG_FIRST_WINDOW),
						   window_argument(fcinfo, ARG_END_WINDOW)};
	Reloaded	reloaded =
		reload_leaves(stream, stream_leaves(stream, windows), PG_GETARG_BOOL(ARG_FORCE));
	MapEntry	   **leaves = map_sorted(reloaded.leaves);
	ArrayBuildState *reply =
		add_number(add_number(NULL, reloaded.readings), reloaded.former_readings);

	for (size_t i = 0; i < map_size(reloaded.leaves); i++)
		add_number(add_number(add_number(reply, leaves[i]->key.window), leaves[i]->key.revises),
				   leaves[i]->count);
	return numbers_datum(reply);
}

static char *
rows_as_json(const char *function)
{
	return psprintf("SELECT coalesce(jsonb_agg(r), '[]')::text FROM @.%s r", function);
}

PG_FUNCTION_INFO_V1(sqm_shard_report);

Datum
sqm_shard_report(PG_FUNCTION_ARGS)
{
	Stream	 *stream = stream_of_store(PG_GETARG_OID(ARG_STORE));
	char	 *subject = TextDatumGetCString(PG_GETARG_DATUM(1));
	SavedRole saved;
	List	 *rows;

	if (visible_stream(stream->id) == NULL)
		stream_check_reader(stream);
	saved = role_assume(GetUserId());
	pin_output_formats();
	if (strcmp(subject, "health") == 0)
		rows = user_sql(rows_as_json(psprintf("_sqm_stream_health(%lld)", (long long) stream->id)));
	else if (strcmp(subject, "differences") == 0)
		rows = user_sql(rows_as_json(
			psprintf("sqm_verify(%s)",
					 quote_literal_cstr(shard_stream_name(stream->name, stream->shard->shard)))));
	else
		rows = role_sql(stream->owner, shard_total_query(stream, subject));
	role_restore(saved);
	return first_value(linitial(rows));
}

PG_FUNCTION_INFO_V1(sqm_shards_total);

Datum
sqm_shards_total(PG_FUNCTION_ARGS)
{
	Stream *stream = visible_stream(PG_GETARG_INT64(0));

	if (stream == NULL || !stream_is_in_place(stream))
		PG_RETURN_INT64(0);
	return first_value(
		linitial(CATALOG_SQL("SELECT coalesce(sum(total::bigint), 0)::bigint FROM unnest($1) total",
							 shards_report(stream, TextDatumGetCString(PG_GETARG_DATUM(1))))));
}
