/* What the view sqm_streams cannot take from a table. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "stream/commands/commands.h"

enum
{
	DETAIL_FILTER = SOURCE_COLUMNS,
	DETAIL_HORIZONS,
	DETAILS = DETAIL_HORIZONS + 3,
};

PG_FUNCTION_INFO_V1(sqm_stream_is_visible);

Datum
sqm_stream_is_visible(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(visible_stream(PG_GETARG_INT64(0)) != NULL);
}

static void
describe_layout(const Stream *stream, Datum *values, bool *nulls)
{
	Layout *layout = stream_layout(stream);

	for (int role = 0; role < SOURCE_COLUMNS; role++)
	{
		nulls[role] = layout->names[role] == NULL;
		if (!nulls[role])
			values[role] = DirectFunctionCall1(namein, CStringGetDatum(layout->names[role]));
	}
	nulls[DETAIL_FILTER] = layout->filter == NULL;
	if (layout->filter != NULL)
		values[DETAIL_FILTER] = CStringGetTextDatum(deparse_expression(
			layout->filter, deparse_context_for(get_rel_name(stream->source), stream->source),
			false, false));
}

PG_FUNCTION_INFO_V1(sqm_stream_details);

Datum
sqm_stream_details(PG_FUNCTION_ARGS)
{
	Stream	 *stream = visible_stream(PG_GETARG_INT64(0));
	Datum	  values[DETAILS] = {0};
	bool	  nulls[DETAILS];
	TupleDesc columns;

	if (stream == NULL)
		PG_RETURN_NULL();
	memset(nulls, true, sizeof(nulls));
	if (stream_has_layout(stream))
		describe_layout(stream, values, nulls);
	for (int i = DETAIL_HORIZONS; i < DETAILS; i++)
	{
		int64 horizons[] = {stream->sealed_before, stream->coarsened_before,
							stream->expired_before};

		nulls[i] = horizons[i - DETAIL_HORIZONS] == BEFORE_ALL_WINDOWS;
		values[i] = TimestampTzGetDatum(stream_window_start(stream, horizons[i - DETAIL_HORIZONS]));
	}
	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}
