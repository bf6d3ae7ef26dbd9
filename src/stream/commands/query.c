/* The SQL functions that ask a stream directly. */
#include "postgres.h"

#include "funcapi.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/sketch/accessors.h"
#include "stream/commands/commands.h"

/* Where a function takes each part of a question. The stream is first, so 0 means nowhere. */
typedef struct Signature
{
	int region;
	int during;
	int bound;
	int label;
	int deadline;
} Signature;

static bool
is_given(FunctionCallInfo fcinfo, int position)
{
	return position > 0 && !PG_ARGISNULL(position);
}

void
take_effort(FunctionCallInfo fcinfo, int bound, int deadline, double started, Question *question)
{
	question->bound = is_given(fcinfo, bound) ? PG_GETARG_FLOAT8(bound) : question->stream->epsilon;
	stream_check_bound(question->stream, question->bound);
	question->deadline = NO_DEADLINE;
	if (is_given(fcinfo, deadline))
		question->deadline = started + (double) positive_interval_microseconds(
										   PG_GETARG_INTERVAL_P(deadline), "deadline") /
										   1e6;
}

static Question
read_question(FunctionCallInfo fcinfo, Signature at)
{
	double	 started = monotonic_seconds();
	Stream	*stream = stream_argument(fcinfo, 0, "stream");
	Question question = {.stream = stream};

	stream_check_reader(stream);
	question.period = period_argument(fcinfo, at.during, "during");
	if (is_given(fcinfo, at.region))
		question.geometry = stream_region_geometry(stream, PG_GETARG_DATUM(at.region));
	take_effort(fcinfo, at.bound, at.deadline, started, &question);
	if (is_given(fcinfo, at.label))
	{
		stream_check_has_labels(stream);
		question.criteria = criteria_of_label(label_from_text(PG_GETARG_DATUM(at.label)));
	}
	return question;
}

static Datum
return_sketch(FunctionCallInfo fcinfo, const Question *question)
{
	Answer		  answer = answer_question(question);
	NullableDatum sketch = answer_sketch(&answer);

	warn_if_narrowed(question->stream, answer.narrowing);
	fcinfo->isnull = sketch.isnull;
	return sketch.value;
}

PG_FUNCTION_INFO_V1(sqm_query);

Datum
sqm_query(PG_FUNCTION_ARGS)
{
	Question question = read_question(
		fcinfo, (Signature){.region = 1, .during = 2, .bound = 4, .label = 5, .deadline = 6});
	int			  count;
	const double *phis =
		checked_phis(DatumGetArrayTypeP(required_argument(fcinfo, 3, "phis")), &count);
	Answer answer = answer_question(&question);

	InitMaterializedSRF(fcinfo, 0);
	return_answer_rows(fcinfo, 0, &answer, phis, count, question.bound);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(sqm_region_sketch);

Datum
sqm_region_sketch(PG_FUNCTION_ARGS)
{
	Question question = read_question(
		fcinfo, (Signature){.region = 1, .during = 2, .bound = 3, .label = 4, .deadline = 5});

	return return_sketch(fcinfo, &question);
}

PG_FUNCTION_INFO_V1(sqm_cells_sketch);

Datum
sqm_cells_sketch(PG_FUNCTION_ARGS)
{
	Question question = read_question(fcinfo, (Signature){.during = 2, .label = 3});

	question_set_cells(&question, DatumGetArrayTypeP(required_argument(fcinfo, 1, "cells")));
	return return_sketch(fcinfo, &question);
}

typedef struct Heatmap
{
	FunctionCallInfo fcinfo;
	const Stream	*stream;
	double			 phi;
} Heatmap;

static void
return_cell(void *context, const MapKey *key, Sketch *sketch)
{
	const Heatmap *heatmap = context;
	QuantileAnswer quantile = answer_quantile(&(Answer){.sketch = sketch}, heatmap->phi);
	Datum values[] = {Int64GetDatum(key->cell), square_polygon(heatmap->stream, 0, key->cell),
					  Float8GetDatum(quantile.value), Int64GetDatum(quantile.readings),
					  Float8GetDatum(quantile.error)};
	bool  nulls[lengthof(values)] = {false, false, quantile.readings == 0};

	if (quantile.readings > 0 || quantile.error > 0)
		return_row(heatmap->fcinfo, values, nulls);
}

PG_FUNCTION_INFO_V1(sqm_heatmap);

Datum
sqm_heatmap(PG_FUNCTION_ARGS)
{
	Question   question = read_question(fcinfo, (Signature){.during = 1, .region = 3, .label = 4});
	double	   phi = DatumGetFloat8(required_argument(fcinfo, 2, "phi"));
	StepAnswer answer;

	sketch_check_phi(phi);
	question.by_square = true;
	question.spill = spill_create();
	answer = answer_by_cell(&question);
	InitMaterializedSRF(fcinfo, 0);
	step_drain(&question, &answer, return_cell, &(Heatmap){fcinfo, question.stream, phi});
	return (Datum) 0;
}
