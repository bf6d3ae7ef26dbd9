/* The SQL functions that read a monitor. */
#include "postgres.h"

#include "access/xact.h"
#include "funcapi.h"
#include "miscadmin.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"
#include "api/sketch/accessors.h"

Monitor *
readable_monitor(FunctionCallInfo fcinfo, bool is_group)
{
	Monitor *monitor = monitor_by_name(TextDatumGetCString(required_argument(fcinfo, 0, "name")));

	monitor_check_reader(monitor);
	if (monitor->is_group != is_group)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is %s monitor group", monitor->name, is_group ? "not a" : "a"),
				errhint("Read its view, or call %s.",
						is_group ? "sqm_monitor_series" : "sqm_monitor_group_sketches"));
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
	Monitor		 *monitor = readable_monitor(fcinfo, false);
	Stream		 *stream = monitor_stream(monitor);
	TimestampTz	  at = DatumGetTimestampTz(required_argument(fcinfo, 1, "at"));
	int			  phi_count;
	const double *phis = checked_phis(monitor->phis, &phi_count);
	Answer		  answer;

	if (TIMESTAMP_NOT_FINITE(at))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("at must be finite, not %s", timestamptz_to_str(at)));
	answer = answer_period(monitor, stream, monitor_period_at(monitor, stream, at));
	InitMaterializedSRF(fcinfo, 0);
	return_answer_rows(fcinfo, 0, &answer, phis, phi_count, monitor->bound);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(sqm_monitor_sketch);

Datum
sqm_monitor_sketch(PG_FUNCTION_ARGS)
{
	Monitor		 *monitor = readable_monitor(fcinfo, false);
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

typedef struct SeriesRead
{
	FunctionCallInfo fcinfo;
	const Stream	*stream;
} SeriesRead;

/* A step of which nothing is left keeps its place on the time axis. */
static void
return_step(void *context, const StepAnswer *answer)
{
	const SeriesRead *read = context;
	Period period = answer->period.start < answer->period.end ? answer->period : answer->asked;
	NullableDatum sketch = answer_sketch(&(Answer){.sketch = step_sketch(read->stream, answer)});

	return_row(read->fcinfo, (Datum[]){period_to_range(period), sketch.value},
			   (bool[]){false, sketch.isnull});
}

PG_FUNCTION_INFO_V1(sqm_monitor_series);

Datum
sqm_monitor_series(PG_FUNCTION_ARGS)
{
	Monitor	 *monitor = readable_monitor(fcinfo, false);
	Stream	 *stream = monitor_stream(monitor);
	Period	  during = period_argument(fcinfo, 1, "during");
	Interval *step = DatumGetIntervalP(required_argument(fcinfo, 2, "step"));
	Datum	  zone = required_argument(fcinfo, 3, "timezone");
	Times	  steps = period_steps(stream, during, step, zone, stream_nodes(stream) != NIL);
	Question  question = question_for_monitor(monitor, stream, during);

	InitMaterializedSRF(fcinfo, 0);
	answer_steps(&question, steps, return_step, &(SeriesRead){fcinfo, stream});
	return (Datum) 0;
}
