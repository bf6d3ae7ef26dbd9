/* The SQL functions that create and change streams. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

/* The two forms of sqm_create_stream start alike. */
enum
{
	ARG_NAME,
	ARG_CELL_SIZE,
	ARG_UNIT_WINDOW,
	ARG_SOURCE,
	ARG_VALUE_COLUMN,
	ARG_LABEL_COLUMN = 7,
};

enum
{
	ARG_MEASURES = ARG_VALUE_COLUMN,
	ARG_DIMENSIONS,
	ARG_DETAIL_FOR,
	ARG_BACKFILL,
};

/* And they end alike, from x_column on. */
enum
{
	TAIL_X_COLUMN,
	TAIL_Y_COLUMN,
	TAIL_TIMEZONE,
	TAIL_FILTER,
	TAIL_EPSILON,
	TAIL_SRID,
	TAIL_SEAL_AFTER,
	TAIL_COARSEN_AFTER,
	TAIL_COARSEN_TO,
	TAIL_RETENTION,
	TAIL_LENGTH,
};

#define TAIL(argument) (PG_NARGS() - TAIL_LENGTH + TAIL_##argument)

#define OPTIONAL_TEXT(position)                                                                    \
	(PG_ARGISNULL(position) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(position)))
#define OPTIONAL_INTERVAL(position) (PG_ARGISNULL(position) ? NULL : PG_GETARG_INTERVAL_P(position))

static char *
column_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	return NameStr(*DatumGetName(required_argument(fcinfo, position, name)));
}

void
take_place_and_time(FunctionCallInfo fcinfo, int geom_column, int x_column,
					char *columns[SOURCE_COLUMNS])
{
	columns[COLUMN_TIME] = column_argument(fcinfo, geom_column + 1, "time_column");
	if (PG_ARGISNULL(x_column) != PG_ARGISNULL(x_column + 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("x_column and y_column must be given together"));
	if (PG_ARGISNULL(x_column))
		columns[COLUMN_GEOM] = column_argument(fcinfo, geom_column, "geom_column");
	else
	{
		columns[COLUMN_X] = column_argument(fcinfo, x_column, "x_column");
		columns[COLUMN_Y] = column_argument(fcinfo, x_column + 1, "y_column");
	}
}

static void
refuse_source_arguments(FunctionCallInfo fcinfo)
{
	static const char *const names[] = {"label_column", "x_column", "y_column", "timezone",
										"filter"};

	for (int position = ARG_LABEL_COLUMN; position <= TAIL(FILTER); position++)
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
						.seal_after = OPTIONAL_INTERVAL(TAIL(SEAL_AFTER)),
						.coarsen_after = OPTIONAL_INTERVAL(TAIL(COARSEN_AFTER)),
						.retention = OPTIONAL_INTERVAL(TAIL(RETENTION))};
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
	stream.epsilon = DatumGetFloat8(required_argument(fcinfo, TAIL(EPSILON), "epsilon"));
	sketch_check_epsilon(stream.epsilon);
	stream.coarsen_to =
		DatumGetIntervalP(required_argument(fcinfo, TAIL(COARSEN_TO), "coarsen_to"));
	check_ages(&stream);
	return stream;
}

static void
create_stream(FunctionCallInfo fcinfo, Stream stream, char *const columns[SOURCE_COLUMNS],
			  bool backfills)
{
	Oid source = stream.source;

	/* With the writers gone, each row is either backfilled or captured. */
	if (!PG_ARGISNULL(ARG_SOURCE))
		lock_new_source(source, backfills ? ShareRowExclusiveLock : AccessShareLock);
	PushActiveSnapshot(GetLatestSnapshot());
	if (OidIsValid(source))
		stream.srid = check_source_columns(source, columns, OPTIONAL_TEXT(TAIL(TIMEZONE)));
	if (!PG_ARGISNULL(TAIL(TIMEZONE)))
		stream.timezone = pstrdup(zone_pin(TextDatumGetCString(PG_GETARG_DATUM(TAIL(TIMEZONE)))));
	if (!PG_ARGISNULL(TAIL(SRID)))
		stream.srid = PG_GETARG_INT32(TAIL(SRID));
	check_grid(stream.cell_size, stream.srid);

	orphans_drop(source);
	stream.definition_view =
		definition_view_create(stream.id, OidIsValid(source) ? relation_owner(source) : GetUserId(),
							   source, columns, OPTIONAL_TEXT(TAIL(FILTER)));
	stream.sealed_before = stream.coarsened_before = stream.expired_before = BEFORE_ALL_WINDOWS;
	stream.detail_from = due_detail_horizon(&stream, GetCurrentTimestamp());
	stream_insert(&stream, PG_GETARG_INTERVAL_P(ARG_UNIT_WINDOW));
	if (OidIsValid(source))
		start_following(stream_by_id(stream.id), backfills);
	PopActiveSnapshot();
}

PG_FUNCTION_INFO_V1(sqm_create_stream);

Datum
sqm_create_stream(PG_FUNCTION_ARGS)
{
	Stream stream = new_stream(fcinfo);
	char  *columns[SOURCE_COLUMNS] = {NULL};

	stream.arity = (Arity){1, PG_ARGISNULL(ARG_SOURCE) || !PG_ARGISNULL(ARG_LABEL_COLUMN)};
	if (PG_ARGISNULL(ARG_SOURCE))
	{
		refuse_source_arguments(fcinfo);
		stream.detail_for = palloc0(sizeof(Interval));
	}
	else
	{
		columns[COLUMN_VALUE] = column_argument(fcinfo, ARG_VALUE_COLUMN, "value_column");
		take_place_and_time(fcinfo, ARG_VALUE_COLUMN + 1, TAIL(X_COLUMN), columns);
		if (!PG_ARGISNULL(ARG_LABEL_COLUMN))
			columns[COLUMN_LABEL] = column_argument(fcinfo, ARG_LABEL_COLUMN, "label_column");
	}
	create_stream(fcinfo, stream, columns, true);
	PG_RETURN_VOID();
}

int
take_field_names(ArrayType *array, bool of_measures, char *columns[SOURCE_COLUMNS])
{
	const char *argument = of_measures ? "measures" : "dimensions";
	List	   *names = string_elements(array, argument);
	int			most = of_measures ? MAX_MEASURES : MAX_DIMENSIONS;

	if (list_length(names) < of_measures || list_length(names) > most)
		ereport(ERROR,
				errcode(names == NIL ? ERRCODE_INVALID_PARAMETER_VALUE
									 : ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%s must have %d to %d elements, not %d", argument, of_measures, most,
					   list_length(names)));
	for (int i = 0; i < most; i++)
	{
		char *name = i < list_length(names) ? list_nth(names, i) : NULL;

		for (int earlier = 0; name != NULL && earlier < i; earlier++)
			if (strcmp(name, list_nth(names, earlier)) == 0)
				ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
						errmsg("%s must name \"%s\" only once", argument, name));
		columns[of_measures ? measure_column(i) : dimension_column(i)] = name;
	}
	return list_length(names);
}

PG_FUNCTION_INFO_V1(sqm_create_stream_of_measures);

Datum
sqm_create_stream_of_measures(PG_FUNCTION_ARGS)
{
	Stream stream = new_stream(fcinfo);
	char  *columns[SOURCE_COLUMNS] = {NULL};

	required_argument(fcinfo, ARG_SOURCE, "source");
	stream.arity.measures = take_field_names(
		DatumGetArrayTypeP(required_argument(fcinfo, ARG_MEASURES, "measures")), true, columns);
	stream.arity.dimensions = take_field_names(
		DatumGetArrayTypeP(required_argument(fcinfo, ARG_DIMENSIONS, "dimensions")), false,
		columns);
	stream.detail_for = OPTIONAL_INTERVAL(ARG_DETAIL_FOR);
	check_detail_age(stream.detail_for, "detail_for");
	take_place_and_time(fcinfo, ARG_BACKFILL + 1, TAIL(X_COLUMN), columns);
	create_stream(fcinfo, stream, columns,
				  DatumGetBool(required_argument(fcinfo, ARG_BACKFILL, "backfill")));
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
	/* Changes begun before this call count. Those begun during it may come after the seal. */
	stream = hold_own_stream(fcinfo, stream_argument(fcinfo, 0, "stream"));
	require_read_committed();
	await_changes(stream);
	if (stream_is_in_place(stream))
		shards_survey(stream, WAIT_FOR_ALL);
	stream = stream_lock(stream, STREAM_MAINTAIN_LOCK);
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

PG_FUNCTION_INFO_V1(sqm_set_detail);

Datum
sqm_set_detail(PG_FUNCTION_ARGS)
{
	check_detail_age(OPTIONAL_INTERVAL(1), "keep");
	keep_detail(lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK), OPTIONAL_INTERVAL(1));
	PG_RETURN_VOID();
}
