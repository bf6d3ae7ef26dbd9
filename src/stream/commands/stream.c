/* The SQL functions that create and change streams. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

enum
{
	ARG_NAME,
	ARG_CELL_SIZE,
	ARG_UNIT_WINDOW,
	ARG_SOURCE,
	ARG_VALUE_COLUMN,
	ARG_GEOM_COLUMN,
	ARG_TIME_COLUMN,
	ARG_LABEL_COLUMN,
	ARG_X_COLUMN,
	ARG_Y_COLUMN,
	ARG_TIMEZONE,
	ARG_FILTER,
	ARG_EPSILON,
	ARG_SRID,
	ARG_SEAL_AFTER,
	ARG_COARSEN_AFTER,
	ARG_COARSEN_TO,
	ARG_RETENTION,
};

#define OPTIONAL_TEXT(position)                                                                    \
	(PG_ARGISNULL(position) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(position)))
#define OPTIONAL_INTERVAL(position) (PG_ARGISNULL(position) ? NULL : PG_GETARG_INTERVAL_P(position))

static char *
column_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	return NameStr(*DatumGetName(required_argument(fcinfo, position, name)));
}

static void
read_column_names(FunctionCallInfo fcinfo, char *columns[SOURCE_COLUMNS])
{
	columns[COLUMN_VALUE] = column_argument(fcinfo, ARG_VALUE_COLUMN, "value_column");
	columns[COLUMN_TIME] = column_argument(fcinfo, ARG_TIME_COLUMN, "time_column");
	if (!PG_ARGISNULL(ARG_LABEL_COLUMN))
		columns[COLUMN_LABEL] = column_argument(fcinfo, ARG_LABEL_COLUMN, "label_column");
	if (PG_ARGISNULL(ARG_X_COLUMN) != PG_ARGISNULL(ARG_Y_COLUMN))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("x_column and y_column must be given together"));
	if (PG_ARGISNULL(ARG_X_COLUMN))
		columns[COLUMN_GEOM] = column_argument(fcinfo, ARG_GEOM_COLUMN, "geom_column");
	else
	{
		columns[COLUMN_X] = column_argument(fcinfo, ARG_X_COLUMN, "x_column");
		columns[COLUMN_Y] = column_argument(fcinfo, ARG_Y_COLUMN, "y_column");
	}
}

static void
refuse_source_arguments(FunctionCallInfo fcinfo)
{
	static const char *const names[] = {"label_column", "x_column", "y_column", "timezone",
										"filter"};

	for (int position = ARG_LABEL_COLUMN; position <= ARG_FILTER; position++)
		if (!PG_ARGISNULL(position))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s must be NULL for a stream without a source",
						   names[position - ARG_LABEL_COLUMN]));
}

static void
check_ages(const Stream *stream)
{
	check_ageing(stream->seal_after, stream->coarsen_after, stream->retention, stream->coarsen_to,
				 stream->unit_window);
}

static Stream
new_stream(FunctionCallInfo fcinfo)
{
	Stream	  stream = {.id = new_object_id(),
						.name = TextDatumGetCString(required_argument(fcinfo, ARG_NAME, "name")),
						.source = PG_ARGISNULL(ARG_SOURCE) ? InvalidOid : PG_GETARG_OID(ARG_SOURCE),
						.seal_after = OPTIONAL_INTERVAL(ARG_SEAL_AFTER),
						.coarsen_after = OPTIONAL_INTERVAL(ARG_COARSEN_AFTER),
						.retention = OPTIONAL_INTERVAL(ARG_RETENTION)};
	Interval *unit_window =
		DatumGetIntervalP(required_argument(fcinfo, ARG_UNIT_WINDOW, "unit_window"));

	PreventCommandIfReadOnly("sqm_create_stream()");
	require_read_committed();
	check_object_name("a stream's", stream.name);
	if (stream_find(stream.name) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("stream \"%s\" already exists", stream.name));
	stream.cell_size = DatumGetFloat8(required_argument(fcinfo, ARG_CELL_SIZE, "cell_size"));
	check_unit_window(unit_window);
	stream.unit_window = interval_microseconds(unit_window, "unit_window");
	stream.epsilon = DatumGetFloat8(required_argument(fcinfo, ARG_EPSILON, "epsilon"));
	sketch_check_epsilon(stream.epsilon);
	stream.coarsen_to = DatumGetIntervalP(required_argument(fcinfo, ARG_COARSEN_TO, "coarsen_to"));
	check_ages(&stream);
	return stream;
}

PG_FUNCTION_INFO_V1(sqm_create_stream);

Datum
sqm_create_stream(PG_FUNCTION_ARGS)
{
	Stream stream = new_stream(fcinfo);
	Oid	   source = stream.source;
	char  *columns[SOURCE_COLUMNS] = {NULL};

	if (PG_ARGISNULL(ARG_SOURCE))
		refuse_source_arguments(fcinfo);
	else
	{
		read_column_names(fcinfo, columns);
		lock_new_source(source);
	}
	PushActiveSnapshot(GetLatestSnapshot());
	if (OidIsValid(source))
		stream.srid = check_source_columns(source, columns, OPTIONAL_TEXT(ARG_TIMEZONE));
	if (!PG_ARGISNULL(ARG_TIMEZONE))
		stream.timezone = pstrdup(zone_pin(TextDatumGetCString(PG_GETARG_DATUM(ARG_TIMEZONE))));
	if (!PG_ARGISNULL(ARG_SRID))
		stream.srid = PG_GETARG_INT32(ARG_SRID);
	check_grid(stream.cell_size, stream.srid);

	orphans_drop(source);
	stream.definition_view =
		definition_view_create(stream.id, OidIsValid(source) ? relation_owner(source) : GetUserId(),
							   source, columns, OPTIONAL_TEXT(ARG_FILTER));
	stream_insert(&stream, PG_GETARG_INTERVAL_P(ARG_UNIT_WINDOW));
	if (OidIsValid(source))
		start_following(stream_by_id(stream.id));
	PopActiveSnapshot();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_alter_stream);

Datum
sqm_alter_stream(PG_FUNCTION_ARGS)
{
	static const char *const settings[] = {"seal_after", "coarsen_after", "retention", NULL};
	Stream					*stream = lock_own_stream(fcinfo, "name", STREAM_MAINTAIN_LOCK);
	Interval	**ages[] = {&stream->seal_after, &stream->coarsen_after, &stream->retention};
	ArrayIterator reset =
		array_create_iterator(DatumGetArrayTypeP(required_argument(fcinfo, 4, "reset")), 0, NULL);
	Datum element;
	bool  is_null;

	for (size_t i = 0; i < lengthof(ages); i++)
		if (!PG_ARGISNULL(i + 1))
			*ages[i] = PG_GETARG_INTERVAL_P(i + 1);
	while (array_iterate(reset, &element, &is_null))
	{
		int i = choose_option(is_null ? "NULL" : TextDatumGetCString(element), "reset", settings);

		if (!PG_ARGISNULL(i + 1))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s cannot be both set and reset", settings[i]));
		*ages[i] = NULL;
	}
	check_ages(stream);
	PushActiveSnapshot(GetLatestSnapshot());
	stream_save(stream);
	stream_cache_invalidate(stream);
	PopActiveSnapshot();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_seal);

Datum
sqm_seal(PG_FUNCTION_ARGS)
{
	TimestampTz before = DatumGetTimestampTz(required_argument(fcinfo, 1, "before"));
	Stream	   *stream;
	TimestampTz sealed;

	if (TIMESTAMP_NOT_FINITE(before))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("before must be finite, not %s", timestamptz_to_str(before)));
	stream = lock_own_stream(fcinfo, "stream", STREAM_DEFINE_LOCK);
	seal_stream(stream, stream_window_at(stream, before));

	sealed = stream_window_start(stream, stream->sealed_before);
	if (sealed < before)
		ereport(
			NOTICE,
			errmsg("stream \"%s\" is sealed only before %s", stream->name,
				   timestamptz_to_str(sealed)),
			errdetail(
				"Windows are sealed whole. Later rows that are deleted leave the sketches too."));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_rebuild);

Datum
sqm_rebuild(PG_FUNCTION_ARGS)
{
	Stream *stream = lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK);

	if (!OidIsValid(stream->source))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("stream \"%s\" has no source to rebuild from", stream->name));
	rebuild_stream(stream, "rebuild");
	PG_RETURN_VOID();
}
