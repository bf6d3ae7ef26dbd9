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

#define MAX_NODES 48
#define QUEUE_LENGTH 20
#define DIMENSIONS 2
#define MIN_RELEVANCE 0.5

PG_FUNCTION_INFO_V1(bench_queues);
PG_FUNCTION_INFO_V1(bench_query_log);

/* Speeds are spread evenly in their logarithm, but for the first few nodes, which have the top one.
 */
typedef struct Mix
{
	int	   nodes;
	int	   top_nodes;
	double top_speed;
	double fastest; /* of the others */
	double ratio;	/* of that to the slowest */
} Mix;

static const char *const mix_names[] = {"graded", "two tiers", "alike", NULL};
static const Mix		 mixes[] = {{30, 0, 50, 50, 25}, {48, 6, 120, 8, 2}, {16, 0, 30, 30, 1.5}};

typedef struct Queue
{
	double	  finishes[QUEUE_LENGTH]; /* when each of its last queries is done, as a ring */
	int		  newest;
	Dimension data[DIMENSIONS];
} Queue;

typedef struct Cluster
{
	Mix		 mix;
	Random	 world;
	Queue	 queues[MAX_NODES];
	EdgeNode nodes[MAX_NODES]; /* as the current query sees them */
	double	 rate;			   /* of arrivals */

	/* The current query. */
	double	  now;
	EdgeQuery query;
	double	  work;
} Cluster;

/* By a model, by weights of relevance, load and speed, by the least wait, or at random. */
typedef struct Policy
{
	const AllocationModel *model;
	const double		  *weights;
	bool				   least_wait;
	double				   explore; /* the share of choices made at random */
	Random				   random;
} Policy;

enum
{
	ARG_SEED,
	ARG_QUERIES,
	ARG_UTILISATION,
	ARG_MIX,
	ARG_MODEL,
	ARG_WEIGHTS,
	ARG_LEAST_WAIT,
	ARG_EXPLORE,
};

static double
exponential(Random *random)
{
	return -log(1 - random_uniform(random));
}

static Cluster *
build_cluster(FunctionCallInfo fcinfo)
{
	Cluster *cluster = palloc0(sizeof(Cluster));
	Mix mix = mixes[choose_option(text_to_cstring(PG_GETARG_TEXT_PP(ARG_MIX)), "mix", mix_names)];
	Random *world = &cluster->world;
	double	capacity = 0;

	cluster->mix = mix;
	cluster->world = random_from_seed(PG_GETARG_INT64(ARG_SEED));
	for (int n = 0; n < mix.nodes; n++)
	{
		cluster->nodes[n].speed =
			n < mix.top_nodes ? mix.top_speed : mix.fastest / pow(mix.ratio, random_uniform(world));
		capacity += cluster->nodes[n].speed;
		for (int d = 0; d < DIMENSIONS; d++)
		{
			cluster->queues[n].data[d].mean = random_uniform(world);
			cluster->queues[n].data[d].stddev = random_between(world, 0.1, 0.3);
		}
	}
	cluster->rate = PG_GETARG_FLOAT8(ARG_UTILISATION) * capacity;
	return cluster;
}

/* Draw a query with its ranges, and note each node's relevance and load. */
static void
next_query(Cluster *cluster)
{
	Random *world = &cluster->world;

	CHECK_FOR_INTERRUPTS();
	cluster->now += exponential(world) / cluster->rate;
	cluster->query.complexity = (double) random_below(world, 5) / 4;
	cluster->query.deadline = random_between(world, 0.2, 2);
	cluster->work = exponential(world) * (0.25 + 1.5 * cluster->query.complexity);
	for (int d = 0; d < DIMENSIONS; d++)
	{
		double low = random_between(world, 0, 0.8);

		for (int n = 0; n < cluster->mix.nodes; n++)
		{
			cluster->queues[n].data[d].low = low;
			cluster->queues[n].data[d].high = low + 0.2;
		}
	}
	for (int n = 0; n < cluster->mix.nodes; n++)
	{
		int waiting = 0;

		for (int i = 0; i < QUEUE_LENGTH; i++)
			waiting += cluster->queues[n].finishes[i] > cluster->now;
		cluster->nodes[n].load = (double) waiting / QUEUE_LENGTH;
		cluster->nodes[n].relevance =
			relevance_estimate(cluster->queues[n].data, DIMENSIONS, 1.28, 1);
	}
}

static double
merit(const Policy *policy, const Cluster *cluster, const EdgeNode *node)
{
	/* No wait comes near a minute, so any relevant node goes before any other. */
	if (policy->least_wait)
		return 60 * (node->relevance > MIN_RELEVANCE) -
			   (QUEUE_LENGTH * node->load + 1) / node->speed;
	return policy->weights[0] * node->relevance - policy->weights[1] * node->load +
		   policy->weights[2] * node->speed / cluster->mix.top_speed;
}

static int
choose(Policy *policy, const Cluster *cluster)
{
	int	   count = cluster->mix.nodes;
	int	   start = (int) random_below(&policy->random, count); /* ties favour no node */
	int	   best = start;
	double most = -INFINITY;

	if (random_uniform(&policy->random) < policy->explore)
		return start;
	if (policy->weights == NULL && !policy->least_wait)
		return allocation_best(policy->model, cluster->query, cluster->nodes, count);
	for (int i = 0; i < count; i++)
	{
		int	   n = (start + i) % count;
		double value = merit(policy, cluster, &cluster->nodes[n]);

		if (value > most)
		{
			best = n;
			most = value;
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
	Policy policy = {allocation_builtin_model(), NULL, PG_GETARG_BOOL(ARG_LEAST_WAIT),
					 PG_GETARG_FLOAT8(ARG_EXPLORE), random_from_seed(~PG_GETARG_INT64(ARG_SEED))};
	int	   count;

	if (!PG_ARGISNULL(ARG_MODEL))
	{
		const bytea		*stored = PG_GETARG_BYTEA_PP(ARG_MODEL);
		AllocationModel *model = palloc(sizeof(AllocationModel));

		model_decode((const uint8_t *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), model);
		policy.model = model;
	}
	if (!PG_ARGISNULL(ARG_WEIGHTS))
	{
		policy.weights = float8_elements(PG_GETARG_ARRAYTYPE_P(ARG_WEIGHTS), "weights", &count);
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
	Policy		   policy = policy_arguments(fcinfo);
	Cluster		  *cluster = build_cluster(fcinfo);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < PG_GETARG_INT32(ARG_QUERIES); i++)
	{
		int	  chosen;
		Datum row[6];

		next_query(cluster);
		chosen = choose(&policy, cluster);

		row[0] = Float8GetDatum(cluster->query.complexity);
		row[1] = Float8GetDatum(cluster->query.deadline);
		row[2] = Float8GetDatum(cluster->nodes[chosen].relevance);
		row[3] = Float8GetDatum(cluster->nodes[chosen].load);
		row[4] = Float8GetDatum(cluster->nodes[chosen].speed);
		row[5] = Float8GetDatum(enqueue(&cluster->queues[chosen], &cluster->nodes[chosen],
										cluster->now, cluster->work));
		tuplestore_putvalues(result->setResult, result->setDesc, row, (bool[6]){false});
	}
	return (Datum) 0;
}

/* The same queries, as sqm_allocation_tune takes them. */
Datum
bench_query_log(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Cluster		  *cluster = build_cluster(fcinfo);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < PG_GETARG_INT32(ARG_QUERIES); i++)
	{
		double relevances[MAX_NODES];
		double speeds[MAX_NODES];
		Datum  row[6];

		next_query(cluster);
		for (int n = 0; n < cluster->mix.nodes; n++)
		{
			relevances[n] = cluster->nodes[n].relevance;
			speeds[n] = cluster->nodes[n].speed;
		}
		row[0] = Float8GetDatum(cluster->now);
		row[1] = Float8GetDatum(cluster->query.complexity);
		row[2] = Float8GetDatum(cluster->query.deadline);
		row[3] = Float8GetDatum(cluster->work);
		row[4] = PointerGetDatum(float8_array(relevances, cluster->mix.nodes));
		row[5] = PointerGetDatum(float8_array(speeds, cluster->mix.nodes));
		tuplestore_putvalues(result->setResult, result->setDesc, row, (bool[6]){false});
	}
	return (Datum) 0;
}
