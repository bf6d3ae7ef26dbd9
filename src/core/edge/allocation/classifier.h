/* A support vector machine that tells efficient allocations from the rest. */
#ifndef SQM_CORE_ALLOCATION_CLASSIFIER_H
#define SQM_CORE_ALLOCATION_CLASSIFIER_H

#include "core/edge/allocation/allocation.h"

/* LIBSVM cannot be cancelled and does not survive a failed allocation. These bound its work. */
#define CLASSIFIER_MAX_POINTS 2000
#define CLASSIFIER_MIN_COST 0.001
#define CLASSIFIER_MAX_COST 10
#define CLASSIFIER_MIN_GAMMA 0.001
#define CLASSIFIER_MAX_GAMMA 100

/* A spread below this is rounding, and is not scaled up. */
#define CLASSIFIER_MIN_SCALE 1e-6

typedef enum Feature
{
	FEATURE_COMPLEXITY,
	FEATURE_LOG_DEADLINE,
	FEATURE_RELEVANCE,
	FEATURE_LOAD,
	FEATURE_LOG_SPEED,
	FEATURE_COUNT
} Feature;

typedef struct Features
{
	double of[FEATURE_COUNT];
} Features;

typedef enum Kernel
{
	KERNEL_LINEAR,
	KERNEL_GAUSSIAN,
} Kernel;

typedef struct SupportVector
{
	double	 coefficient;
	Features point; /* standardised */
} SupportVector;

typedef struct Classifier
{
	Kernel	 kernel;
	Features means;
	Features scales;
	double	 bias;
	double	 decision_scale; /* the decision value that gives an opinion of 0.75 */

	/* A linear kernel's support vectors sum to these. */
	Features weights;

	/* Only a Gaussian kernel has these. */
	double		   gamma;
	int			   vector_count;
	SupportVector *vectors;
} Classifier;

extern Features classifier_features(EdgeQuery query, const EdgeNode *node);

/* Both labels must occur among the points, of which there are CLASSIFIER_MAX_POINTS at most. */
extern Classifier classifier_train(const Features *points, const bool *efficient, int count,
								   Kernel kernel, double cost, double gamma);

/* The decision value: positive on the efficient side. */
extern double classifier_decision(const Classifier *classifier, const Features *point);

/* The decision value, mapped into [0, 1]. */
extern double classifier_opinion(const Classifier *classifier, const Features *point);

#endif
