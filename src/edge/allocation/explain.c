/* A model as rows that an operator can read. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "edge/allocation/model.h"

PG_FUNCTION_INFO_V1(sqm_allocation_rules);
PG_FUNCTION_INFO_V1(sqm_allocation_sets);
PG_FUNCTION_INFO_V1(sqm_allocation_features);

static Datum
set_name(const FuzzyVariable *variable, int set)
{
	static const char *const names[FUZZY_MAX_SETS][FUZZY_MAX_SETS] = {
		{"any"}, {"low", "high"}, {"low", "medium", "high"}};

	return CStringGetTextDatum(names[variable->count - 1][set]);
}

static const AllocationModel *
start_rows(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(ModelCache));
	InitMaterializedSRF(fcinfo, 0);
	return model_argument(fcinfo, 0, fcinfo->flinfo->fn_extra);
}

static void
put_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

Datum
sqm_allocation_rules(PG_FUNCTION_ARGS)
{
	const AllocationModel *model = start_rows(fcinfo);
	const FuzzyVariable	  *output = &model->variables[VARIABLE_EFFICIENCY];

	for (int i = 0; i < model->rule_count; i++)
	{
		const FuzzyRule *rule = &model->rules[i];
		Bounds			 centroid = model_rule_centroid(rule);
		Datum			 row[INPUT_COUNT + 5];
		Datum			*next = row;

		*next++ = Int32GetDatum(i + 1);
		for (int input = 0; input < INPUT_COUNT; input++)
			*next++ = set_name(&model->variables[input], model_rule_set(model, i, input));
		*next++ = set_name(output, fuzzy_nearest_set(output, rule->efficiency));
		*next++ = Float8GetDatum(centroid.low);
		*next++ = Float8GetDatum(centroid.high);
		*next = Int32GetDatum(rule->votes);
		put_row(fcinfo, row, (bool[lengthof(row)]){false});
	}
	return (Datum) 0;
}

Datum
sqm_allocation_sets(PG_FUNCTION_ARGS)
{
	static const char *const names[VARIABLE_COUNT] = {"complexity", "relevance", "load", "svm",
													  "efficiency"};
	const AllocationModel	*model = start_rows(fcinfo);

	for (int v = 0; v < VARIABLE_COUNT; v++)
		for (int i = 0; i < model->variables[v].count; i++)
		{
			const FuzzySet *set = &model->variables[v].sets[i];

			Datum row[] = {
				CStringGetTextDatum(names[v]),
				set_name(&model->variables[v], i),
				CStringGetTextDatum(model->shape == FUZZY_GAUSSIAN ? "gaussian" : "triangular"),
				Float8GetDatum(set->centre),
				Float8GetDatum(set->lower_width),
				Float8GetDatum(set->upper_width),
				Float8GetDatum(fuzzy_footprint(set, model->shape)),
			};

			put_row(fcinfo, row, (bool[lengthof(row)]){false});
		}
	return (Datum) 0;
}

Datum
sqm_allocation_features(PG_FUNCTION_ARGS)
{
	static const char *const names[FEATURE_COUNT] = {"complexity", "ln(deadline)", "relevance",
													 "load", "ln(speed)"};
	const Classifier		*classifier = &start_rows(fcinfo)->classifier;

	for (int f = 0; f < FEATURE_COUNT; f++)
	{
		Datum row[] = {
			CStringGetTextDatum(names[f]),
			Float8GetDatum(classifier->means.of[f]),
			Float8GetDatum(classifier->scales.of[f]),
			Float8GetDatum(classifier->weights.of[f] / classifier->scales.of[f]),
		};

		put_row(fcinfo, row, (bool[]){false, false, false, classifier->kernel != KERNEL_LINEAR});
	}
	return (Datum) 0;
}
