/* Questions to a stream, and their answers. */
#include "postgres.h"

#include "stream/read/answer.h"
#include "stream/read/rollup.h"
#include "stream/read/gather.h"
#include "api/arguments.h"

Question
question_for_monitor(Monitor *monitor, const Stream *stream, Period period)
{
	return (Question){.stream = stream,
					  .monitor = monitor,
					  .geometry = monitor->geometry,
					  .label = monitor->label,
					  .period = period,
					  .bound = monitor->bound,
					  .deadline = NO_DEADLINE};
}

Period
retained_period(const Question *question)
{
	TimestampTz kept_from = stream_window_start(question->stream, question->stream->expired_before);

	return (Period){Max(question->period.start, kept_from), question->period.end};
}

static Selection
question_selection(const Question *question)
{
	Selection selection = label_selection(question->stream, question->label);

	selection.cells = question->cells;
	selection.cell_count = question->cell_count;
	if (question->geometry != 0)
		selection.region = stream_region(question->stream, question->geometry);
	return selection;
}

static Gathering
question_gathering(const Question *question, const Selection *selection)
{
	return (Gathering){.stream = question->stream,
					   .selection = selection,
					   .period = retained_period(question),
					   .bound = question->bound,
					   .deadline = question->deadline == NO_DEADLINE ? 0 : question->deadline};
}

Answer
answer_locally(const Question *question)
{
	Answer answer = {.period = retained_period(question),
					 .sketch = sketch_create(question->stream->epsilon)};

	stream_check_region_srid(question->stream, question->geometry);
	if (question->monitor != NULL)
		rollup_period(answer.sketch, question->monitor, question->stream, answer.period);
	else
	{
		Selection selection = question_selection(question);

		gather_into(answer.sketch, question_gathering(question, &selection));
	}
	return answer;
}

SketchMap *
answer_by_cell_locally(const Question *question)
{
	Selection selection = question_selection(question);
	Gathering gathering = question_gathering(question, &selection);

	stream_check_region_srid(question->stream, question->geometry);
	selection.whole_cells = true;
	gathering.by_cell = true;
	return gather(&gathering);
}

void
warn_if_narrowed(const Stream *stream, Narrowing narrowing)
{
	if (narrowing.node != NULL)
		ereport(WARNING,
				errmsg("node \"%s\" of stream \"%s\" keeps nothing before %s", narrowing.node,
					   stream->name, timestamptz_to_str(narrowing.kept_from)),
				errdetail("The earlier readings of all servers are left out."));
}

QuantileAnswer
answer_quantile(const Answer *answer, double phi)
{
	Sketch		  *sketch = answer->sketch;
	SketchLoss	   loss = sketch_loss(sketch);
	QuantileAnswer quantile = {.readings = sketch_count(sketch),
							   .error = loss.missing > 0 ? 1 : 0,
							   .confidence = loss.variance > 0 ? SKETCH_DEFAULT_CONFIDENCE : 1};

	if (quantile.readings > 0)
	{
		quantile.value = sketch_quantile(sketch, phi);
		quantile.bounds = sketch_quantile_bounds(sketch, phi, SKETCH_DEFAULT_CONFIDENCE);
		quantile.error = sketch_error(sketch, phi, SKETCH_DEFAULT_CONFIDENCE);
	}
	/* Nothing bounds what a missing node holds. */
	if (answer->missing_nodes != NIL)
	{
		quantile.bounds = (Bounds){-INFINITY, INFINITY};
		quantile.error = 1;
	}
	return quantile;
}

void
question_set_cells(Question *question, ArrayType *array)
{
	int			 count;
	const int64 *given = int8_elements(array, "cells", &count);
	CellId		*cells = memcpy(HOST_ARRAY(CellId, count), given, sizeof(CellId) * count);

	question->cells = cells;
	question->cell_count = (int) cells_sort(cells, count);
}
