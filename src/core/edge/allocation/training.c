/* Training: first the classifier, then the fuzzy sets, then the rules. */
#include "core/edge/allocation/training.h"

#include "core/edge/allocation/ranges.h"
#include "core/merge_sort.h"
#include "core/random.h"

Outcome
training_outcome(EdgeQuery query, const EdgeNode *node, double efficiency)
{
	require_valid_query(query);
	require_valid_node(node);
	require_between("efficiency", efficiency, 0, 1);
	return (Outcome){classifier_features(query, node), efficiency};
}

void
training_check_options(const TrainingOptions *options)
{
	require_between("cost", options->cost, CLASSIFIER_MIN_COST, CLASSIFIER_MAX_COST);
	require_between("gamma", options->gamma, CLASSIFIER_MIN_GAMMA, CLASSIFIER_MAX_GAMMA);
}

static int
compare_outcomes(const void *first, const void *second)
{
	const Outcome *a = first;
	const Outcome *b = second;

	if (a->efficiency != b->efficiency)
		return a->efficiency < b->efficiency ? -1 : 1;
	for (int f = 0; f < FEATURE_COUNT; f++)
		if (a->features.of[f] != b->features.of[f])
			return a->features.of[f] < b->features.of[f] ? -1 : 1;
	return 0;
}

/* Where the efficient outcomes start: those above the mean. Neither side is ever empty. */
static int
first_efficient(const Outcome *sorted, int count)
{
	double best = sorted[count - 1].efficiency;
	double sum = 0;
	int	   first = 0;

	if (sorted[0].efficiency == best)
		host_fail(FAIL_PARAMETER, "efficiency must vary, but it is %.15g in every training row",
				  best);
	for (int i = 0; i < count; i++)
		sum += sorted[i].efficiency;
	while (sorted[first].efficiency <= fmax(sum / count, sorted[0].efficiency) &&
		   sorted[first].efficiency < best)
		first++;
	return first;
}

/* Copy a uniform sample, of at most half of what the classifier takes. Returns its size. */
static int
sample_points(const Outcome *outcomes, int count, Random *random, Features *points)
{
	int wanted = count < CLASSIFIER_MAX_POINTS / 2 ? count : CLASSIFIER_MAX_POINTS / 2;
	int taken = 0;

	for (int i = 0; taken < wanted; i++)
		if (random_below(random, count - i) < (uint64_t) (wanted - taken))
			points[taken++] = outcomes[i].features;
	return taken;
}

static Classifier
train_classifier(const Outcome *sorted, int count, const TrainingOptions *options)
{
	Random	   random = random_from_seed(options->seed);
	int		   split = first_efficient(sorted, count);
	Features  *points = HOST_ARRAY(Features, CLASSIFIER_MAX_POINTS);
	bool	   efficient[CLASSIFIER_MAX_POINTS];
	int		   poor = sample_points(sorted, split, &random, points);
	int		   taken = poor + sample_points(sorted + split, count - split, &random, points + poor);
	Classifier classifier;

	for (int i = 0; i < CLASSIFIER_MAX_POINTS; i++)
		efficient[i] = i >= poor;
	classifier =
		classifier_train(points, efficient, taken, options->kernel, options->cost, options->gamma);
	host_free(points);
	return classifier;
}

AllocationModel *
training_run(Outcome *outcomes, int count, const TrainingOptions *options)
{
	AllocationModel *model = HOST_ARRAY_ZERO(AllocationModel, 1);
	double			*columns[VARIABLE_COUNT];

	training_check_options(options);
	if (count < MODEL_MIN_ROWS || count > MODEL_MAX_ROWS)
		host_fail(FAIL_PARAMETER, "training needs between %d and %d rows, not %d", MODEL_MIN_ROWS,
				  MODEL_MAX_ROWS, count);
	merge_sort(outcomes, count, sizeof(Outcome), compare_outcomes);
	model->classifier = train_classifier(outcomes, count, options);

	for (int v = 0; v < VARIABLE_COUNT; v++)
		columns[v] = HOST_ARRAY(double, count);
	for (int i = 0; i < count; i++)
	{
		const Features *features = &outcomes[i].features;

		host_check_cancel();
		columns[VARIABLE_COMPLEXITY][i] = features->of[FEATURE_COMPLEXITY];
		columns[VARIABLE_RELEVANCE][i] = features->of[FEATURE_RELEVANCE];
		columns[VARIABLE_LOAD][i] = features->of[FEATURE_LOAD];
		columns[VARIABLE_OPINION][i] = classifier_opinion(&model->classifier, features);
		columns[VARIABLE_EFFICIENCY][i] = outcomes[i].efficiency;
	}

	model->shape = options->shape;
	for (int v = 0; v < VARIABLE_COUNT; v++)
		model->variables[v] = fuzzy_generate(columns[v], count);
	training_learn_rules(model, columns, count, options->monotone);
	for (int v = 0; v < VARIABLE_COUNT; v++)
		host_free(columns[v]);
	return model;
}
