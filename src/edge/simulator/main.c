/*
 * A simulation's worker. All that it needs to go on is in the catalog, and each
 * window is one transaction, so it may be ended at any moment.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "core/edge/simulation/pace.h"
#include "stream/maintain/maintain.h"
#include "worker/launch.h"
#include "edge/simulator/replay.h"
#include "edge/simulator/window.h"

/* How soon it notices that it was resumed or dropped. */
#define POLL_MILLISECONDS 50
#define GO_ON 0
#define LEAVE (-1)

PGDLLEXPORT void sqm_simulation_main(Datum unused);

typedef struct Run
{
	int64			   stream_id;
	char			  *activity;
	SimulationSettings settings;
	Simulation		   simulation;
	int64			   windows; /* to play in all */
	int64			   done;
	int64			   next_window; /* of the stream; BEFORE_ALL_WINDOWS at first */
} Run;

/* Take up where an earlier worker left off. */
static void
load_progress(Run *run)
{
	List	  *rows = CATALOG_SQL("SELECT number, upper(period), down FROM @._sqm_sim_windows "
									   "WHERE stream = $1 ORDER BY number DESC LIMIT 1",
								  SQL_INT8(run->stream_id));
	City	  *city = run->simulation.city;
	SqlRow	  *last;
	ArrayType *down;

	run->next_window = BEFORE_ALL_WINDOWS;
	if (rows == NIL)
		return;
	last = linitial(rows);
	run->done = DatumGetInt64(last->values[0]);
	run->next_window =
		stream_window_at(stream_by_id(run->stream_id), DatumGetTimestampTz(last->values[1]));
	down = DatumGetArrayTypeP(last->values[2]);
	for (int i = 0; i < array_length_without_nulls(down, "down"); i++)
	{
		int station = ((const int32 *) ARR_DATA_PTR(down))[i];

		check_in_range("station", station, 1, city->station_count);
		city->stations[station - 1].trusted = false;
	}
}

/* False if there is nothing to run. */
static bool
load_run(Run *run)
{
	List			   *rows;
	const Stream	   *stream = stream_by_id(run->stream_id);
	SimulationSettings *settings = &run->settings;
	ReportSource	   *source;
	SavedRole			saved;

	rows =
		CATALOG_SQL("SELECT name, stations, readings_per_window, unit_window, cell_size, extent, "
					"windows, seed, deadline, max_drop, objective, replay, record_to, false, "
					"options FROM @._sqm_sim_states "
					"WHERE stream = $1 AND NOT finished AND failure IS NULL AND owner IS NOT NULL",
					SQL_INT8(run->stream_id));
	if (rows == NIL)
		return false;
	*settings = settings_from_row(linitial(rows));
	run->activity = psprintf("simulating \"%s\"", stream->name);
	run->windows = settings->windows > 0 ? settings->windows : PG_INT64_MAX;

	saved = role_assume(stream->owner);
	source = settings->replay != NULL ? replay_create(settings, &run->windows)
									  : devices_create(&settings->devices);
	role_restore(saved);

	run->simulation = (Simulation){
		.city = city_create(&settings->city, processor_seconds),
		.source = source,
		.plan = settings->plan,
		.window_seconds = settings->devices.window_seconds,
		.deadline = settings->deadline,
		.max_drop = settings->max_drop,
		.seed = settings->city.seed,
	};
	pace_calibrate(run->simulation.city);
	load_progress(run);
	return true;
}

static void
load_stations(const Run *run)
{
	City	 *city = run->simulation.city;
	ListCell *cell;

	foreach (cell, CATALOG_SQL("SELECT station, up, lag FROM @._sqm_sim_stations "
							   "WHERE stream = $1 AND station BETWEEN 1 AND $2",
							   SQL_INT8(run->stream_id), SQL_INT4(city->station_count)))
	{
		const Datum *values = ((SqlRow *) lfirst(cell))->values;
		Station		*station = &city->stations[DatumGetInt32(values[0]) - 1];

		station->up = DatumGetBool(values[1]);
		station->lag = DatumGetFloat8(values[2]);
	}
}

/* A failed step is recorded for sqm_workers, and does not stop the simulation. */
static void
do_upkeep(const Run *run, UpkeepStep step)
{
	(void) attempt_step(run->stream_id, step, false);
}

static long
finish(const Run *run)
{
	CATALOG_SQL("UPDATE @._sqm_simulations SET finished = true WHERE stream = $1",
				SQL_INT8(run->stream_id));
	return LEAVE;
}

/* By the clock, a window is played as it begins, and those that were missed stay empty. */
static int64
choose_window(const Run *run, const Stream *stream)
{
	if (run->settings.flat_out && run->done > 0)
		return run->next_window;
	return Max(run->next_window, stream_window_at(stream, GetCurrentTimestamp()));
}

static long
play_next(Run *run)
{
	Writer		 *writer = writer_open(run->stream_id);
	const Stream *stream;
	SavedRole	  saved;
	int64		  window;

	if (writer == NULL)
		return LEAVE;

	/* Opening may have waited for a new monitor, and stations may have changed with it. */
	PopActiveSnapshot();
	PushActiveSnapshot(GetTransactionSnapshot());
	load_stations(run);
	stream = stream_by_id(run->stream_id);
	window = choose_window(run, stream);

	saved = role_assume(stream->owner);
	play_window(&run->simulation, &run->settings, writer, run->done + 1, window);
	role_restore(saved);
	run->done++;
	run->next_window = window + 1;

	SetCurrentStatementStartTimestamp();
	do_upkeep(run, STEP_ALERTS);
	return run->done >= run->windows ? finish(run) : GO_ON;
}

/* Returns GO_ON after a window, LEAVE, or the milliseconds to wait. */
static long
take_turn(Run *run)
{
	List *rows = CATALOG_SQL("SELECT pause_after <= $2 FROM @._sqm_simulations WHERE stream = $1",
							 SQL_INT8(run->stream_id), SQL_INT8(run->done));
	long  wait = 0;

	if (rows == NIL)
		return LEAVE;
	if (DatumGetBool(((SqlRow *) linitial(rows))->values[0]))
		return POLL_MILLISECONDS;
	if (run->done >= run->windows)
		return finish(run);
	if (!run->settings.flat_out && run->done > 0)
		wait = TimestampDifferenceMilliseconds(
			GetCurrentTimestamp(),
			stream_window_start(stream_by_id(run->stream_id), run->next_window));
	return wait > 0 ? Min(wait, POLL_MILLISECONDS) : play_next(run);
}

/* The lock waits for anyone else who has found this worker alive, and counts on it. */
static void
leave_if_start_rolled_back(int64 stream_id)
{
	List *rows;

	worker_begin("starting a simulation");
	rows = CATALOG_SQL("SELECT worker = $2 FROM @._sqm_simulations WHERE stream = $1 FOR SHARE",
					   SQL_INT8(stream_id), SQL_INT4(MyProcPid));
	if (rows == NIL || !DatumGetBool(((SqlRow *) linitial(rows))->values[0]))
		worker_exit();
	worker_commit();
}

static void
simulate(int64 stream_id)
{
	Run	 run = {.stream_id = stream_id};
	long wait;

	leave_if_start_rolled_back(stream_id);
	worker_begin("loading a simulation");
	MemoryContextSwitchTo(TopMemoryContext);
	wait = load_run(&run) ? GO_ON : LEAVE;
	worker_commit();

	while (wait != LEAVE)
	{
		int64 done = run.done;

		worker_sleep(wait);
		worker_begin(run.activity);
		wait = take_turn(&run);
		worker_commit();
		if (run.done == done)
			continue;
		worker_begin(run.activity);
		do_upkeep(&run, STEP_MAINTENANCE);
		worker_commit();
	}
}

static void
record_failure(int64 stream_id)
{
	ErrorData *error;

	MemoryContextSwitchTo(TopMemoryContext);
	error = CopyErrorData();
	EmitErrorReport();
	FlushErrorState();
	AbortOutOfAnyTransaction();

	worker_begin("recording a simulation's failure");
	CATALOG_SQL("UPDATE @._sqm_simulations SET failure = $2 WHERE stream = $1", SQL_INT8(stream_id),
				SQL_TEXT(error->message));
	worker_commit();
}

void
sqm_simulation_main(Datum unused)
{
	int64 stream_id = worker_attach().key;

	PG_TRY();
	{
		simulate(stream_id);
	}
	PG_CATCH();
	{
		record_failure(stream_id);
	}
	PG_END_TRY();
}
