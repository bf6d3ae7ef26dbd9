/*
 * A log of queries, and what a model would have made of it. Each node serves its queue in order,
 * so every choice changes the loads that later choices see.
 */
#ifndef SQM_CORE_ALLOCATION_QUERY_LOG_H
#define SQM_CORE_ALLOCATION_QUERY_LOG_H

#include "core/edge/allocation/allocation.h"

#define LOG_MAX_NODES 1000
#define LOG_MAX_QUEUE_LENGTH 1000

/* A node as one query saw it. */
typedef struct LoggedNode
{
	double relevance;
	double speed;
	int	   position; /* among the nodes of its run */
} LoggedNode;

typedef struct LoggedQuery
{
	int64_t		run;	 /* each starts with empty queues */
	double		arrival; /* seconds */
	EdgeQuery	query;
	double		work; /* it takes a node this over its speed */
	int			node_count;
	LoggedNode *nodes; /* fastest first */
} LoggedQuery;

/* A query fails if it is late, finds the queue full, or has no more than this relevance. */
typedef struct QueueRules
{
	int	   queue_length;
	double min_relevance;
} QueueRules;

/* Give a query its nodes. Fails unless every number of either is in its range. */
extern void query_log_set_nodes(LoggedQuery *logged, const double *relevances, const double *speeds,
								int count);

/* Put the queries in order of run and arrival. Fails if the nodes of a run vary in number. */
extern void query_log_sort(LoggedQuery *log, int count);

/*
 * How many queries of a sorted log fail, if the model allocates them. It must never prefer a node
 * that is no better than another in relevance, load or speed, since those are not even scored.
 */
extern int query_log_failures(const LoggedQuery *log, int count, QueueRules rules,
							  const AllocationModel *model);

#endif
