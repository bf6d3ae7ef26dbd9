/*
 * The count of failures is a step function of a model, and a rough one, so the search is an
 * evolution strategy: try random changes, and move to the mean of the best.
 *
 * A point of the search is a list of free numbers, all 0 at the start. Every point gives a valid
 * model that is monotone in relevance, load and speed.
 */
#include "core/edge/allocation/tuning.h"

#include "core/edge/allocation/ranges.h"
#include "core/merge_sort.h"
#include "core/random.h"

#define TRIALS 16 /* in a round, as pairs of opposite changes */
#define BEST_TRIALS 5

/* How far a trial may move each number, in the first round and in the last. */
#define FIRST_REACH 1.5
#define LAST_REACH 0.5

/* Keeps every weight and conclusion far from overflow and from 0. */
#define FARTHEST 8

/* Relevance has one set at its limit and one just above. Complexity only shifts the opinion. */
#define RULES (2 * FUZZY_MAX_SETS * FUZZY_MAX_SETS)

#define LOWER_WIDTH_SHARE 0.75

enum
{
	AT_WEIGHTS = 0,
	AT_BIAS = AT_WEIGHTS + FEATURE_COUNT,
	AT_RELEVANCE_GAP,
	AT_LOAD_GAPS,
	AT_OPINION_GAPS = AT_LOAD_GAPS + FUZZY_MAX_SETS + 1,
	AT_RULES = AT_OPINION_GAPS + FUZZY_MAX_SETS + 1,
	DIMENSIONS = AT_RULES + RULES
};

typedef struct Trial
{
	double at[DIMENSIONS];
	int	   failures;
} Trial;

typedef struct Search
{
	const LoggedQuery *log;
	int				   count;
	QueueRules		   rules;
	Features		   means;
	AllocationModel	  *model; /* of the trial at hand */
	Trial			   best;
} Search;

/* With deadlines and speeds taken against these, the unit of time does not matter. */
static Features
mean_features(const LoggedQuery *log, int count)
{
	Features means = {0};
	double	 serving = 0;

	for (const LoggedQuery *logged = log; logged < log + count; logged++)
		for (const LoggedNode *node = logged->nodes;
			 node < logged->nodes + logged->node_count && node->speed > 0; node++)
		{
			Features features = classifier_features(
				logged->query, &(EdgeNode){.relevance = node->relevance, .speed = node->speed});

			host_check_cancel();
			serving++;
			for (int f = 0; f < FEATURE_COUNT; f++)
				means.of[f] += (features.of[f] - means.of[f]) / serving;
		}
	return means;
}

/* It starts near the logarithm of the deadline over the wait. */
static Classifier
classifier_at(const double *at, Features means)
{
	const double *weights = at + AT_WEIGHTS;

	return (Classifier){
		.kernel = KERNEL_LINEAR,
		.means = means,
		.scales = {{1, 1, 1, 1, 1}},
		.bias = at[AT_BIAS],
		.decision_scale = 2,
		.weights = {{
			[FEATURE_COMPLEXITY] = weights[FEATURE_COMPLEXITY] - 1,
			[FEATURE_LOG_DEADLINE] = weights[FEATURE_LOG_DEADLINE] / 2 + 1,
			[FEATURE_RELEVANCE] = exp(weights[FEATURE_RELEVANCE]) / 2,
			[FEATURE_LOAD] = -6 * exp(weights[FEATURE_LOAD] / 2),
			[FEATURE_LOG_SPEED] = exp(weights[FEATURE_LOG_SPEED] / 2),
		}},
	};
}

/*
 * Triangles that reach their nearer neighbour's centre. So some set always holds a value, at most
 * two do, and a rising value only ever shifts weight to a higher set.
 */
static FuzzyVariable
triangles_at(const double *centres, int count)
{
	FuzzyVariable variable = {.count = count};

	for (int i = 0; i < count; i++)
	{
		double width = fmin(i > 0 ? centres[i] - centres[i - 1] : 1,
							i + 1 < count ? centres[i + 1] - centres[i] : 1);

		width = fmax(width, FUZZY_MIN_WIDTH);
		variable.sets[i] =
			(FuzzySet){centres[i], fmax(LOWER_WIDTH_SHARE * width, FUZZY_MIN_WIDTH), width};
	}
	return variable;
}

/* Three centres cut [0, 1] into four gaps, of which the inner two start wider. */
static FuzzyVariable
variable_at(const double *at)
{
	double ends[FUZZY_MAX_SETS + 1];
	double centres[FUZZY_MAX_SETS];
	double total = 0;

	for (int i = 0; i <= FUZZY_MAX_SETS; i++)
	{
		total += exp(at[i] / 2) * (i == 0 || i == FUZZY_MAX_SETS ? 1 : 4);
		ends[i] = total;
	}
	for (int i = 0; i < FUZZY_MAX_SETS; i++)
		centres[i] = i * FUZZY_MIN_WIDTH + (1 - FUZZY_MAX_SETS * FUZZY_MIN_WIDTH) * ends[i] / total;
	return triangles_at(centres, FUZZY_MAX_SETS);
}

/* From the best rule to the worst, each concludes a share of the least of its betters. */
static void
conclude_rules(AllocationModel *model, const double *at)
{
	int by_relevance = model_rule_stride(model, VARIABLE_RELEVANCE);
	int by_load = model_rule_stride(model, VARIABLE_LOAD);

	for (int relevance = 1; relevance >= 0; relevance--)
		for (int load = 0; load < FUZZY_MAX_SETS; load++)
			for (int opinion = FUZZY_MAX_SETS - 1; opinion >= 0; opinion--)
			{
				int		   number = relevance * by_relevance + load * by_load + opinion;
				FuzzyRule *rule = &model->rules[number];
				double	   most = 1;

				if (relevance == 0)
					most = rule[by_relevance].efficiency;
				if (load > 0)
					most = fmin(most, rule[-by_load].efficiency);
				if (opinion < FUZZY_MAX_SETS - 1)
					most = fmin(most, rule[1].efficiency);
				*rule = (FuzzyRule){.efficiency =
										most / (1 + exp(-at[number] - (relevance > 0 ? 2 : 0)))};
			}
}

static void
build_model(const Search *search, const double *at)
{
	AllocationModel *model = search->model;
	double			 limit = search->rules.min_relevance;
	double			 gap = FUZZY_MIN_WIDTH * (1 + exp(at[AT_RELEVANCE_GAP] - 1));

	model->classifier = classifier_at(at, search->means);
	model->shape = FUZZY_TRIANGULAR;
	model->variables[VARIABLE_COMPLEXITY] = triangles_at((double[]){0.5}, 1);
	model->variables[VARIABLE_RELEVANCE] = triangles_at((double[]){limit, fmin(1, limit + gap)}, 2);
	model->variables[VARIABLE_LOAD] = variable_at(at + AT_LOAD_GAPS);
	model->variables[VARIABLE_OPINION] = variable_at(at + AT_OPINION_GAPS);
	model->variables[VARIABLE_EFFICIENCY] = triangles_at((double[]){0, 0.5, 1}, FUZZY_MAX_SETS);
	model->rule_count = model_count_rules(model);
	conclude_rules(model, at + AT_RULES);
	model_prepare(model);
}

static void
run_trial(Search *search, Trial *trial)
{
	build_model(search, trial->at);
	trial->failures = query_log_failures(search->log, search->count, search->rules, search->model);
	if (trial->failures < search->best.failures)
		search->best = *trial;
}

static int
compare_trials(const void *first, const void *second)
{
	return ((const Trial *) first)->failures - ((const Trial *) second)->failures;
}

static void
run_round(Search *search, Trial *centre, double reach, Random *random)
{
	Trial trials[TRIALS];

	for (int i = 0; i < TRIALS; i += 2)
		for (int d = 0; d < DIMENSIONS; d++)
		{
			double change = random_between(random, -reach, reach);

			trials[i].at[d] = centre->at[d] + change;
			trials[i + 1].at[d] = centre->at[d] - change;
		}
	for (int i = 0; i < TRIALS; i++)
		run_trial(search, &trials[i]);
	merge_sort(trials, TRIALS, sizeof(Trial), compare_trials);

	/* The weights fall in a straight line. */
	for (int d = 0; d < DIMENSIONS; d++)
	{
		double mean = 0;

		for (int i = 0; i < BEST_TRIALS; i++)
			mean += trials[i].at[d] * 2 * (BEST_TRIALS - i) / (BEST_TRIALS * (BEST_TRIALS + 1));
		centre->at[d] = clamp_between(mean, -FARTHEST, FARTHEST);
	}
}

AllocationModel *
tuning_run(LoggedQuery *log, int count, const TuningOptions *options)
{
	Random random = random_from_seed(options->seed);
	Trial  centre = {0};
	Search search = {log, count, options->rules, .best.failures = count + 1};

	if (count < MODEL_MIN_ROWS || count > MODEL_MAX_ROWS)
		host_fail(FAIL_PARAMETER, "tuning needs between %d and %d rows, not %d", MODEL_MIN_ROWS,
				  MODEL_MAX_ROWS, count);
	query_log_sort(log, count);
	search.means = mean_features(log, count);
	search.model = HOST_ARRAY_ZERO(AllocationModel, 1);

	run_trial(&search, &centre);
	for (int round = 0; round < options->rounds && search.best.failures > 0; round++)
		run_round(&search, &centre,
				  FIRST_REACH * pow(LAST_REACH / FIRST_REACH, (double) round / options->rounds),
				  &random);
	run_trial(&search, &centre);
	build_model(&search, search.best.at);
	return search.model;
}
