/* A query's conditions as times, an area and a refinement. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "core/detail/dictionary.h"
#include "stream/planner/run.h"

/* Past this, several integers have one float8. */
#define MAX_EXACT_INTEGER 0x1p53

typedef struct LabelTests
{
	const Run	  *run;
	const Binding *binding;
	Dictionary	   seen[MAX_DIMENSIONS];
	Bitmapset	  *passing[MAX_DIMENSIONS]; /* by code, in which 0 is NULL */
	bits8		   has_tested_null;
} LabelTests;

static double
whole_within(double value, double limit)
{
	return isnan(value) ? limit : fmax(-limit - 1, fmin(floor(value), limit));
}

/* It never goes down as the value goes up, and gives back any value that the type can have. */
Datum
measure_datum(double value, Oid type)
{
	switch (type)
	{
		case FLOAT8OID:
			return Float8GetDatum(value);
		case FLOAT4OID:
			return Float4GetDatum((float4) value);
		case INT2OID:
			return Int16GetDatum((int16) whole_within(value, PG_INT16_MAX));
		case INT4OID:
			return Int32GetDatum((int32) whole_within(value, PG_INT32_MAX));
		case INT8OID:
			return Int64GetDatum((int64) whole_within(value, 2 * MAX_EXACT_INTEGER));
		default:
			return DirectFunctionCall1(float8_numeric, Float8GetDatum(value));
	}
}

void
check_is_exact(double value, Oid type)
{
	if (type == INT8OID && !(fabs(value) < MAX_EXACT_INTEGER))
		decline("a bigint has more digits than a stream keeps, so use it as float8");
}

static Datum
measure_at(int64 key, Oid type)
{
	return measure_datum(key_value(key), type);
}

static void
narrow_range(const Run *run, const Condition *condition, const Binding *binding,
			 Refinement *refinement)
{
	KeyRange *range = &refinement->ranges[condition->field];
	Key		  change;

	if (!(refinement->ranged >> condition->field & 1))
		*range = ALL_KEYS;
	refinement->ranged |= 1U << condition->field;
	if (condition->kind == CONDITION_HAS_MEASURE)
		return;
	change = bisect_condition(run, condition, binding, KEY_MINUS_INFINITY, KEY_NAN + 1, measure_at);
	check_is_exact(key_value(change), condition->type);
	if (condition->is_lower)
		range->least = Max(range->least, change);
	else
		range->greatest = Min(range->greatest, change - 1);
}

NullableDatum
label_datum(const Stream *stream, Label stored, Oid type, int32 typmod)
{
	Label label;
	Oid	  input;
	Oid	  parameter;

	if (stored.text == NULL)
		return (NullableDatum){0, true};
	label = label_from_stored(stream, stored);
	getTypeInputInfo(type, &input, &parameter);
	return (NullableDatum){
		OidInputFunctionCall(input, pnstrdup(label.text, label.length), parameter, typmod), false};
}

static bool
passes_under(const Run *run, const Binding *binding, int dimension, NullableDatum label)
{
	CHECK_FOR_INTERRUPTS();
	foreach_ptr (const Condition, condition, run->shape->conditions)
		if (condition->kind == CONDITION_LABEL && condition->field == dimension &&
			!is_true(template_value(run, condition->template, binding, label)))
			return false;
	return true;
}

static bool
test_label(const LabelTests *tests, int dimension, Label stored)
{
	const Run		*run = tests->run;
	const Dimension *own = &run->fields->dimensions[dimension];
	NullableDatum	 label = label_datum(run->stream, stored, own->type, own->typmod);

	if (run->shape->join_use != JOIN_USE_ANY_ROW || dimension != run->shape->joined_dimension)
		return passes_under(run, tests->binding, dimension, label);
	foreach_ptr (const Binding, binding, run->bindings)
		if (passes_under(run, binding, dimension, label))
			return true;
	return false;
}

static bool
label_passes(void *context, int dimension, Label label)
{
	LabelTests *tests = context;
	uint32		known = tests->seen[dimension].count;
	int code = label.text != NULL ? (int) dictionary_code(&tests->seen[dimension], label) : 0;

	if (code == 0 ? !(tests->has_tested_null >> dimension & 1) : (uint32) code > known)
	{
		bool		  passes = test_label(tests, dimension, label);
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(tests));

		tests->has_tested_null |= (code == 0) << dimension;
		if (passes)
			tests->passing[dimension] = bms_add_member(tests->passing[dimension], code);
		MemoryContextSwitchTo(caller);
	}
	return bms_is_member(code, tests->passing[dimension]);
}

static Refinement
refinement_create(const Run *run, const Binding *binding)
{
	LabelTests *tests = palloc(sizeof(LabelTests));

	*tests = (LabelTests){.run = run, .binding = binding};
	for (int d = 0; d < MAX_DIMENSIONS; d++)
		tests->seen[d].owner = tests;
	return (Refinement){.label_passes = label_passes, .context = tests};
}

Selection *
selection_create(Run *run, const Binding *binding)
{
	Selection *selection = palloc(sizeof(Selection));

	*selection = (Selection){binding->times, NULL, refinement_create(run, binding)};
	check_zones_agree(run, binding);
	if (selection->times.count == 0)
		return NULL;
	foreach_ptr (const Condition, condition, run->shape->conditions)
		if (condition->kind == CONDITION_LABEL)
			selection->refinement.tested |= 1 << condition->field;
		else if (condition->kind == CONDITION_MEASURE || condition->kind == CONDITION_HAS_MEASURE)
			narrow_range(run, condition, binding, &selection->refinement);
		else if (is_about_places(condition) &&
				 !narrow_area(run, condition, binding, &selection->area))
			return NULL;
	return selection;
}
