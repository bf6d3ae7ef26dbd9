/* sqm_ingest: feeding a stream that has no source. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/arguments.h"
#include "edge/sampling/shedding.h"
#include "stream/commands/commands.h"

enum
{
	ARG_STREAM,
	ARG_TS,
	ARG_X,
	ARG_Y,
	ARG_VALUE,
	ARG_LABEL,
	ARG_DEADLINE,
	ARG_MAX_DROP,
	ARG_SEED,
};

/* PL/pgSQL holds a variable's array expanded, and to flatten that would copy it. */
static ArrayType *
flat_array(Datum datum)
{
	AnyArrayType *array = DatumGetAnyArrayP(datum);

	if (!VARATT_IS_EXPANDED_HEADER(array))
		return (ArrayType *) array;
	return array->xpn.fvalue != NULL ? array->xpn.fvalue : DatumGetArrayTypeP(datum);
}

static ArrayColumn
column_argument(FunctionCallInfo fcinfo, int position, const char *name, int *count)
{
	ArrayType *array = flat_array(required_argument(fcinfo, position, name));
	int		   length = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

	if (ARR_NDIM(array) > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must have one dimension, not %d", name, ARR_NDIM(array)));
	if (position != ARG_TS && length != *count)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must have as many elements as ts, %d, not %d", name, *count, length));
	*count = length;
	return (ArrayColumn){ARR_DATA_PTR(array), ARR_NULLBITMAP(array)};
}

static Writer *
open_for_ingest(const char *name)
{
	Stream *stream = stream_by_name(name);
	Writer *writer;
	bool	keeps_positions;

	stream_check_owner(stream);
	if (OidIsValid(stream->source))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("stream \"%s\" has a source, so it cannot be fed by sqm_ingest", name),
				errhint("Insert into %s.", qualified_relation_name(stream->source)));
	if (stream->former_columns != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("stream \"%s\" is detached, so it cannot be fed by sqm_ingest", name),
				errhint("Give it a table with sqm_set_source."));
	keeps_positions = monitor_is_announced(stream);
	writer = writer_open(stream->id);
	if (writer == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("stream \"%s\" does not exist", name));
	cached_stream_choose_form(writer_cache(writer), keeps_positions);
	return writer;
}

PG_FUNCTION_INFO_V1(sqm_ingest);

Datum
sqm_ingest(PG_FUNCTION_ARGS)
{
	Shedding	  shedding = {.started = monotonic_seconds()};
	ReadingArrays arrays = {
		.label = PG_ARGISNULL(ARG_LABEL) ? NO_LABEL : label_from_text(PG_GETARG_DATUM(ARG_LABEL))};
	Writer *writer;

	PreventCommandIfReadOnly("sqm_ingest()");
	if (arrays.label.length > LABEL_MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("label must be at most %d bytes long, not %zu", LABEL_MAX_BYTES,
					   arrays.label.length));
	arrays.times = column_argument(fcinfo, ARG_TS, "ts", &arrays.count);
	arrays.xs = column_argument(fcinfo, ARG_X, "x", &arrays.count);
	arrays.ys = column_argument(fcinfo, ARG_Y, "y", &arrays.count);
	arrays.values = column_argument(fcinfo, ARG_VALUE, "value", &arrays.count);
	shedding.max_drop = DatumGetFloat8(required_argument(fcinfo, ARG_MAX_DROP, "max_drop"));
	sampling_check_max_drop(shedding.max_drop);
	writer = open_for_ingest(TextDatumGetCString(required_argument(fcinfo, ARG_STREAM, "stream")));
	arrays.label = label_to_stored(writer_stream(writer), arrays.label);

	if (PG_ARGISNULL(ARG_DEADLINE))
		PG_RETURN_INT64(arrays_write_all(&arrays, writer));

	shedding.deadline =
		(double) positive_interval_microseconds(PG_GETARG_INTERVAL_P(ARG_DEADLINE), "deadline") /
		1e6;
	shedding.seed = PG_ARGISNULL(ARG_SEED) ? new_object_id() : PG_GETARG_INT64(ARG_SEED);
	PG_RETURN_INT64(arrays_write_in_time(&arrays, writer, &shedding));
}
