/* Stored allocation models. An input lacks the checksum, which no mutation would get past. */
#include "core/edge/allocation/training.h"
#include "core/bytes.h"
#include "fuzz.h"

#define CHECKSUM_BYTES sizeof(uint64_t)
#define OUTCOMES 12
#define NODES 3

static void
add_model(const AllocationModel *model)
{
	size_t	 length;
	uint8_t *bytes = model_encode(model, &length);

	add_seed(bytes, length - CHECKSUM_BYTES);
}

void
fuzz_seeds(void)
{
	Random random = random_from_seed(1);

	add_model(allocation_builtin_model());
	for (int number = 0; number < 8; number++)
	{
		TrainingOptions options = TRAINING_DEFAULTS;
		Outcome			outcomes[OUTCOMES];

		options.kernel = number & 1 ? KERNEL_GAUSSIAN : KERNEL_LINEAR;
		options.shape = number & 2 ? FUZZY_TRIANGULAR : FUZZY_GAUSSIAN;
		for (int i = 0; i < OUTCOMES; i++)
		{
			/* Inputs that never vary get one set each, and so the model is short. */
			double	 varied = number & 4 ? random_uniform(&random) : 0.5;
			EdgeNode node = {varied, random_uniform(&random), 10, NULL};

			outcomes[i] = training_outcome((EdgeQuery){varied, 1}, &node, 1 - node.load);
		}
		add_model(training_run(outcomes, OUTCOMES, &options));
	}
}

static void
allocate_with(const AllocationModel *model, EdgeQuery query)
{
	static const EdgeNode nodes[NODES] = {{0, 1, 0, "a"}, {0.6, 0.3, 20, "b"}, {1, 0, 1e300, NULL}};
	RankedNode			  ranked[NODES];

	CHECK(allocation_rank(model, query, nodes, NODES, ranked, NODES) == NODES, "a node is lost");
	CHECK(allocation_best(model, query, nodes, NODES) == ranked[0].position, "two best nodes");
	for (int i = 0; i < NODES; i++)
	{
		AllocationScore score = allocation_score(model, query, &nodes[ranked[i].position]);

		CHECK(0 <= score.low && score.low <= score.score && score.score <= score.high &&
				  score.high <= 1,
			  "%g, from %g to %g", score.score, score.low, score.high);
		CHECK(i == 0 || ranked[i].score <= ranked[i - 1].score, "the best is not first");
	}
}

void
fuzz_input(const uint8_t *bytes, size_t length)
{
	uint64_t		 checksum = little_endian(model_checksum(bytes, length));
	uint8_t			*sealed = memcpy(host_alloc(length + CHECKSUM_BYTES), bytes, length);
	AllocationModel *model = host_alloc(sizeof(AllocationModel));

	memcpy(sealed + length, &checksum, CHECKSUM_BYTES);
	model_decode(sealed, length + CHECKSUM_BYTES, model);
	stop_catching_failures();

	allocate_with(model, (EdgeQuery){0, 1e-300});
	allocate_with(model, (EdgeQuery){0.7, 2});
	sealed = model_encode(model, &length);
	model_decode(sealed, length, model);
}
