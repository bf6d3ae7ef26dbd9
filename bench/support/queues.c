/*
 * A closed loop of queues, for bench/allocation. Each node serves its queries in
 * order, so every choice changes the loads that later choices see.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "core/edge/allocation/model.h"
#include "core/edge/allocation/relevance.h"
#include "core/random.h"

#define NODES 30
#define QUEUE_LENGTH 20
#define DIMENSIONS 2
#define TOP_SPEED 50.0
#define SPEED_RATIO 25.0 /* of the fastest that a node can be to the slowest */

PG_FUNCTION_INFO_V1(bench_queues);

typedef struct Queue
{
	double	  finishes[QUEUE_LENGTH]; /* when each of its last queries is done, as a ring */
	int		  newest;
	Dimension data[DIMENSIONS];
} Queue;

typedef struct Cluster
{
	Queue	 queues[NODES];
	EdgeNode nodes[NODES]; /* as the current query sees them */
	double	 capacity;
} Cluster;

/* By a model, by weights of relevance, load and speed, or at random. */
typedef struct Policy
{
	const AllocationModel *model;
	const double		  *weights;
	double				   explore; /* the share of choices made at random */
	Random				   random;
} Policy;

static double
exponential(Random *random)
{
	return -log(1 - random_uniform(random));
}

static void
build_cluster(Cluster *cluster, Random *world)
{
	for (int n = 0; n < NODES; n++)
	{
		cluster->nodes[n].speed = TOP_SPEED / pow(SPEED_RATIO, random_uniform(world));
		cluster->capacity += cluster->nodes[n].speed;
		for (int d = 0; d < DIMENSIONS; d++)
		{
			cluster->queues[n].data[d].mean = random_uniform(world);
			cluster->queues[n].data[d].stddev = random_between(world, 0.1, 0.3);
		}
	}
}

/* Draw a query's ranges, and note each node's relevance and load. */
static void
survey_nodes(Cluster *cluster, double now, Random *world)
{
	for (int d = 0; d < DIMENSIONS; d++)
	{
		double low = random_between(world, 0, 0.8);

		for (int n = 0; n < NODES; n++)
		{
			cluster->queues[n].data[d].low = low;
			cluster->queues[n].data[d].high = low + 0.2;
		}
	}
	for (int n = 0; n < NODES; n++)
	{
		int waiting = 0;

		for (int i = 0; i < QUEUE_LENGTH; i++)
			waiting += cluster->queues[n].finishes[i] > now;
		cluster->nodes[n].load = (double) waiting / QUEUE_LENGTH;
		cluster->nodes[n].relevance =
			relevance_estimate(cluster->queues[n].data, DIMENSIONS, 1.28, 1);
	}
}

static int
choose(Policy *policy, EdgeQuery query, const EdgeNode *nodes)
{
	int	   start = (int) random_below(&policy->random, NODES); /* ties favour no node */
	int	   best = start;
	double best_sum = -INFINITY;

	if (random_uniform(&policy->random) < policy->explore)
		return start;
	if (policy->weights == NULL)
		return allocation_best(policy->model, query, nodes, NODES);
	for (int i = 0; i < NODES; i++)
	{
		int	   n = (start + i) % NODES;
		double sum = policy->weights[0] * nodes[n].relevance - policy->weights[1] * nodes[n].load +
					 policy->weights[2] * nodes[n].speed / TOP_SPEED;

		if (sum > best_sum)
		{
			best = n;
			best_sum = sum;
		}
	}
	return best;
}

/* Returns the response time. A full queue turns the query away. */
static double
enqueue(Queue *queue, const EdgeNode *node, double now, double work)
{
	double finish = fmax(now, queue->finishes[queue->newest]) + work / node->speed;

	if (node->load == 1)
		return INFINITY;
	queue->newest = (queue->newest + 1) % QUEUE_LENGTH;
	queue->finishes[queue->newest] = finish;
	return finish - now;
}

static Policy
policy_arguments(FunctionCallInfo fcinfo)
{
	Policy policy = {allocation_builtin_model(), NULL, PG_GETARG_FLOAT8(5),
					 random_from_seed(~PG_GETARG_INT64(0))};
	int	   count;

	if (!PG_ARGISNULL(3))
	{
		const bytea		*stored = PG_GETARG_BYTEA_PP(3);
		AllocationModel *model = palloc(sizeof(AllocationModel));

		model_decode((const uint8_t *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), model);
		policy.model = model;
	}
	if (!PG_ARGISNULL(4))
	{
		policy.weights = float8_elements(PG_GETARG_ARRAYTYPE_P(4), "weights", &count);
		if (count != 3)
			elog(ERROR, "weights must have 3 elements, not %d", count);
	}
	return policy;
}

/* A seed gives the same nodes and queries under every policy. */
Datum
bench_queues(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Random		   world = random_from_seed(PG_GETARG_INT64(0));
	int			   queries = PG_GETARG_INT32(1);
	double		   utilisation = PG_GETARG_FLOAT8(2);
	Policy		   policy = policy_arguments(fcinfo);
	Cluster		   cluster = {0};
	double		   now = 0;

	InitMaterializedSRF(fcinfo, 0);
	build_cluster(&cluster, &world);
	for (int i = 0; i < queries; i++)
	{
		EdgeQuery query;
		double	  work;
		int		  chosen;
		Datum	  row[6];

		CHECK_FOR_INTERRUPTS();
		now += exponential(&world) / (utilisation * cluster.capacity);
		query.complexity = (double) random_below(&world, 5) / 4;
		query.deadline = random_between(&world, 0.2, 2);
		work = exponential(&world) * (0.25 + 1.5 * query.complexity);
		survey_nodes(&cluster, now, &world);
		chosen = choose(&policy, query, cluster.nodes);

		row[0] = Float8GetDatum(query.complexity);
		row[1] = Float8GetDatum(query.deadline);
		row[2] = Float8GetDatum(cluster.nodes[chosen].relevance);
		row[3] = Float8GetDatum(cluster.nodes[chosen].load);
		row[4] = Float8GetDatum(cluster.nodes[chosen].speed);
		row[5] =
			Float8GetDatum(enqueue(&cluster.queues[chosen], &cluster.nodes[chosen], now, work));
		tuplestore_putvalues(result->setResult, result->setDesc, row, (bool[6]){false});
	}
	return (Datum) 0;
}
