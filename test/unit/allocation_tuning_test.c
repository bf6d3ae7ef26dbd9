/* Tuning, against a closed loop that scores every node and remembers every query. */
#include <string.h>

#include "core/edge/allocation/tuning.h"
#include "core/random.h"
#include "harness.h"

#define NODES 8
#define RUN_LENGTH 400

static const QueueRules rules = {6, 0.6};

/* Runs from "first" on, each with nodes of its own, that are busy 60% of the time. */
static LoggedQuery *
draw_log(int first, int runs)
{
	LoggedQuery *log = HOST_ARRAY(LoggedQuery, runs * RUN_LENGTH);
	LoggedQuery *logged = log;

	for (int run = first; run < first + runs; run++)
	{
		Random random = random_from_seed((uint64_t) run);
		double speeds[NODES];
		double capacity = 0;
		double now = 0;

		for (int i = 0; i < NODES; i++)
		{
			speeds[i] = i == 3 ? 0 : 40 / pow(10, random_uniform(&random));
			capacity += speeds[i];
		}
		for (int i = 0; i < RUN_LENGTH; i++, logged++)
		{
			double relevances[NODES];

			for (int node = 0; node < NODES; node++)
				relevances[node] = (double) random_below(&random, 21) / 20;
			now -= log1p(-random_uniform(&random)) / (0.6 * capacity);
			*logged = (LoggedQuery){.run = run, .arrival = now};
			logged->query.complexity = random_uniform(&random);
			logged->query.deadline = random_between(&random, 0.1, 1);
			logged->work = -log1p(-random_uniform(&random)) * (0.5 + logged->query.complexity);
			query_log_set_nodes(logged, relevances, speeds, NODES);
		}
	}
	return log;
}

/* By the model or, if it is NULL, by relevance and these weights of load and speed. */
typedef struct Policy
{
	const AllocationModel *model;
	double				   load;
	double				   speed;
} Policy;

static int
choose(Policy policy, EdgeQuery query, const EdgeNode *nodes)
{
	int	   best = 0;
	double most = -INFINITY;

	if (policy.model != NULL)
		return allocation_best(policy.model, query, nodes, NODES);
	for (int i = 0; i < NODES; i++)
	{
		double sum =
			nodes[i].relevance - policy.load * nodes[i].load + policy.speed * nodes[i].speed / 40;

		if (nodes[i].speed > 0 && sum > most)
		{
			best = i;
			most = sum;
		}
	}
	return best;
}

static int
failures_of_run(const LoggedQuery *run, Policy policy)
{
	double finishes[NODES][RUN_LENGTH];
	int	   served[NODES] = {0};
	int	   failures = 0;

	for (const LoggedQuery *logged = run; logged < run + RUN_LENGTH; logged++)
	{
		EdgeNode nodes[NODES];
		int		 best;
		double	 finish;

		for (const LoggedNode *node = logged->nodes; node < logged->nodes + NODES; node++)
		{
			int waiting = 0;

			for (int i = 0; i < served[node->position]; i++)
				waiting += finishes[node->position][i] > logged->arrival;
			nodes[node->position] = (EdgeNode){
				node->relevance, (double) waiting / rules.queue_length, node->speed, NULL};
		}
		best = choose(policy, logged->query, nodes);
		if (nodes[best].load == 1 || nodes[best].speed == 0)
		{
			failures++;
			continue;
		}
		finish = fmax(logged->arrival, served[best] > 0 ? finishes[best][served[best] - 1] : 0) +
				 logged->work / nodes[best].speed;
		finishes[best][served[best]++] = finish;
		failures += finish - logged->arrival > logged->query.deadline ||
					nodes[best].relevance <= rules.min_relevance;
	}
	return failures;
}

static int
failures_of(const LoggedQuery *log, int runs, Policy policy)
{
	int failures = 0;

	for (int run = 0; run < runs; run++)
		failures += failures_of_run(log + run * RUN_LENGTH, policy);
	return failures;
}

static AllocationModel *
tune(LoggedQuery *log, int count, int rounds, uint64_t seed)
{
	return tuning_run(log, count, &(TuningOptions){rules, rounds, seed});
}

static void
a_replay_counts_what_the_loop_does(void)
{
	LoggedQuery			  *log = draw_log(1, 3);
	const AllocationModel *models[] = {allocation_builtin_model(), tune(log, RUN_LENGTH, 1, 1),
									   tune(log, RUN_LENGTH, 2, 2)};

	for (int i = 0; i < 3; i++)
	{
		int replayed = query_log_failures(log, 3 * RUN_LENGTH, rules, models[i]);
		int looped = failures_of(log, 3, (Policy){.model = models[i]});

		CHECK(replayed == looped && looped > 0, "%d failures, not %d", replayed, looped);
	}
}

/* The sum may even pick its weights on the runs that judge it. */
static void
tuning_beats_every_weighted_sum_on_other_runs(void)
{
	LoggedQuery *unseen = draw_log(100, 6);
	int			 tuned =
		failures_of(unseen, 6, (Policy){.model = tune(draw_log(1, 4), 4 * RUN_LENGTH, 8, 0)});
	int barely = failures_of(unseen, 6, (Policy){.model = tune(draw_log(1, 1), 10, 1, 0)});

	CHECK(tuned < barely, "%d failures, and %d with next to no tuning", tuned, barely);
	for (int load = -2; load <= 2; load++)
		for (int speed = -3; speed <= 1; speed++)
		{
			int summed = failures_of(unseen, 6, (Policy){NULL, ldexp(1, load), ldexp(1, speed)});

			CHECK(tuned < summed, "%d failures, and %d by a sum", tuned, summed);
		}
}

static void
every_tuned_model_is_valid_and_monotone(void)
{
	static const double limits[] = {0, 0.3, TUNING_MAX_MIN_RELEVANCE};
	Random				random = random_from_seed(7);

	for (int seed = 0; seed < 12; seed++)
	{
		TuningOptions	options = {{1 + seed, limits[seed % 3]}, 1 + seed, (uint64_t) seed};
		size_t			length;
		uint8_t		   *stored = model_encode(tuning_run(draw_log(seed, 1), 60, &options), &length);
		AllocationModel model;

		model_decode(stored, length, &model);
		for (int i = 0; i < 1000; i++)
		{
			EdgeQuery		query = {random_uniform(&random), random_between(&random, 0.01, 3)};
			EdgeNode		node = {random_uniform(&random), random_uniform(&random),
									50 * random_uniform(&random), NULL};
			EdgeNode		worse = node;
			double			share = 1 - pow(random_uniform(&random), 3);
			AllocationScore score = allocation_score(&model, query, &node);

			worse.relevance *= i % 3 == 0 ? share : 1;
			worse.load = i % 3 == 1 ? 1 - (1 - node.load) * share : node.load;
			worse.speed *= i % 3 == 2 ? share : 1;
			CHECK(allocation_score(&model, query, &worse).score <= score.score + 1e-12,
				  "a worse node gains, with seed %d", seed);
			CHECK(score.low > 0, "no rule fires, with seed %d", seed);
		}
	}
}

static void
the_order_of_the_log_does_not_matter(void)
{
	uint8_t *stored[2];
	size_t	 lengths[2];

	for (int reversed = 0; reversed < 2; reversed++)
	{
		LoggedQuery *drawn = draw_log(1, 1);
		LoggedQuery	 log[RUN_LENGTH];

		/* Many arrive together, and differ only in their nodes. */
		for (int i = 0; i < RUN_LENGTH; i++)
			log[reversed ? RUN_LENGTH - 1 - i : i] = (LoggedQuery){
				i % 2, floor(2 * drawn[i].arrival), {0.5, 0.3}, 1, NODES, drawn[i].nodes};
		stored[reversed] = model_encode(tune(log, RUN_LENGTH, 2, 0), &lengths[reversed]);
	}
	CHECK(lengths[0] == lengths[1] && memcmp(stored[0], stored[1], lengths[0]) == 0, "they differ");
}

int
main(void)
{
	RUN(a_replay_counts_what_the_loop_does);
	RUN(tuning_beats_every_weighted_sum_on_other_runs);
	RUN(every_tuned_model_is_valid_and_monotone);
	RUN(the_order_of_the_log_does_not_matter);
	return 0;
}
