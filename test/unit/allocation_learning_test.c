/* The parts of an allocation model, each against an independent calculation. */
#include <libsvm/svm.h>
#include <math.h>

#include "core/edge/allocation/training.h"
#include "core/random.h"
#include "harness.h"
#include "readings.h"

#define POINTS 300

static double
height(FuzzyShape shape, double centre, double width, double x)
{
	if (shape == FUZZY_GAUSSIAN)
		return exp(-pow(x - centre, 2) / (2 * width * width));
	return fmax(0, fmin(x - (centre - width), centre + width - x) / width);
}

static void
footprints_match_integration(void)
{
	Random random = random_from_seed(1);

	for (int trial = 0; trial < 100; trial++)
	{
		FuzzyShape shape = trial % 2 ? FUZZY_GAUSSIAN : FUZZY_TRIANGULAR;
		FuzzySet   set;
		double	   area = 0;

		set.centre = trial < 4 ? trial >= 2 : random_uniform(&random);
		set.lower_width = random_between(&random, FUZZY_MIN_WIDTH, 0.4);
		set.upper_width = set.lower_width + random_between(&random, 0, 0.5);
		for (int step = 0; step < 20000; step++)
		{
			double x = (step + 0.5) / 20000;

			area += (height(shape, set.centre, set.upper_width, x) -
					 height(shape, set.centre, set.lower_width, x)) /
					20000;
		}
		CHECK(fabs(fuzzy_footprint(&set, shape) - area) < 1e-7, "trial %d: %g", trial, area);
	}
}

static void
sets_follow_clusters(void)
{
	double		  values[] = {0.9, 0.1, 0.5, 0.0, 0.2, 0.5, 0.1, 1.0, 0.1, 0.1};
	FuzzyVariable variable = fuzzy_generate(values, 10);
	FuzzySet	  expected[] = {
			 {0.1, sqrt(0.02 / 6), 0.2 / 3},
			 {0.5, FUZZY_MIN_WIDTH, FUZZY_MIN_WIDTH},
			 {0.95, 0.05, 0.05},
	 };

	CHECK(variable.count == 3, "%d sets", variable.count);
	for (int i = 0; i < 3; i++)
		CHECK(fabs(variable.sets[i].centre - expected[i].centre) < 1e-12 &&
				  fabs(variable.sets[i].lower_width - expected[i].lower_width) < 1e-12 &&
				  fabs(variable.sets[i].upper_width - expected[i].upper_width) < 1e-12,
			  "set %d", i);
	CHECK(fuzzy_generate((double[]){1, 0, 1, 0}, 4).count == 2, "two values");
	CHECK(fuzzy_generate((double[]){0.1, 0.1, 0.1}, 3).count == 1, "one value");
}

static void
libsvm_row(const Features *point, const Features *means, const Features *scales,
		   struct svm_node *row)
{
	for (int f = 0; f < FEATURE_COUNT; f++)
		row[f] = (struct svm_node){f + 1, (point->of[f] - means->of[f]) / scales->of[f]};
	row[FEATURE_COUNT].index = -1;
}

static void
check_against_libsvm(Kernel kernel, bool first_is_efficient)
{
	Random				 random = random_from_seed(2);
	Features			 points[2 * POINTS]; /* the second half is not trained on */
	Features			 means = {0};
	Features			 scales = {0};
	bool				 efficient[POINTS];
	double				 labels[POINTS];
	struct svm_node		 rows[2 * POINTS][FEATURE_COUNT + 1];
	struct svm_node		*row_starts[POINTS];
	struct svm_problem	 problem = {POINTS, labels, row_starts};
	struct svm_parameter parameters = {.svm_type = C_SVC,
									   .kernel_type = kernel == KERNEL_LINEAR ? LINEAR : RBF,
									   .gamma = 0.3,
									   .cache_size = 16,
									   .eps = 0.001,
									   .C = 2,
									   .shrinking = 1};
	struct svm_model	*reference;
	Classifier			 classifier;

	for (int f = 0; f < FEATURE_COUNT; f++)
	{
		for (int i = 0; i < 2 * POINTS; i++)
			points[i].of[f] = (f + 1) * (random_normal(&random) + (i % 2) * 0.3 * f);
		for (int i = 0; i < POINTS; i++)
			means.of[f] += points[i].of[f];
		means.of[f] /= POINTS;
		for (int i = 0; i < POINTS; i++)
			scales.of[f] += pow(points[i].of[f] - means.of[f], 2);
		scales.of[f] = sqrt(scales.of[f] / POINTS);
	}
	for (int i = 0; i < 2 * POINTS; i++)
		libsvm_row(&points[i], &means, &scales, rows[i]);
	for (int i = 0; i < POINTS; i++)
	{
		efficient[i] = (i % 2 == 0) == first_is_efficient;
		labels[i] = efficient[i] ? 1 : -1;
		row_starts[i] = rows[i];
	}

	classifier = classifier_train(points, efficient, POINTS, kernel, 2, 0.3);
	reference = svm_train(&problem, &parameters);
	for (int i = 0; i < 2 * POINTS; i++)
	{
		double expected;
		double label = svm_predict_values(reference, rows[i], &expected);
		double decision = classifier_decision(&classifier, &points[i]);

		CHECK(fabs(decision - expected) < 1e-9 && (decision > 0) == (label > 0),
			  "point %d: %g, not %g", i, decision, expected);
	}
	svm_free_and_destroy_model(&reference);
}

static void
decisions_match_libsvm(void)
{
	check_against_libsvm(KERNEL_LINEAR, true);
	check_against_libsvm(KERNEL_LINEAR, false);
	check_against_libsvm(KERNEL_GAUSSIAN, true);
	check_against_libsvm(KERNEL_GAUSSIAN, false);
}

/* Two rules: 3 idle rows that did badly, and 7 busy rows that did well. */
static AllocationModel
learn_from_load(bool monotone)
{
	double			constant[10] = {0};
	double			rising[10] = {0, 0, 0, 1, 1, 1, 1, 1, 1, 1};
	double		   *columns[] = {constant, constant, rising, constant, rising};
	AllocationModel model = {.shape = FUZZY_TRIANGULAR};

	for (int v = 0; v < VARIABLE_COUNT; v++)
		model.variables[v] = fuzzy_generate(columns[v], 10);
	training_learn_rules(&model, columns, 10, monotone);
	return model;
}

static void
rules_average_their_votes(void)
{
	double			poor = FUZZY_MIN_WIDTH / 3; /* the centroid of half a triangle */
	double			good = 1 - poor;
	double			mean = (3 * poor + 7 * good) / 10;
	double			idle = (3 * poor + mean) / 4;
	double			busy = (7 * good + mean) / 8;
	AllocationModel unordered = learn_from_load(false);
	AllocationModel ordered = learn_from_load(true);

	CHECK(unordered.rule_count == 2 && unordered.rules[0].votes == 3 &&
			  unordered.rules[1].votes == 7,
		  "votes");
	CHECK(fabs(unordered.rules[0].efficiency - idle) < 1e-4, "%g", unordered.rules[0].efficiency);
	CHECK(fabs(unordered.rules[1].efficiency - busy) < 1e-4, "%g", unordered.rules[1].efficiency);
	for (int i = 0; i < 2; i++)
		CHECK(fabs(ordered.rules[i].efficiency - (4 * idle + 8 * busy) / 12) < 1e-4, "%g",
			  ordered.rules[i].efficiency);
}

int
main(void)
{
	RUN(footprints_match_integration);
	RUN(sets_follow_clusters);
	RUN(decisions_match_libsvm);
	RUN(rules_average_their_votes);
	return 0;
}
