/* The support vector machine: LIBSVM trains it, and the decision function is evaluated here. */
#include "core/edge/allocation/classifier.h"

#include <libsvm/svm.h>

#include "core/edge/allocation/ranges.h"

/* Holds the whole kernel matrix of CLASSIFIER_MAX_POINTS. */
#define KERNEL_CACHE_MB 16

/* In standard deviations of the decision value. Wide, so that opinions seldom saturate. */
#define SIGMOID_WIDTH 3

/* Deadlines and speeds span many powers of ten, and what matters is their product. */
static double
magnitude(double value)
{
	return log(clamp_between(value, 1e-12, 1e12));
}

Features
classifier_features(EdgeQuery query, const EdgeNode *node)
{
	return (Features){{
		[FEATURE_COMPLEXITY] = query.complexity,
		[FEATURE_LOG_DEADLINE] = magnitude(query.deadline),
		[FEATURE_RELEVANCE] = node->relevance,
		[FEATURE_LOAD] = node->load,
		[FEATURE_LOG_SPEED] = magnitude(node->speed),
	}};
}

static inline Features
standardise(const Classifier *classifier, const Features *point)
{
	Features standard;

	for (int f = 0; f < FEATURE_COUNT; f++)
		standard.of[f] = (point->of[f] - classifier->means.of[f]) / classifier->scales.of[f];
	return standard;
}

double
classifier_decision(const Classifier *classifier, const Features *point)
{
	Features standard = standardise(classifier, point);
	double	 decision = classifier->bias;

	if (classifier->kernel == KERNEL_LINEAR)
	{
		for (int f = 0; f < FEATURE_COUNT; f++)
			decision += classifier->weights.of[f] * standard.of[f];
		return decision;
	}
	for (int i = 0; i < classifier->vector_count; i++)
	{
		const SupportVector *vector = &classifier->vectors[i];
		double				 squares = 0;

		for (int f = 0; f < FEATURE_COUNT; f++)
		{
			double difference = standard.of[f] - vector->point.of[f];

			squares += difference * difference;
		}
		decision += vector->coefficient * exp(-classifier->gamma * squares);
	}
	return decision;
}

/* This sigmoid flattens slowly, so nodes far from the training data are still told apart. */
double
classifier_opinion(const Classifier *classifier, const Features *point)
{
	double decision = classifier_decision(classifier, point) / classifier->decision_scale;

	return 0.5 + 0.5 * decision / (1 + fabs(decision));
}

/* The standard deviation of the values, or 1 if they do not vary. */
static double
spread(const double *values, int count, double *mean)
{
	double sum = 0;
	double squares = 0;
	double deviation;

	for (int i = 0; i < count; i++)
		sum += values[i];
	*mean = sum / count;
	for (int i = 0; i < count; i++)
		squares += (values[i] - *mean) * (values[i] - *mean);
	deviation = sqrt(squares / count);
	return deviation < CLASSIFIER_MIN_SCALE ? 1 : deviation;
}

static void
print_nothing(const char *text)
{
}

static struct svm_problem
pose_problem(const Classifier *classifier, const Features *points, const bool *efficient, int count)
{
	struct svm_problem problem = {count, HOST_ARRAY(double, count),
								  HOST_ARRAY(struct svm_node *, count)};
	struct svm_node	  *next = HOST_ARRAY(struct svm_node, (FEATURE_COUNT + 1) * count);

	for (int i = 0; i < count; i++)
	{
		Features standard = standardise(classifier, &points[i]);

		problem.y[i] = efficient[i] ? 1 : -1;
		problem.x[i] = next;
		for (int f = 0; f < FEATURE_COUNT; f++)
			*next++ = (struct svm_node){f + 1, standard.of[f]};
		*next++ = (struct svm_node){-1, 0};
	}
	return problem;
}

/* Nothing here may fail or cancel, as that would leak LIBSVM's memory. */
static void
solve(Classifier *classifier, const struct svm_problem *problem,
	  const struct svm_parameter *parameters)
{
	struct svm_model *solution;
	double			  sign;

	svm_set_print_string_function(print_nothing);
	solution = svm_train(problem, parameters);

	/* LIBSVM's decision values are positive for whichever label it lists first. */
	sign = solution->label[0];
	classifier->bias = -sign * solution->rho[0];
	for (int i = 0; i < solution->l; i++)
	{
		SupportVector vector = {.coefficient = sign * solution->sv_coef[0][i]};

		for (int f = 0; f < FEATURE_COUNT; f++)
			vector.point.of[f] = solution->SV[i][f].value;
		if (classifier->kernel == KERNEL_GAUSSIAN)
			classifier->vectors[classifier->vector_count++] = vector;
		else
			for (int f = 0; f < FEATURE_COUNT; f++)
				classifier->weights.of[f] += vector.coefficient * vector.point.of[f];
	}
	svm_free_and_destroy_model(&solution);
}

Classifier
classifier_train(const Features *points, const bool *efficient, int count, Kernel kernel,
				 double cost, double gamma)
{
	Classifier			 classifier = {.kernel = kernel};
	double				 values[CLASSIFIER_MAX_POINTS];
	int					 labels[] = {1, -1};
	double				 sizes[] = {0, 0};
	double				 label_weights[2];
	double				 mean_decision;
	struct svm_problem	 problem;
	struct svm_parameter parameters = {
		.svm_type = C_SVC,
		.kernel_type = kernel == KERNEL_LINEAR ? LINEAR : RBF,
		.gamma = gamma,
		.cache_size = KERNEL_CACHE_MB,
		.eps = 0.001,
		.C = cost,
		.nr_weight = 2,
		.weight_label = labels,
		.weight = label_weights,
		.shrinking = 1,
	};

	for (int f = 0; f < FEATURE_COUNT; f++)
	{
		for (int i = 0; i < count; i++)
			values[i] = points[i].of[f];
		classifier.scales.of[f] = spread(values, count, &classifier.means.of[f]);
	}

	/* Give the labels equal weight, or the best answer to a rare one is to ignore it. */
	for (int i = 0; i < count; i++)
		sizes[efficient[i] ? 0 : 1]++;
	for (int label = 0; label < 2; label++)
		label_weights[label] = fmin(sizes[0], sizes[1]) / sizes[label];

	if (kernel == KERNEL_GAUSSIAN)
	{
		classifier.gamma = gamma;
		classifier.vectors = HOST_ARRAY(SupportVector, count);
	}
	problem = pose_problem(&classifier, points, efficient, count);
	host_check_cancel();
	solve(&classifier, &problem, &parameters);
	host_check_cancel();
	host_free(problem.x[0]);
	host_free(problem.x);
	host_free(problem.y);

	for (int i = 0; i < count; i++)
		values[i] = classifier_decision(&classifier, &points[i]);
	classifier.decision_scale = SIGMOID_WIDTH * spread(values, count, &mean_decision);
	return classifier;
}
