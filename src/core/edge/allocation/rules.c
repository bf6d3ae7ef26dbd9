/*
 * Learning the rules, after Wang and Mendel.
 *
 * Each row votes for the rule whose sets it is nearest to, and for its own
 * efficiency set. A rule concludes the mean of the centroids voted for, not the
 * most popular one: outcomes are noisy, and three levels would rank most nodes
 * equal.
 */
#include "core/edge/allocation/ranges.h"
#include "core/edge/allocation/training.h"

#define MONOTONE_SWEEPS 5000

/* Whether a higher set of each input is better, worse, or neither. */
static const int better_direction[INPUT_COUNT] = {
	[VARIABLE_RELEVANCE] = 1,
	[VARIABLE_LOAD] = -1,
	[VARIABLE_OPINION] = 1,
};

/* Two neighbouring rules, of which one must conclude at least what the other does. */
typedef struct Ordering
{
	FuzzyRule *worse;
	FuzzyRule *better;
	double	   pressure; /* how hard the two are being held in order */
} Ordering;

static int
list_orderings(AllocationModel *model, Ordering *orderings)
{
	int count = 0;

	for (int rule = 0; rule < model->rule_count; rule++)
		for (int input = 0; input < INPUT_COUNT; input++)
		{
			int direction = better_direction[input];
			int better_set = model_rule_set(model, rule, input) + direction;

			if (direction != 0 && better_set >= 0 && better_set < model->variables[input].count)
				orderings[count++] = (Ordering){
					.worse = &model->rules[rule],
					.better = &model->rules[rule + direction * model_rule_stride(model, input)],
				};
		}
	return count;
}

/* Isotonic regression by Hildreth's method, in which a rule with more votes yields less. */
static void
make_monotone(AllocationModel *model)
{
	Ordering orderings[MODEL_MAX_RULES * INPUT_COUNT];
	int		 count = list_orderings(model, orderings);
	bool	 raised = true;

	for (int sweep = 0; sweep < MONOTONE_SWEEPS; sweep++)
		for (Ordering *pair = orderings; pair < orderings + count; pair++)
		{
			double worse_yield = 1.0 / (pair->worse->votes + 1);
			double better_yield = 1.0 / (pair->better->votes + 1);
			double excess = pair->worse->efficiency - pair->better->efficiency;
			double push = fmax(excess / (worse_yield + better_yield), -pair->pressure);

			pair->pressure += push;
			pair->worse->efficiency -= push * worse_yield;
			pair->better->efficiency += push * better_yield;
		}

	/* The method only converges, and the order must be exact. */
	while (raised)
	{
		raised = false;
		for (Ordering *pair = orderings; pair < orderings + count; pair++)
			if (pair->better->efficiency < pair->worse->efficiency)
			{
				pair->better->efficiency = pair->worse->efficiency;
				raised = true;
			}
	}
}

static void
add_vote(FuzzyRule *tally, Bounds centroid)
{
	tally->votes++;
	tally->efficiency += (centroid.low + centroid.high) / 2;
	tally->spread += (centroid.high - centroid.low) / 2;
}

void
training_learn_rules(AllocationModel *model, double *const *columns, int count, bool monotone)
{
	const FuzzyVariable *output = &model->variables[VARIABLE_EFFICIENCY];
	Bounds				 centroids[FUZZY_MAX_SETS] = {0};
	FuzzyRule			 by_opinion[FUZZY_MAX_SETS] = {0};

	for (int set = 0; set < output->count; set++)
		centroids[set] = fuzzy_centroid(&output->sets[set], model->shape);

	model->rule_count = model_count_rules(model);
	for (int i = 0; i < count; i++)
	{
		Bounds centroid = centroids[fuzzy_nearest_set(output, columns[VARIABLE_EFFICIENCY][i])];
		int	   rule = 0;

		for (int input = 0; input < INPUT_COUNT; input++)
			rule = rule * model->variables[input].count +
				   fuzzy_nearest_set(&model->variables[input], columns[input][i]);
		add_vote(&model->rules[rule], centroid);
		add_vote(&by_opinion[model_rule_set(model, rule, VARIABLE_OPINION)], centroid);
	}

	/* One more vote, the mean of all rows with its opinion, gives every rule a conclusion. */
	for (int i = 0; i < model->rule_count; i++)
	{
		FuzzyRule		*rule = &model->rules[i];
		const FuzzyRule *prior = &by_opinion[model_rule_set(model, i, VARIABLE_OPINION)];
		double			 share = 1 / fmax(prior->votes, 1);

		rule->efficiency = (rule->efficiency + share * prior->efficiency) / (rule->votes + 1);
		rule->spread = (rule->spread + share * prior->spread) / (rule->votes + 1);
	}
	if (monotone)
		make_monotone(model);
	for (int i = 0; i < model->rule_count; i++)
		model->rules[i].efficiency = clamp_between(model->rules[i].efficiency, 0, 1);
	model_prepare(model);
}
