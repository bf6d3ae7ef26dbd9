/*
 * Choosing the node that should run a query, by a model that is built in, trained on outcomes
 * (training.h) or tuned on a log of queries (tuning.h). See docs/allocation.md.
 */
#ifndef SQM_CORE_ALLOCATION_H
#define SQM_CORE_ALLOCATION_H

#include "core/host.h"

typedef struct AllocationModel AllocationModel;

/* Every number must be finite and in its range, or the call fails. */
typedef struct EdgeQuery
{
	double complexity; /* in [0, 1] */
	double deadline;   /* seconds, above 0 */
} EdgeQuery;

typedef struct EdgeNode
{
	double		relevance; /* how well its data suits the query, in [0, 1] */
	double		load;	   /* how full its queue is, in [0, 1] */
	double		speed;	   /* queries a second, 0 or more */
	const char *name;	   /* breaks ties, and may be NULL */
} EdgeNode;

typedef struct RankedNode
{
	int	   position; /* in the array of nodes */
	double score;
} RankedNode;

/* The expected efficiency, and the interval that the model's uncertainty puts around it. */
typedef struct AllocationScore
{
	double score;
	double low;
	double high;
} AllocationScore;

/* Lives as long as the process. */
extern const AllocationModel *allocation_builtin_model(void);

/* The position of the best node, or -1 if there is none. */
extern int allocation_best(const AllocationModel *model, EdgeQuery query, const EdgeNode *nodes,
						   int count);

/*
 * Fill "ranked" with the best "wanted" nodes, best first, and return how many there are.
 * Equal scores go by least load, most relevance, most speed, name and position.
 */
extern int allocation_rank(const AllocationModel *model, EdgeQuery query, const EdgeNode *nodes,
						   int count, RankedNode *ranked, int wanted);

extern AllocationScore allocation_score(const AllocationModel *model, EdgeQuery query,
										const EdgeNode *node);

#endif
