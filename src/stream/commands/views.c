/* What the view sqm_streams cannot take from a table. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

enum
{
	FILTER_COLUMN = MORE_MEASURES,
	FIRST_HORIZON,
	RESULT_COLUMNS = FIRST_HORIZON + 3,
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

	for (int role = 0; role < FILTER_COLUMN; role++)
	{
		nulls[role] = layout->names[role] == NULL;
		if (!nulls[role])
			values[role] = DirectFunctionCall1(namein, CStringGetDatum(layout->names[role]));
	}
	nulls[FILTER_COLUMN] = layout->filter == NULL;
	if (layout->filter != NULL)
		values[FILTER_COLUMN] = CStringGetTextDatum(deparse_expression(
			layout->filter, deparse_context_for(get_rel_name(stream->source), stream->source),
			false, false));
}

PG_FUNCTION_INFO_V1(sqm_stream_details);

Datum
sqm_stream_details(PG_FUNCTION_ARGS)
{
	Stream	 *stream = visible_stream(PG_GETARG_INT64(0));
	Datum	  values[RESULT_COLUMNS] = {0};
	bool	  nulls[RESULT_COLUMNS];
	TupleDesc columns;

	if (stream == NULL)
		PG_RETURN_NULL();
	memset(nulls, true, sizeof(nulls));
	if (stream_has_layout(stream))
		describe_layout(stream, values, nulls);
	for (int i = FIRST_HORIZON; i < RESULT_COLUMNS; i++)
	{
		int64 horizons[] = {stream->sealed_before, stream->coarsened_before,
							stream->expired_before};

		nulls[i] = horizons[i - FIRST_HORIZON] == BEFORE_ALL_WINDOWS;
		values[i] = TimestampTzGetDatum(stream_window_start(stream, horizons[i - FIRST_HORIZON]));
	}
	values[RESULT_COLUMNS - 1] = TimestampTzGetDatum(stream_retained_from(stream));
	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}

PG_FUNCTION_INFO_V1(sqm_detail_since);

Datum
sqm_detail_since(PG_FUNCTION_ARGS)
{
	Stream	   *stream = visible_stream(PG_GETARG_INT64(0));
	TimestampTz since;

	if (stream == NULL || stream->detail_from == AFTER_ALL_WINDOWS)
		PG_RETURN_NULL();
	since = stream_window_start(stream, stream->detail_from);
	foreach_ptr (const FormerShape, shape, former_shapes(stream))
		since = Max(
			since, stream_window_start(&shape->stream, Min(shape->end, shape->stream.detail_from)));
	PG_RETURN_TIMESTAMPTZ(since);
}

PG_FUNCTION_INFO_V1(sqm_stream_fields);

Datum
sqm_stream_fields(PG_FUNCTION_ARGS)
{
	Stream *stream = visible_stream(PG_GETARG_INT64(0));
	Fields *fields;
	char   *names[MAX_DIMENSIONS];

	if (stream == NULL || (OidIsValid(stream->source) && !stream_has_layout(stream)))
		PG_RETURN_NULL();
	fields = stream_fields(stream);
	if (PG_GETARG_BOOL(1))
		PG_RETURN_ARRAYTYPE_P(text_array(fields->measures, fields->arity.measures));
	for (int d = 0; d < fields->arity.dimensions; d++)
		names[d] = fields->dimensions[d].name;
	PG_RETURN_ARRAYTYPE_P(text_array(names, fields->arity.dimensions));
}
