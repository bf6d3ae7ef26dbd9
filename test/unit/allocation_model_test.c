/* The built-in model's choices, and the stored form of models. */
#include <math.h>
#include <string.h>

#include "core/edge/allocation/training.h"
#include "core/random.h"
#include "harness.h"

static double
log_uniform(Random *random, double low, double high)
{
	return low * pow(high / low, random_uniform(random));
}

static EdgeQuery
random_query(Random *random)
{
	double complexity = random_uniform(random);

	return (EdgeQuery){complexity, log_uniform(random, 1e-4, 1e4)};
}

static EdgeNode
random_node(Random *random)
{
	double relevance = random_uniform(random);
	double load = random_uniform(random);

	return (EdgeNode){relevance, load, log_uniform(random, 1e-3, 1e6), NULL};
}

static double
builtin_score(EdgeQuery query, EdgeNode node)
{
	return allocation_score(allocation_builtin_model(), query, &node).score;
}

static void
worse_nodes_score_less(void)
{
	Random random = random_from_seed(1);

	for (int trial = 0; trial < 50000; trial++)
	{
		EdgeQuery query = random_query(&random);
		EdgeNode  node = random_node(&random);
		double	  score = builtin_score(query, node);
		double	  step = log_uniform(&random, 0.001, 1);
		EdgeNode  worse[] = {node, node, node};

		worse[0].relevance *= 1 - step;
		worse[1].load += step * (1 - node.load);
		worse[2].speed *= 1 - step;
		for (int way = 0; way < 3; way++)
			CHECK(builtin_score(query, worse[way]) < score, "trial %d, way %d", trial, way);
	}
}

/* In each pair, the first node answers in a fraction of the second's time. */
static void
much_faster_beats_slightly_idler(void)
{
	for (int decade = -1; decade <= 3; decade++)
	{
		double	 speed = pow(10, decade);
		EdgeNode nodes[] = {{1, 0.3, 10 * speed, NULL}, {1, 0.2, speed, NULL}};

		for (int power = -2; power <= 2; power++)
			CHECK(allocation_best(allocation_builtin_model(), (EdgeQuery){0.5, pow(10, power)},
								  nodes, 2) == 0,
				  "speed %g, deadline 1e%d", speed, power);
	}
}

static void
ranking_sorts_by_score(void)
{
	const AllocationModel *model = allocation_builtin_model();
	Random				   random = random_from_seed(2);
	EdgeNode			   nodes[40];
	RankedNode			   ranked[40];

	for (int trial = 0; trial < 300; trial++)
	{
		EdgeQuery query = random_query(&random);
		int		  count = (int) random_below(&random, 41);
		int		  wanted = (int) random_below(&random, 41);
		double	  scores[40];
		int		  kept;

		for (int i = 0; i < count; i++)
		{
			nodes[i] = i % 5 == 4 ? nodes[i - 2] : random_node(&random);
			scores[i] = builtin_score(query, nodes[i]);
		}
		kept = allocation_rank(model, query, nodes, count, ranked, wanted);
		CHECK(kept == (wanted < count ? wanted : count), "%d of %d", kept, count);
		for (int place = 0; place < kept; place++)
		{
			int best = 0;

			for (int i = 0; i < count; i++)
				best = scores[i] > scores[best] ? i : best;
			CHECK(ranked[place].position == best && ranked[place].score == scores[best],
				  "trial %d, place %d", trial, place);
			scores[best] = -1;
		}
	}
	CHECK(allocation_best(model, (EdgeQuery){0, 1}, NULL, 0) == -1, "no nodes");
}

static AllocationModel *
train(Kernel kernel, FuzzyShape shape)
{
	TrainingOptions options = TRAINING_DEFAULTS;
	Random			random = random_from_seed(3);
	Outcome			outcomes[40];

	for (int i = 0; i < 40; i++)
	{
		EdgeNode node = random_node(&random);

		outcomes[i] = training_outcome(random_query(&random), &node, 1 - node.load);
	}
	options.kernel = kernel;
	options.shape = shape;
	return training_run(outcomes, 40, &options);
}

static void
check_scores(const AllocationModel *model, Random *random)
{
	for (int i = 0; i < 5; i++)
	{
		EdgeNode		node = random_node(random);
		AllocationScore result = allocation_score(model, random_query(random), &node);

		CHECK(0 <= result.low && result.low <= result.score && result.score <= result.high &&
				  result.high <= 1,
			  "%g in [%g, %g]", result.score, result.low, result.high);
	}
}

static bool
decodes(const uint8_t *bytes, size_t length, AllocationModel *model)
{
	if (setjmp(*catch_next_failure()) != 0)
	{
		CHECK(failure_mentions("invalid allocation model"), "%s", failure_message());
		return false;
	}
	model_decode(bytes, length, model);
	stop_catching_failures();
	return true;
}

static void
check_stored_form(const AllocationModel *model)
{
	Random			random = random_from_seed(4);
	AllocationModel decoded = {0};
	size_t			length;
	size_t			length_again;
	const uint8_t  *bytes = model_encode(model, &length);
	const uint8_t  *again;
	uint8_t		   *damaged = host_alloc(length);
	int				accepted = 0;

	CHECK(decodes(bytes, length, &decoded), "%s", failure_message());
	again = model_encode(&decoded, &length_again);
	CHECK(length_again == length && memcmp(bytes, again, length) == 0, "the bytes changed");

	for (size_t position = 0; position < length; position++)
	{
		uint64_t checksum;

		CHECK(!decodes(bytes, position, &decoded), "cut at %zu", position);
		memcpy(damaged, bytes, length);
		damaged[position] ^= 1 + random_below(&random, 255);
		CHECK(!decodes(damaged, length, &decoded), "damaged at %zu", position);

		/* With the checksum put right, whatever passes must be safe to use. */
		checksum = model_checksum(damaged, length - 8);
		for (int i = 0; i < 8; i++)
			damaged[length - 8 + i] = (uint8_t) (checksum >> (8 * i));
		if (decodes(damaged, length, &decoded))
		{
			check_scores(&decoded, &random);
			accepted++;
		}
	}
	CHECK(accepted > 0, "no damaged model was tried");
}

static void
stored_models_are_validated(void)
{
	check_stored_form(train(KERNEL_LINEAR, FUZZY_GAUSSIAN));
	check_stored_form(train(KERNEL_GAUSSIAN, FUZZY_TRIANGULAR));
}

static void
least_load_decides_when_no_rule_fires(void)
{
	AllocationModel *model = train(KERNEL_LINEAR, FUZZY_TRIANGULAR);
	EdgeQuery		 between_sets = {0.5, 1};
	EdgeNode		 nodes[] = {{1, 0.5, 100, NULL}, {0, 0.25, 1, NULL}};
	AllocationScore	 result;

	model->variables[VARIABLE_COMPLEXITY] =
		(FuzzyVariable){3, {{0, 0.05, 0.1}, {0.2, 0.05, 0.1}, {1, 0.05, 0.1}}};
	result = allocation_score(model, between_sets, &nodes[1]);
	CHECK(result.score == 0.75 && result.low == 0 && result.high == 1, "%g", result.score);
	CHECK(allocation_best(model, between_sets, nodes, 2) == 1, "the idler node lost");
}

int
main(void)
{
	RUN(worse_nodes_score_less);
	RUN(much_faster_beats_slightly_idler);
	RUN(ranking_sorts_by_score);
	RUN(stored_models_are_validated);
	RUN(least_load_decides_when_no_rule_fires);
	return 0;
}
