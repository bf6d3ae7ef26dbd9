/* The layout of a model's rules, and the built-in model. */
#include "core/edge/allocation/model.h"

#include <math.h>

int
model_rule_stride(const AllocationModel *model, int input)
{
	int stride = 1;

	for (int later = input + 1; later < INPUT_COUNT; later++)
		stride *= model->variables[later].count;
	return stride;
}

int
model_rule_set(const AllocationModel *model, int rule, int input)
{
	return rule / model_rule_stride(model, input) % model->variables[input].count;
}

int
model_count_rules(const AllocationModel *model)
{
	return model->variables[0].count * model_rule_stride(model, 0);
}

Bounds
model_rule_centroid(const FuzzyRule *rule)
{
	return (Bounds){fmax(rule->efficiency - rule->spread, 0),
					fmin(rule->efficiency + rule->spread, 1)};
}

void
model_prepare(AllocationModel *model)
{
	Bounds centroids[MODEL_MAX_RULES] = {0};

	for (int rule = 0; rule < model->rule_count; rule++)
	{
		model->outputs[rule] = model->rules[rule].efficiency;
		centroids[rule] = model_rule_centroid(&model->rules[rule]);
	}
	type_reduction_sort(centroids, model->rule_count, model->left_ends, model->right_ends);
}

const AllocationModel *
allocation_builtin_model(void)
{
	static const uint8_t stored[] = {
#include "core/edge/allocation/builtin_model.inc"
	};
	static AllocationModel model;
	static bool			   decoded;

	if (!decoded)
	{
		model_decode(stored, sizeof(stored), &model);
		decoded = true;
	}
	return &model;
}
