/* How complex a statement is, judged by its likeness to examples whose class is known. */
#ifndef SQM_CORE_ALLOCATION_COMPLEXITY_H
#define SQM_CORE_ALLOCATION_COMPLEXITY_H

#include "core/host.h"

#define COMPLEXITY_MAX_CLASSES 100
#define COMPLEXITY_MAX_EXAMPLES 100000

/* Of the statement, and of each example. */
#define COMPLEXITY_MAX_BYTES 262144

/* Of all the examples, whose tokens can take sixteen times as much memory. */
#define COMPLEXITY_MAX_TOTAL_BYTES 33554432

typedef struct Example
{
	int			complexity_class; /* from 1, the simplest */
	const char *statement;
} Example;

typedef struct ComplexityOptions
{
	double hamacher; /* the Hamacher product's parameter */
	double gamma;	 /* two similarities this close agree */
	double alpha;	 /* the exponent of the mean over a class's examples */
} ComplexityOptions;

typedef struct Complexity
{
	int	   class_count; /* the highest class among the examples */
	double memberships[COMPLEXITY_MAX_CLASSES];
	double complexity;
} Complexity;

extern const Example *complexity_builtin_examples(int *count);

extern Complexity complexity_estimate(const char *statement, const Example *examples, int count,
									  ComplexityOptions options);

#endif
