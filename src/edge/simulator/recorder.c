/* The table that record_to names. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/geometry/postgis.h"
#include "stream/catalog/catalog.h"
#include "edge/simulator/recorder.h"

typedef struct Recorder
{
	ReportListener listener;
	char		  *insert;
	Period		   period;
} Recorder;

static char *
insert_statement(Oid table)
{
	return psprintf("INSERT INTO %s (ts, geom, value) SELECT ts, %s.ST_MakePoint(x, y), value "
					"FROM unnest($1, $2, $3, $4) readings (ts, x, y, value)",
					qualified_relation_name(table),
					quote_identifier(get_namespace_name(postgis_schema())));
}

/* Between SPI_connect() and SPI_finish(). "elements" has four columns of "count". */
static void
run_with_columns(const char *sql, Datum *elements, int count)
{
	Oid	  types[] = {TIMESTAMPTZARRAYOID, FLOAT8ARRAYOID, FLOAT8ARRAYOID, FLOAT8ARRAYOID};
	Datum columns[lengthof(types)];

	for (size_t i = 0; i < lengthof(types); i++)
		columns[i] = PointerGetDatum(
			construct_array(elements + i * count, count, i == 0 ? TIMESTAMPTZOID : FLOAT8OID,
							sizeof(float8), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
	if (SPI_execute_with_args(sql, lengthof(types), types, columns, NULL, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
}

static void
describe_table(void *unused)
{
	errcontext("record_to, which needs the columns ts, geom and value");
}

void
recorder_check(Oid table)
{
	char				*explain = psprintf("EXPLAIN %s", insert_statement(table));
	ErrorContextCallback context = {error_context_stack, describe_table, NULL};
	Datum				 nothing = 0;
	SavedRole			 saved;

	if (get_rel_persistence(table) == RELPERSISTENCE_TEMP)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("record_to must not be a temporary table, as \"%s\" is", get_rel_name(table)),
			errdetail("The simulation runs in a process of its own."));

	/* EXPLAIN checks the columns, their types and the rights, and fires no trigger. */
	saved = role_assume(GetUserId());
	error_context_stack = &context;
	SPI_connect();
	run_with_columns(explain, &nothing, 0);
	SPI_finish();
	error_context_stack = context.previous;
	role_restore(saved);
}

static void
record(ReportListener *listener, const Report *reports, int64_t first, int count, int64_t total)
{
	const Recorder *recorder = (const Recorder *) listener;
	int64			length = recorder->period.end - recorder->period.start;
	Datum		   *elements;

	SPI_connect();
	elements = palloc(sizeof(Datum) * 4 * count);
	for (int i = 0; i < count; i++)
	{
		int64 offset = (int64) ((__int128) length * (first + i) / total);

		elements[i] = TimestampTzGetDatum(recorder->period.start + offset);
		elements[count + i] = Float8GetDatum(reports[i].x);
		elements[2 * count + i] = Float8GetDatum(reports[i].y);
		elements[3 * count + i] = Float8GetDatum(reports[i].value);
	}
	run_with_columns(recorder->insert, elements, count);
	SPI_finish();
}

ReportListener *
recorder_create(Oid table, Period period)
{
	Recorder *recorder = palloc(sizeof(Recorder));

	if (get_rel_name(table) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the table that record_to named was dropped"));
	*recorder = (Recorder){{record}, insert_statement(table), period};
	return &recorder->listener;
}
