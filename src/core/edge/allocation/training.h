/* Learning an allocation model from observed outcomes. */
#ifndef SQM_CORE_ALLOCATION_TRAINING_H
#define SQM_CORE_ALLOCATION_TRAINING_H

#include "core/edge/allocation/model.h"

typedef struct Outcome
{
	Features features;
	double	 efficiency;
} Outcome;

typedef struct TrainingOptions
{
	Kernel	   kernel;
	double	   cost;  /* of a point inside the classifier's margin */
	double	   gamma; /* of a Gaussian kernel */
	FuzzyShape shape;
	bool	   monotone; /* no rule may favour more load, less relevance or a lower opinion */
	uint64_t   seed;	 /* picks the rows that the classifier sees, when there are too many */
} TrainingOptions;

#define TRAINING_DEFAULTS                                                                          \
	((TrainingOptions){KERNEL_LINEAR, 1, 1.0 / FEATURE_COUNT, FUZZY_GAUSSIAN, true, 0})

/* Fails unless every number is in its range. */
extern Outcome training_outcome(EdgeQuery query, const EdgeNode *node, double efficiency);

extern void training_check_options(const TrainingOptions *options);

/* Sorts the outcomes, so that the model does not depend on their order. */
extern AllocationModel *training_run(Outcome *outcomes, int count, const TrainingOptions *options);

/* Fill in the rules of a model that has its sets, from one column of values for each variable. */
extern void training_learn_rules(AllocationModel *model, double *const *columns, int count,
								 bool monotone);

#endif
