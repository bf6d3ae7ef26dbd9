/* The top of a tree of nodes, where findings become answers that say what they lack. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "stream/remote/coordinator.h"
#include "stream/remote/inquiry.h"

/* A long series is one call, which must not fail for its length alone. */
#define STEPS_PER_TIMEOUT 500

/* In MapKey.group, since no labels at all would mean that each is NULL. */
#define OF_NO_KEY 1

/* A monitor's view lends its owner's user mappings, as a view over a foreign table does. */
static Inquiry
inquiry_for(const Question *question, Times steps)
{
	return (Inquiry){
		.kind = question->monitor != NULL ? INQUIRY_MONITOR
				: question->by_square	  ? INQUIRY_BY_CELL
										  : INQUIRY_SKETCH,
		.question = *question,
		.steps = steps,
		.role = question->monitor != NULL ? question->stream->owner : GetUserId(),
		.timeout =
			node_timeout_milliseconds / 1000.0 * Max(1, (double) steps.count / STEPS_PER_TIMEOUT),
		.may_be_partial = on_missing_node == MISSING_NODE_PARTIAL,
	};
}

/* With no reading sure to belong, the error is 1, and stays near 1 whatever is merged in. */
static void
void_certificate(Sketch *sketch)
{
	sketch_add_loss(sketch, (SketchLoss){.extra = sketch_count(sketch) - sketch_loss(sketch).extra,
										 .missing = SKETCH_UNKNOWN_READINGS});
}

Sketch *
unknown_sketch(const Stream *stream)
{
	Sketch *sketch = sketch_create(stream->epsilon);

	void_certificate(sketch);
	return sketch;
}

static StepAnswer
take_step(Findings *findings, size_t step)
{
	StepAnswer answer = {.asked = findings->inquiry->steps.periods[step],
						 .period = findings_period(findings, step),
						 .sketches = findings_take_step(findings, step)};
	MapEntry **entries;

	if (answer.period.start >= answer.period.end || findings->missing_shards == NIL)
		return answer;
	answer.missing_nodes = findings->missing_shards;
	entries = map_sorted(answer.sketches);
	for (size_t i = 0; i < map_size(answer.sketches); i++)
		void_certificate(entries[i]->sketch);
	return answer;
}

Sketch *
step_sketch(const Stream *stream, const StepAnswer *answer)
{
	if (map_size(answer->sketches) == 0 && answer->missing_nodes != NIL)
		return unknown_sketch(stream);
	return map_sketch(answer->sketches, &(MapKey){0});
}

List *
step_region_sketches(const Stream *stream, const StepAnswer *answer, const SketchMap *by_slot,
					 const GroupRegion *region)
{
	List	 *sketches = region_sketches(by_slot, region);
	MapEntry *unknown;

	if (region->fault == NULL && (sketches != NIL || answer->missing_nodes == NIL))
		return sketches;
	unknown = palloc(sizeof(MapEntry));
	*unknown = (MapEntry){.key.group = OF_NO_KEY, .sketch = unknown_sketch(stream)};
	return list_make1(unknown);
}

Datum
region_key(const Fields *fields, const Monitor *group, const MapEntry *entry)
{
	return fields_key(fields, entry->key.group == OF_NO_KEY ? 0 : group->criteria.group_by,
					  entry->key.label);
}

Answer
answer_question(const Question *question)
{
	Inquiry	   inquiry = inquiry_for(question, (Times){&question->period, 1});
	Findings   findings = inquire(&inquiry, stream_nodes(question->stream));
	StepAnswer answer = take_step(&findings, 0);

	return (Answer){answer.period, step_sketch(question->stream, &answer), answer.missing_nodes,
					findings.narrowing};
}

StepAnswer
answer_by_cell(const Question *question)
{
	Inquiry	 inquiry = inquiry_for(question, (Times){&question->period, 1});
	Findings findings = inquire(&inquiry, stream_nodes(question->stream));

	warn_if_narrowed(question->stream, findings.narrowing);
	return take_step(&findings, 0);
}

typedef struct Voiding
{
	ResultVisitor visit;
	void		 *context;
} Voiding;

/* What was spilled had left the map before take_step() saw it. */
static void
void_and_visit(void *context, const MapKey *key, Sketch *sketch)
{
	const Voiding *voiding = context;

	if (sketch_loss(sketch).extra < sketch_count(sketch) ||
		sketch_loss(sketch).missing < SKETCH_UNKNOWN_READINGS)
		void_certificate(sketch);
	voiding->visit(voiding->context, key, sketch);
}

void
step_drain(const Question *question, const StepAnswer *answer, ResultVisitor visit, void *context)
{
	if (answer->missing_nodes == NIL)
		spill_drain(question->spill, answer->sketches, visit, context);
	else
		spill_drain(question->spill, answer->sketches, void_and_visit, &(Voiding){visit, context});
}

void
answer_steps(const Question *question, Times steps, StepVisitor visit, void *context)
{
	List		 *nodes = stream_nodes(question->stream);
	Inquiry		  inquiry = inquiry_for(question, steps);
	Findings	  findings;
	MemoryContext per_step =
		AllocSetContextCreate(CurrentMemoryContext, "sqm step", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;

	if (nodes != NIL && (question->monitor == NULL || question->monitor->is_group))
		inquiry.naming = naming_of(question->stream, &question->criteria);
	findings = inquire(&inquiry, nodes);

	/* Otherwise the periods of the rows show it. */
	if (question->by_square || (steps.count > 0 && steps.periods[0].end <= findings.start))
		warn_if_narrowed(question->stream, findings.narrowing);
	caller = MemoryContextSwitchTo(per_step);
	for (size_t step = 0; step < steps.count; step++)
	{
		StepAnswer answer = take_step(&findings, step);

		CHECK_FOR_INTERRUPTS();
		visit(context, &answer);
		MemoryContextReset(per_step);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_step);
}

void
check_new_node(const Stream *stream, StreamNode *node)
{
	Inquiry inquiry = inquiry_for(&(Question){.stream = stream}, (Times){0});

	inquiry.kind = INQUIRY_CHECK;
	check_nodes(&inquiry, list_make1(node));
}

void
check_nodes_take_shape(const Stream *stream)
{
	TimestampTz now = GetCurrentTimestamp();
	Period		moment = {now, now + 1};
	Inquiry		inquiry = inquiry_for(
			&(Question){.stream = stream, .period = moment, .bound = 1, .deadline = NO_DEADLINE},
			(Times){&moment, 1});

	inquiry.may_be_partial = false;
	inquire(&inquiry, stream_nodes(stream));
}
