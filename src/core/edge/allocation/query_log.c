/* Checking, ordering and replaying a log of queries. */
#include "core/edge/allocation/query_log.h"

#include "core/edge/allocation/ranges.h"
#include "core/merge_sort.h"

#define ORDER_BY(a, b)                                                                             \
	if ((a) != (b))                                                                                \
	return (a) < (b) ? -1 : 1

static int
compare_nodes(const void *first, const void *second)
{
	const LoggedNode *a = first;
	const LoggedNode *b = second;

	ORDER_BY(b->speed, a->speed);
	ORDER_BY(b->relevance, a->relevance);
	return a->position - b->position;
}

void
query_log_set_nodes(LoggedQuery *logged, const double *relevances, const double *speeds, int count)
{
	if (!isfinite(logged->arrival))
		host_fail(FAIL_PARAMETER, "arrival must be finite, not %.15g", logged->arrival);
	require_valid_query(logged->query);
	require_not_negative("work", logged->work);
	if (count < 1 || count > LOG_MAX_NODES)
		host_fail(FAIL_PARAMETER, "relevances must have between 1 and %d elements, not %d",
				  LOG_MAX_NODES, count);
	logged->node_count = count;
	logged->nodes = HOST_ARRAY(LoggedNode, count);
	for (int i = 0; i < count; i++)
	{
		require_valid_node(&(EdgeNode){.relevance = relevances[i], .speed = speeds[i]});
		logged->nodes[i] = (LoggedNode){relevances[i], speeds[i], i};
	}
	merge_sort(logged->nodes, (size_t) count, sizeof(LoggedNode), compare_nodes);
}

/* Every field counts, so that the order in which the queries were given does not. */
static int
compare_queries(const void *first, const void *second)
{
	const LoggedQuery *a = first;
	const LoggedQuery *b = second;
	int				   order = 0;

	ORDER_BY(a->run, b->run);
	ORDER_BY(a->arrival, b->arrival);
	ORDER_BY(a->query.deadline, b->query.deadline);
	ORDER_BY(a->query.complexity, b->query.complexity);
	ORDER_BY(a->work, b->work);
	ORDER_BY(a->node_count, b->node_count);
	for (int i = 0; i < a->node_count && order == 0; i++)
		order = compare_nodes(&a->nodes[i], &b->nodes[i]);
	return order;
}

void
query_log_sort(LoggedQuery *log, int count)
{
	merge_sort(log, (size_t) count, sizeof(LoggedQuery), compare_queries);
	for (int i = 1; i < count; i++)
		if (log[i].run == log[i - 1].run && log[i].node_count != log[i - 1].node_count)
			host_fail(FAIL_PARAMETER,
					  "all queries of run %lld must have the same number of nodes, not %d and %d",
					  (long long) log[i].run, log[i - 1].node_count, log[i].node_count);
}

typedef struct Queue
{
	double *finishes; /* when each of its queries is done, as a ring */
	int		oldest;
	int		waiting;
} Queue;

typedef struct Replay
{
	QueueRules rules;
	Queue	  *queues;
	EdgeNode  *contenders; /* for the query at hand */
	Queue	 **contender_queues;
} Replay;

static void
drain(Queue *queue, int length, double now)
{
	for (; queue->waiting > 0 && queue->finishes[queue->oldest] <= now; queue->waiting--)
		queue->oldest = queue->oldest + 1 < length ? queue->oldest + 1 : 0;
}

/* List the nodes that no faster one matches in both relevance and load, and return how many. */
static int
list_contenders(const Replay *replay, const LoggedQuery *logged)
{
	EdgeNode *contenders = replay->contenders;
	int		  count = 0;

	for (const LoggedNode *node = logged->nodes; node < logged->nodes + logged->node_count; node++)
	{
		Queue *queue = &replay->queues[node->position];
		bool   matched = false;
		double load;

		drain(queue, replay->rules.queue_length, logged->arrival);
		load = (double) queue->waiting / replay->rules.queue_length;
		for (int i = 0; i < count; i++)
			matched |= (contenders[i].relevance >= node->relevance) & (contenders[i].load <= load);
		contenders[count] = (EdgeNode){node->relevance, load, node->speed, NULL};
		replay->contender_queues[count] = queue;
		count += !matched;
	}
	return count;
}

/* Returns whether the query succeeds. */
static bool
allocate(const Replay *replay, const LoggedQuery *logged, const AllocationModel *model)
{
	int length = replay->rules.queue_length;
	int best =
		allocation_best(model, logged->query, replay->contenders, list_contenders(replay, logged));
	const EdgeNode *node = &replay->contenders[best];
	Queue		   *queue = replay->contender_queues[best];
	double			finish = logged->arrival;

	/* A node with no speed turns it away too, or its queue would never move again. */
	if (queue->waiting == length || node->speed == 0)
		return false;
	if (queue->waiting > 0)
		finish = queue->finishes[(queue->oldest + queue->waiting - 1) % length];
	finish += logged->work / node->speed;
	queue->finishes[(queue->oldest + queue->waiting++) % length] = finish;
	return finish - logged->arrival <= logged->query.deadline &&
		   node->relevance > replay->rules.min_relevance;
}

int
query_log_failures(const LoggedQuery *log, int count, QueueRules rules,
				   const AllocationModel *model)
{
	int		most_nodes = 0;
	int		failures = 0;
	double *finishes;
	Replay	replay;

	for (int i = 0; i < count; i++)
		most_nodes = log[i].node_count > most_nodes ? log[i].node_count : most_nodes;
	finishes = HOST_ARRAY(double, most_nodes *rules.queue_length);
	replay = (Replay){rules, HOST_ARRAY(Queue, most_nodes), HOST_ARRAY(EdgeNode, most_nodes),
					  HOST_ARRAY(Queue *, most_nodes)};

	for (int i = 0; i < count; i++)
	{
		if (i == 0 || log[i].run != log[i - 1].run)
			for (int node = 0; node < log[i].node_count; node++)
				replay.queues[node] = (Queue){.finishes = finishes + node * rules.queue_length};
		failures += !allocate(&replay, &log[i], model);
	}
	host_free(finishes);
	host_free(replay.queues);
	host_free(replay.contenders);
	host_free(replay.contender_queues);
	return failures;
}
