/* The SQL functions that read a monitor. */
#include "postgres.h"

#include "access/xact.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"
#include "api/sketch/accessors.h"

#define MAX_SERIES_STEPS 100000

static Monitor *
readable_monitor(FunctionCallInfo fcinfo)
{
	Monitor *monitor = monitor_by_name(TextDatumGetCString(required_argument(fcinfo, 0, "name")));

	monitor_check_reader(monitor);
	return monitor;
}

static Answer
answer_period(Monitor *monitor, const Stream *stream, Period period)
{
	Question question = question_for_monitor(monitor, stream, period);

	return answer_question(&question);
}

PG_FUNCTION_INFO_V1(sqm_monitor_at);

Datum
sqm_monitor_at(PG_FUNCTION_ARGS)
{
	Monitor		 *monitor = readable_monitor(fcinfo);
	Stream		 *stream = monitor_stream(monitor);
	TimestampTz	  at = DatumGetTimestampTz(required_argument(fcinfo, 1, "at"));
	int			  phi_count;
	const double *phis = checked_phis(monitor->phis, &phi_count);
	Answer		  answer;

	if (TIMESTAMP_NOT_FINITE(at))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("at must be finite, not %s", timestamptz_to_str(at)));
	answer = answer_period(monitor, stream, monitor_period_at(monitor, stream, at));
	return return_answer_rows(fcinfo, &answer, phis, phi_count, monitor->bound);
}

PG_FUNCTION_INFO_V1(sqm_monitor_sketch);

Datum
sqm_monitor_sketch(PG_FUNCTION_ARGS)
{
	Monitor		 *monitor = readable_monitor(fcinfo);
	Stream		 *stream = monitor_stream(monitor);
	Period		  period = PG_ARGISNULL(1)
							   ? monitor_period_at(monitor, stream, GetCurrentStatementStartTimestamp())
							   : period_argument(fcinfo, 1, "during");
	Answer		  answer = answer_period(monitor, stream, period);
	NullableDatum sketch = answer_sketch(&answer);

	warn_if_narrowed(stream, answer.narrowing);
	fcinfo->isnull = sketch.isnull;
	return sketch.value;
}

/* Counted from the start each time, so that the 31st stays the 31st after February. */
static TimestampTz
step_boundary(TimestampTz start, const Interval *step, int steps, Datum zone)
{
	Interval *offset = DatumGetIntervalP(
		DirectFunctionCall2(interval_mul, PointerGetDatum(step), Float8GetDatum(steps)));
	Interval calendar = {.day = offset->day, .month = offset->month};
	Interval clock = {.time = offset->time};
	Datum	 instant = TimestampTzGetDatum(start);
	Datum	 local = DirectFunctionCall2(timestamptz_zone, zone, instant);

	if (calendar.day != 0 || calendar.month != 0)
		instant = DirectFunctionCall2(
			timestamp_zone, zone,
			DirectFunctionCall2(timestamp_pl_interval, local, PointerGetDatum(&calendar)));
	pfree(offset);
	return DatumGetTimestampTz(
		DirectFunctionCall2(timestamptz_pl_interval, instant, PointerGetDatum(&clock)));
}

static double
nominal_length(const Interval *step)
{
	return (step->month * 30.0 + step->day) * USECS_PER_DAY + (double) step->time;
}

/*
 * What cannot be divided around an instant, if that is longer than a step, and otherwise the
 * instant alone. Each of several steps in a sealed leaf could only repeat the whole leaf.
 * Nodes may still have the rows of a window that is sealed here.
 */
static Period
indivisible_around(const Stream *stream, TimestampTz instant, const Interval *step, bool has_nodes)
{
	WindowRange leaf = stream_leaf(stream, stream_window_at(stream, instant));
	Period		whole = stream_period(stream, leaf);
	int64 divisible_from = has_nodes ? stream->coarsened_before : stream_unsealed_from(stream);

	if (leaf.first < divisible_from && leaf.first >= stream->expired_before &&
		whole.start < instant && nominal_length(step) < (double) whole.end - (double) whole.start)
		return whole;
	return (Period){instant, instant};
}

static void
check_series(Period during, const Interval *step)
{
	double step_length = nominal_length(step);

	if (TIMESTAMP_NOT_FINITE(during.start) || TIMESTAMP_NOT_FINITE(during.end))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("during must have a finite start and end"));
	if (step->month < 0 || step->day < 0 || step->time < 0 || step_length == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("step must be above zero, not \"%s\"", interval_text(step)));
	if (((double) during.end - (double) during.start) / step_length > MAX_SERIES_STEPS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a series can have at most %d steps", MAX_SERIES_STEPS),
				errhint("Use a longer step or a shorter period."));
}

PG_FUNCTION_INFO_V1(sqm_monitor_series);

Datum
sqm_monitor_series(PG_FUNCTION_ARGS)
{
	Monitor		  *monitor = readable_monitor(fcinfo);
	Stream		  *stream = monitor_stream(monitor);
	Period		   during = period_argument(fcinfo, 1, "during");
	Interval	  *step = DatumGetIntervalP(required_argument(fcinfo, 2, "step"));
	Datum		   zone = required_argument(fcinfo, 3, "timezone");
	bool		   has_nodes = stream_nodes(stream) != NIL;
	Period		   period = {.end = during.start};
	QuestionSeries series = {.memory = CurrentMemoryContext};
	bool		   has_warned = false;
	MemoryContext  per_step =
		AllocSetContextCreate(CurrentMemoryContext, "sqm series", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;

	check_series(during, step);
	InitMaterializedSRF(fcinfo, 0);
	if (during.start < during.end)
		period.end = indivisible_around(stream, during.start, step, has_nodes).start;
	caller = MemoryContextSwitchTo(per_step);
	for (int steps = 1; period.end < during.end; steps++)
	{
		TimestampTz	  boundary = step_boundary(during.start, step, steps, zone);
		Question	  question;
		Answer		  answer;
		NullableDatum sketch;

		CHECK_FOR_INTERRUPTS();
		if (boundary <= period.end)
			continue;
		period = (Period){
			period.end, indivisible_around(stream, Min(boundary, during.end), step, has_nodes).end};
		question = question_for_monitor(monitor, stream, period);
		question.series = &series;
		answer = answer_question(&question);

		/* A step of which nothing is left keeps its place on the time axis. */
		if (answer.period.start >= answer.period.end)
		{
			if (!has_warned)
				warn_if_narrowed(stream, answer.narrowing);
			has_warned |= answer.narrowing.node != NULL;
			answer.period = period;
		}
		sketch = answer_sketch(&answer);
		return_row(fcinfo, (Datum[]){period_to_range(answer.period), sketch.value},
				   (bool[]){false, sketch.isnull});
		MemoryContextReset(per_step);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_step);
	return (Datum) 0;
}
