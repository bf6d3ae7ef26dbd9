/* The SQL functions that create and change streams. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "stream/capture/stream_cache.h"
#include "stream/source/kinds.h"
#include "stream/catalog/sql.h"
#include "stream/source/definition_view.h"
#include "stream/source/orphans.h"
#include "stream/source/columns.h"
#include "stream/commands/set_source.h"
#include "stream/maintain/order.h"
#include "stream/source/scan.h"
#include "stream/source/zone.h"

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
check_new_stream(FunctionCallInfo fcinfo, const char *name)
{
	Interval *unit_window =
		DatumGetIntervalP(required_argument(fcinfo, ARG_UNIT_WINDOW, "unit_window"));

	PreventCommandIfReadOnly("sqm_create_stream()");
	require_read_committed();
	check_object_name("a stream's", name);
	if (stream_find(name) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("stream \"%s\" already exists", name));
	required_argument(fcinfo, ARG_CELL_SIZE, "cell_size");
	check_unit_window(unit_window);
	sketch_check_epsilon(DatumGetFloat8(required_argument(fcinfo, ARG_EPSILON, "epsilon")));
	check_ageing(OPTIONAL_INTERVAL(ARG_SEAL_AFTER), OPTIONAL_INTERVAL(ARG_COARSEN_AFTER),
				 OPTIONAL_INTERVAL(ARG_RETENTION),
				 DatumGetIntervalP(required_argument(fcinfo, ARG_COARSEN_TO, "coarsen_to")),
				 interval_microseconds(unit_window, "unit_window"));
}

PG_FUNCTION_INFO_V1(sqm_create_stream);

Datum
sqm_create_stream(PG_FUNCTION_ARGS)
{
	char	   *name = TextDatumGetCString(required_argument(fcinfo, ARG_NAME, "name"));
	Oid			source = PG_ARGISNULL(ARG_SOURCE) ? InvalidOid : PG_GETARG_OID(ARG_SOURCE);
	char	   *columns[SOURCE_COLUMNS] = {NULL};
	int64		id = new_object_id();
	int32		srid = 0;
	const char *timezone = NULL;
	Oid			definition_view;

	check_new_stream(fcinfo, name);
	if (PG_ARGISNULL(ARG_SOURCE))
		refuse_source_arguments(fcinfo);
	else
	{
		read_column_names(fcinfo, columns);
		lock_new_source(source);
	}
	PushActiveSnapshot(GetLatestSnapshot());
	if (OidIsValid(source))
		srid = check_source_columns(source, columns, OPTIONAL_TEXT(ARG_TIMEZONE));
	if (!PG_ARGISNULL(ARG_TIMEZONE))
		timezone = zone_pin(TextDatumGetCString(PG_GETARG_DATUM(ARG_TIMEZONE)));
	if (!PG_ARGISNULL(ARG_SRID))
		srid = PG_GETARG_INT32(ARG_SRID);
	check_grid(PG_GETARG_FLOAT8(ARG_CELL_SIZE), srid);

	orphans_drop(source);
	definition_view = definition_view_create(id, OidIsValid(source) ? relation_owner(source) : GetUserId(), source,
						   columns, OPTIONAL_TEXT(ARG_FILTER));
	CATALOG_SQL("INSERT INTO @._sqm_streams (id, name, anchor, source, cell_size, srid, epsilon, "
				"unit_window, timezone, seal_after, coarsen_after, coarsen_to, retention) "
				"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
				SQL_INT8(id), SQL_FORWARD(TEXTOID, ARG_NAME), SQL_OID(definition_view), SQL_OID(source),
				SQL_FORWARD(FLOAT8OID, ARG_CELL_SIZE), SQL_INT4(srid),
				SQL_FORWARD(FLOAT8OID, ARG_EPSILON), SQL_FORWARD(INTERVALOID, ARG_UNIT_WINDOW),
				SQL_TEXT(timezone), SQL_FORWARD(INTERVALOID, ARG_SEAL_AFTER),
				SQL_FORWARD(INTERVALOID, ARG_COARSEN_AFTER),
				SQL_FORWARD(INTERVALOID, ARG_COARSEN_TO), SQL_FORWARD(INTERVALOID, ARG_RETENTION));
	if (!extension_awaits_update())
		CATALOG_SQL(
			"UPDATE @._sqm_streams SET label_encoding = getdatabaseencoding() WHERE id = $1",
			SQL_INT8(id));
	if (OidIsValid(source))
		start_following(stream_by_id(id), ACTIVITY_BACKFILL);
	PopActiveSnapshot();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_alter_stream);

Datum
sqm_alter_stream(PG_FUNCTION_ARGS)
{
	static const char *const settings[] = {"seal_after", "coarsen_after", "retention", NULL};
	Stream					*stream = lock_own_stream(fcinfo, "name", STREAM_MAINTAIN_LOCK);
	Interval	 *ages[] = {stream->seal_after, stream->coarsen_after, stream->retention};
	ArrayIterator reset =
		array_create_iterator(DatumGetArrayTypeP(required_argument(fcinfo, 4, "reset")), 0, NULL);
	Datum	element;
	bool	is_null;
	SqlRow *updated;

	for (size_t i = 0; i < lengthof(ages); i++)
		if (!PG_ARGISNULL(i + 1))
			ages[i] = PG_GETARG_INTERVAL_P(i + 1);
	while (array_iterate(reset, &element, &is_null))
	{
		int i = choose_option(is_null ? "NULL" : TextDatumGetCString(element), "reset", settings);

		if (!PG_ARGISNULL(i + 1))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s cannot be both set and reset", settings[i]));
		ages[i] = NULL;
	}

	updated =
		linitial(CATALOG_SQL("UPDATE @._sqm_streams SET seal_after = $2, coarsen_after = $3, "
							 "retention = $4 WHERE id = $1 RETURNING coarsen_to",
							 SQL_INT8(stream->id), SQL_POINTER(INTERVALOID, ages[0]),
							 SQL_POINTER(INTERVALOID, ages[1]), SQL_POINTER(INTERVALOID, ages[2])));
	check_ageing(ages[0], ages[1], ages[2], DatumGetIntervalP(updated->values[0]),
				 stream->unit_window);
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
	PopActiveSnapshot();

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
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
