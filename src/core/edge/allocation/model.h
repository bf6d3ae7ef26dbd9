/* What an allocation model holds, and its stored form (docs/formats/allocation-model.md). */
#ifndef SQM_CORE_ALLOCATION_MODEL_H
#define SQM_CORE_ALLOCATION_MODEL_H

#include "core/edge/allocation/classifier.h"
#include "core/edge/allocation/fuzzy.h"

#define MODEL_MIN_ROWS 10
#define MODEL_MAX_ROWS 1000000

/* The inputs of the rules, then their output. */
typedef enum ModelVariable
{
	VARIABLE_COMPLEXITY,
	VARIABLE_RELEVANCE,
	VARIABLE_LOAD,
	VARIABLE_OPINION, /* the classifier's */
	VARIABLE_EFFICIENCY,
	VARIABLE_COUNT
} ModelVariable;

#define INPUT_COUNT VARIABLE_EFFICIENCY
#define MODEL_MAX_RULES (FUZZY_MAX_SETS * FUZZY_MAX_SETS * FUZZY_MAX_SETS * FUZZY_MAX_SETS)

/* A rule's centroid is efficiency ± spread, within [0, 1]. */
typedef struct FuzzyRule
{
	int	   votes;
	double efficiency;
	double spread;
} FuzzyRule;

struct AllocationModel
{
	Classifier	  classifier;
	FuzzyShape	  shape;
	FuzzyVariable variables[VARIABLE_COUNT];

	/* One rule for each combination of input sets. The last input varies fastest. */
	int		  rule_count;
	FuzzyRule rules[MODEL_MAX_RULES];

	/* Derived from the rules by model_prepare(). */
	double		outputs[MODEL_MAX_RULES];
	CentroidEnd left_ends[MODEL_MAX_RULES];
	CentroidEnd right_ends[MODEL_MAX_RULES];
};

/* How far apart two rules are that differ only by one step in this input. */
extern int model_rule_stride(const AllocationModel *model, int input);

/* The set that a rule asks of an input. */
extern int model_rule_set(const AllocationModel *model, int rule, int input);

extern int	  model_count_rules(const AllocationModel *model);
extern Bounds model_rule_centroid(const FuzzyRule *rule);
extern void	  model_prepare(AllocationModel *model);

extern uint8_t *model_encode(const AllocationModel *model, size_t *length);

/* Fails unless the bytes are a valid model. Only a Gaussian kernel allocates memory. */
extern void model_decode(const uint8_t *bytes, size_t length, AllocationModel *model);

/* Of the bytes that come before it in the stored form. */
extern uint64_t model_checksum(const uint8_t *bytes, size_t length);

#endif
