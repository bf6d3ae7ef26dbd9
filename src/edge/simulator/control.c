/* Starting, steering and stopping simulations. */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "api/arguments.h"
#include "worker/launch.h"
#include "edge/simulator/recorder.h"
#include "edge/simulator/replay.h"
#include "stream/source/source.h"

/* An argument of the SQL function, as it was given. */
#define SQL_FORWARD(type, position)                                                                \
	((SqlArgument){type, PG_GETARG_DATUM(position), PG_ARGISNULL(position)})

#define POLL_MICROSECONDS 20000

PG_FUNCTION_INFO_V1(sqm_sim_start);
PG_FUNCTION_INFO_V1(sqm_sim_resume);
PG_FUNCTION_INFO_V1(sqm_sim_wait);
PG_FUNCTION_INFO_V1(sqm_sim_stop);
PG_FUNCTION_INFO_V1(sqm_sim_set_station);
PG_FUNCTION_INFO_V1(sqm_sim_pid);

static WorkerIdentity
worker_of(int64 stream_id)
{
	return (WorkerIdentity){MyDatabaseId, SIMULATION_WORKER, stream_id};
}

static void
start_worker(const Stream *stream)
{
	int pid = worker_start(worker_of(stream->id), "sqm_simulation_main", "sqm simulator");

	if (pid == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				errmsg("the worker of simulation \"%s\" did not start", stream->name),
				errhint("The server's log has the cause."));
	CATALOG_SQL("UPDATE @._sqm_simulations SET worker = $2 WHERE stream = $1", SQL_INT8(stream->id),
				SQL_INT4(pid));
}

/* As the caller, whose rights and search path then apply. */
static Stream *
create_stream(FunctionCallInfo fcinfo)
{
	Oid	  types[] = {TEXTOID, FLOAT8OID, INTERVALOID};
	Datum values[] = {PG_GETARG_DATUM(START_NAME), PG_GETARG_DATUM(START_CELL_SIZE),
					  PG_GETARG_DATUM(START_UNIT_WINDOW)};
	char *sql = psprintf("SELECT %s.sqm_create_stream($1, $2, $3, srid => 0)",
						 quote_identifier(get_namespace_name(extension_schema())));

	SPI_connect();
	if (SPI_execute_with_args(sql, lengthof(types), types, values, NULL, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
	return stream_by_name(TextDatumGetCString(values[0]));
}

static void
check_links(const City *city)
{
	int64 links = city_link_count(city);

	if (links > CITY_MAX_LINKS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a city can have at most %d pairs of a cell and a station that reaches it, "
					   "not %lld",
					   CITY_MAX_LINKS, (long long) links),
				errhint("Use fewer stations or a larger cell_size."));
}

static void
add_stations(const Stream *stream, const City *city)
{
	for (int i = 0; i < city->station_count; i++)
	{
		const Station *station = &city->stations[i];

		CATALOG_SQL("INSERT INTO @._sqm_sim_stations VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
					SQL_INT8(stream->id), SQL_INT4(i + 1), SQL_FLOAT8(station->x),
					SQL_FLOAT8(station->y), SQL_FLOAT8(station->radius), SQL_FLOAT8(station->error),
					SQL_FLOAT8(station->link_delay), SQL_FLOAT8(station->lag));
	}
}

Datum
sqm_sim_start(PG_FUNCTION_ARGS)
{
	Datum			   values[START_ARGUMENTS];
	bool			   nulls[START_ARGUMENTS];
	SimulationSettings settings;
	const City		  *city;
	Stream			  *stream;

	for (int i = 0; i < START_ARGUMENTS; i++)
	{
		values[i] = PG_GETARG_DATUM(i);
		nulls[i] = PG_ARGISNULL(i);
	}
	settings = settings_from_row(&(SqlRow){.values = values, .nulls = nulls});
	if (settings.replay != NULL)
		(void) replay_stream(settings.replay);
	if (settings.records)
		recorder_check(settings.record_to);
	city = city_create(&settings.city, NULL);
	check_links(city);

	stream = create_stream(fcinfo);
	CATALOG_SQL("INSERT INTO @._sqm_simulations VALUES "
				"($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, CASE WHEN $13 THEN 0 END)",
				SQL_INT8(stream->id), SQL_FORWARD(INT4OID, START_STATIONS),
				SQL_FORWARD(INT8OID, START_READINGS_PER_WINDOW),
				SQL_FORWARD(FLOAT8OID, START_EXTENT), SQL_FORWARD(INT4OID, START_WINDOWS),
				SQL_FORWARD(INT8OID, START_SEED), SQL_FORWARD(INTERVALOID, START_DEADLINE),
				SQL_FORWARD(FLOAT8OID, START_MAX_DROP), SQL_FORWARD(TEXTOID, START_OBJECTIVE),
				SQL_FORWARD(TEXTOID, START_REPLAY), SQL_FORWARD(OIDOID, START_RECORD_TO),
				SQL_FORWARD(JSONBOID, START_OPTIONS), SQL_FORWARD(BOOLOID, START_PAUSED));
	add_stations(stream, city);
	start_worker(stream);
	PG_RETURN_VOID();
}

/* The stream of the simulation that the first argument names. The caller must own it. */
static Stream *
owned_simulation(FunctionCallInfo fcinfo)
{
	char   *name = TextDatumGetCString(required_argument(fcinfo, 0, "name"));
	Stream *stream = stream_find(name);

	if (stream == NULL || CATALOG_SQL("SELECT FROM @._sqm_simulations WHERE stream = $1",
									  SQL_INT8(stream->id)) == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("simulation \"%s\" does not exist", name));
	stream_check_owner(stream);
	return stream;
}

static void
check_windows(FunctionCallInfo fcinfo)
{
	if (!PG_ARGISNULL(1))
		check_in_range("windows", PG_GETARG_INT32(1), 1, PG_INT32_MAX);
}

Datum
sqm_sim_resume(PG_FUNCTION_ARGS)
{
	Stream *stream = owned_simulation(fcinfo);

	check_windows(fcinfo);

	/* A worker that has failed may still be on its way out. */
	if (CATALOG_SQL("SELECT FROM @._sqm_simulations WHERE stream = $1 AND failure IS NOT NULL",
					SQL_INT8(stream->id)) != NIL)
		(void) worker_stop(worker_of(stream->id));
	if (CATALOG_SQL("UPDATE @._sqm_simulations SET failure = NULL, pause_after = $2 + "
					"    (SELECT windows_done FROM @._sqm_sim_states WHERE stream = $1) "
					"WHERE stream = $1 AND NOT finished RETURNING stream",
					SQL_INT8(stream->id), SQL_FORWARD(INT4OID, 1)) == NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("simulation \"%s\" has finished", stream->name));
	start_worker(stream);
	PG_RETURN_VOID();
}

static void
nap(void)
{
	pg_usleep(POLL_MICROSECONDS);
	CHECK_FOR_INTERRUPTS();
}

/* Whether the wait is over. A dropped simulation ends it too. */
static bool
has_come_to_rest(const Stream *stream, SqlArgument windows)
{
	List		*rows;
	const Datum *values;

	PushActiveSnapshot(GetLatestSnapshot());
	rows = CATALOG_SQL("SELECT windows_done >= $2, state <> 'running', v.failure, sim.xmin, "
					   "pg_backend_pid() = ANY (pg_blocking_pids(pid)) "
					   "FROM @._sqm_sim_states v JOIN @._sqm_simulations sim USING (stream) "
					   "WHERE stream = $1",
					   SQL_INT8(stream->id), windows);
	PopActiveSnapshot();
	if (rows == NIL)
		return true;
	values = ((SqlRow *) linitial(rows))->values;
	if (DatumGetBool(values[0]))
		return true;
	if (values[2] != 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("simulation \"%s\" failed: %s", stream->name, TextDatumGetCString(values[2])),
			errhint("Remove the cause, then call sqm_sim_resume."));
	if (DatumGetBool(values[1]))
		return true;
	if (TransactionIdIsCurrentTransactionId(DatumGetTransactionId(values[3])) ||
		DatumGetBool(values[4]))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("simulation \"%s\" is itself waiting for this transaction", stream->name),
				errhint("Commit before calling sqm_sim_wait."));
	return false;
}

Datum
sqm_sim_wait(PG_FUNCTION_ARGS)
{
	Stream		 *stream = owned_simulation(fcinfo);
	int			  pid = worker_pid(worker_of(stream->id));
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "sqm simulation wait", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	check_windows(fcinfo);
	while (!has_come_to_rest(stream, SQL_FORWARD(INT4OID, 1)))
	{
		MemoryContextReset(scratch);
		nap();
	}

	/* A worker's slot is free only once its process has gone. */
	while (pid != 0 && worker_pid(worker_of(stream->id)) != pid && kill(pid, 0) == 0)
		nap();

	/* It may have failed and left between the last look's snapshot and its look at the worker. */
	(void) has_come_to_rest(stream, SQL_FORWARD(INT4OID, 1));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	PG_RETURN_VOID();
}

Datum
sqm_sim_stop(PG_FUNCTION_ARGS)
{
	(void) worker_stop(worker_of(owned_simulation(fcinfo)->id));
	PG_RETURN_VOID();
}

Datum
sqm_sim_set_station(PG_FUNCTION_ARGS)
{
	Stream *stream = owned_simulation(fcinfo);
	int		station = DatumGetInt32(required_argument(fcinfo, 1, "station"));
	SqlRow *simulation = linitial(CATALOG_SQL(
		"SELECT stations FROM @._sqm_simulations WHERE stream = $1", SQL_INT8(stream->id)));

	check_in_range("station", station, 1, DatumGetInt32(simulation->values[0]));
	if (!PG_ARGISNULL(3))
		check_in_range("lag", PG_GETARG_FLOAT8(3), 0.001, 1000000);
	CATALOG_SQL("UPDATE @._sqm_sim_stations SET up = coalesce($3, up), lag = coalesce($4, lag) "
				"WHERE (stream, station) = ($1, $2)",
				SQL_INT8(stream->id), SQL_INT4(station), SQL_FORWARD(BOOLOID, 2),
				SQL_FORWARD(FLOAT8OID, 3));
	PG_RETURN_VOID();
}

Datum
sqm_sim_pid(PG_FUNCTION_ARGS)
{
	int pid = worker_pid(worker_of(PG_GETARG_INT64(0)));

	if (pid == 0)
		PG_RETURN_NULL();
	PG_RETURN_INT32(pid);
}
