/* The SQL functions that ask grouped questions. */
#include "postgres.h"

#include "funcapi.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/sketch/accessors.h"
#include "api/sketch/datum.h"
#include "stream/commands/commands.h"

enum
{
	SKETCHES_REGION = 1,
	SKETCHES_DURING,
	SKETCHES_MEASURE,
	SKETCHES_GROUP_BY,
	SKETCHES_MATCHING,
	SKETCHES_STEP,
	SKETCHES_TIMEZONE,
	SKETCHES_PERIODS,
	SKETCHES_NEAR,
	SKETCHES_DISTANCE,
	SKETCHES_ABOVE,
	SKETCHES_BELOW,
	SKETCHES_BOUND,
	SKETCHES_DEADLINE,
};

enum
{
	MAP_CELL_SIZE = 1,
	MAP_REGION,
	MAP_DURING,
	MAP_MEASURE,
	MAP_MATCHING,
	MAP_PERIODS,
};

typedef struct Output
{
	FunctionCallInfo fcinfo;
	const Question	*question;
	const Fields	*fields;
} Output;

Criteria
criteria_argument(FunctionCallInfo fcinfo, const Fields *fields, int measure, int group_by,
				  int matching)
{
	Criteria criteria = {
		.measure = fields_measure(
			fields, PG_ARGISNULL(measure) ? NULL : NameStr(*PG_GETARG_NAME(measure)))};

	if (group_by != 0)
		foreach_ptr (
			char, name,
			string_elements(DatumGetArrayTypeP(required_argument(fcinfo, group_by, "group_by")),
							"group_by"))
			criteria.group_by |= 1 << fields_dimension(fields, name, "group_by");
	fields_add_matches(fields, DatumGetJsonbP(required_argument(fcinfo, matching, "matching")),
					   &criteria);
	return criteria;
}

/* The first check keeps the names of the columns from strangers. */
Criteria
readable_criteria(FunctionCallInfo fcinfo, const Stream *stream, int measure, int group_by,
				  int matching)
{
	Criteria criteria;

	stream_check_columns(stream, 0, 0);
	criteria = criteria_argument(fcinfo, stream_fields(stream), measure, group_by, matching);
	stream_check_criteria(stream, &criteria);
	return criteria;
}

Times
steps_argument(FunctionCallInfo fcinfo, const Question *question, int step, int zone)
{
	if (PG_ARGISNULL(step))
		return (Times){&question->period, 1};
	if (TIMESTAMP_NOT_FINITE(question->period.start) || TIMESTAMP_NOT_FINITE(question->period.end))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("during must have a finite start and end when step is given"));
	return period_steps(question->stream, question->period, PG_GETARG_INTERVAL_P(step),
						required_argument(fcinfo, zone, "timezone"),
						stream_nodes(question->stream) != NIL);
}

/* False for a region that holds nothing, as one that a subquery did not find. */
static bool
take_region(FunctionCallInfo fcinfo, int position, Question *question)
{
	if (PG_ARGISNULL(position) || geometry_is_empty(PG_GETARG_DATUM(position)))
		return false;
	question->geometry = stream_region_geometry(question->stream, PG_GETARG_DATUM(position));
	return true;
}

static bool
take_vicinity(FunctionCallInfo fcinfo, Question *question)
{
	if (PG_ARGISNULL(SKETCHES_DISTANCE))
	{
		if (!PG_ARGISNULL(SKETCHES_NEAR))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("distance must be given with near"),
					errhint("It is in metres. With 0, near is a region."));
		return true;
	}
	question->distance = PG_GETARG_FLOAT8(SKETCHES_DISTANCE);
	if (!(question->distance >= 0 && isfinite(question->distance)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("distance must be finite and zero or more, not %g", question->distance));
	question->near = PG_ARGISNULL(SKETCHES_NEAR) ? 0 : PG_GETARG_DATUM(SKETCHES_NEAR);
	return question->near != 0 && !geometry_is_empty(geometry_from_geography(question->near));
}

/* Only a missing node can have readings, and nothing says in which square or group. */
static void
return_unknown(const Output *output, Datum period)
{
	Datum sketch = sketch_to_datum(unknown_sketch(output->question->stream));

	if (output->question->by_square)
		return_row(output->fcinfo, (Datum[]){0, sketch}, (bool[]){true, false});
	else
		return_row(output->fcinfo,
				   (Datum[]){period, fields_key(output->fields, 0, NO_LABEL), sketch},
				   (bool[3]){false});
}

typedef struct StepOutput
{
	const Output *output;
	Datum		  period;
} StepOutput;

static void
return_group(void *context, const MapKey *key, Sketch *group)
{
	const StepOutput *step = context;
	const Output	 *output = step->output;
	const Question	 *question = output->question;
	NullableDatum	  sketch = answer_sketch(&(Answer){.sketch = group});

	if (sketch.isnull)
		return;
	if (question->by_square)
		return_row(
			output->fcinfo,
			(Datum[]){square_polygon(question->stream, question->level, key->cell), sketch.value},
			(bool[2]){false});
	else
		return_row(output->fcinfo,
				   (Datum[]){step->period,
							 fields_key(output->fields, question->criteria.group_by, key->label),
							 sketch.value},
				   (bool[3]){false});
}

static void
return_groups(void *context, const StepAnswer *answer)
{
	StepOutput step = {context, period_to_range(answer->period)};

	if (map_size(answer->sketches) == 0 && answer->missing_nodes != NIL)
		return_unknown(step.output, step.period);
	step_drain(step.output->question, answer, return_group, &step);
}

PG_FUNCTION_INFO_V1(sqm_sketches);

Datum
sqm_sketches(PG_FUNCTION_ARGS)
{
	double	  started = monotonic_seconds();
	Question  question = {.stream = stream_argument(fcinfo, 0, "stream")};
	Criteria *criteria = &question.criteria;
	Output	  output = {fcinfo, &question, NULL};
	Times	  steps;

	*criteria = readable_criteria(fcinfo, question.stream, SKETCHES_MEASURE, SKETCHES_GROUP_BY,
								  SKETCHES_MATCHING);
	output.fields = stream_fields(question.stream);
	criteria->has_above = !PG_ARGISNULL(SKETCHES_ABOVE);
	criteria->has_below = !PG_ARGISNULL(SKETCHES_BELOW);
	criteria->above = criteria->has_above ? PG_GETARG_FLOAT8(SKETCHES_ABOVE) : 0;
	criteria->below = criteria->has_below ? PG_GETARG_FLOAT8(SKETCHES_BELOW) : 0;
	question.period = period_argument(fcinfo, SKETCHES_DURING, "during");
	question.periods = periods_argument(fcinfo, SKETCHES_PERIODS);
	take_effort(fcinfo, SKETCHES_BOUND, SKETCHES_DEADLINE, started, &question);
	steps = steps_argument(fcinfo, &question, SKETCHES_STEP, SKETCHES_TIMEZONE);
	question.spill = spill_create();

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (take_vicinity(fcinfo, &question) && take_region(fcinfo, SKETCHES_REGION, &question))
		answer_steps(&question, steps, return_groups, &output);
	return (Datum) 0;
}

static int
level_of_size(const Stream *stream, double size)
{
	int level = 0;

	if (!(size > 0 && isfinite(size)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cell_size must be finite and above zero, not %g", size));
	while (level < MAX_LEVEL && ldexp(stream->cell_size, level) < size)
		level++;
	return level;
}

PG_FUNCTION_INFO_V1(sqm_map);

Datum
sqm_map(PG_FUNCTION_ARGS)
{
	Question question = {.stream = stream_argument(fcinfo, 0, "stream"), .by_square = true};

	question.criteria = readable_criteria(fcinfo, question.stream, MAP_MEASURE, 0, MAP_MATCHING);
	question.level = level_of_size(
		question.stream, DatumGetFloat8(required_argument(fcinfo, MAP_CELL_SIZE, "cell_size")));
	question.period = period_argument(fcinfo, MAP_DURING, "during");
	question.periods = periods_argument(fcinfo, MAP_PERIODS);
	take_effort(fcinfo, 0, 0, 0, &question);
	question.spill = spill_create();

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (take_region(fcinfo, MAP_REGION, &question))
		answer_steps(&question, (Times){&question.period, 1}, return_groups,
					 &(Output){fcinfo, &question, NULL});
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(sqm_answers);

Datum
sqm_answers(PG_FUNCTION_ARGS)
{
	Answer		  answer = {.sketch = sketch_from_datum(PG_GETARG_DATUM(0))};
	int			  count;
	const double *phis = checked_phis(PG_GETARG_ARRAYTYPE_P(1), &count);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	for (int i = 0; i < count; i++)
	{
		QuantileAnswer quantile = answer_quantile(&answer, phis[i]);
		bool		   none = quantile.readings == 0;

		return_row(fcinfo,
				   (Datum[]){Float8GetDatum(phis[i]), Float8GetDatum(quantile.value),
							 Float8GetDatum(quantile.bounds.low),
							 Float8GetDatum(quantile.bounds.high), Int64GetDatum(quantile.readings),
							 Float8GetDatum(quantile.error)},
				   (bool[]){false, none, none, none, false, false});
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(sqm_everywhere);

Datum
sqm_everywhere(PG_FUNCTION_ARGS)
{
	return geometry_everywhere();
}
