/*
 * Reservoir sampling that skips ahead.
 *
 * The reading at position m must enter with probability keep / m. That is done
 * in two stages: it is a candidate with probability 1 / stride, so the gaps
 * between candidates are geometric and can be drawn at once; and a candidate
 * enters with probability keep * stride / m. Any stride up to m / keep is exact.
 */
#include "core/edge/sampling/reservoir.h"

#include <string.h>

#define FIRST_ROOM 8

/* Drawing a gap takes two logarithms. Below this stride, looking at every reading is cheaper. */
#define LEAST_STRIDE 8

Reservoir *
reservoir_create(int64_t keep, uint64_t seed)
{
	Reservoir *reservoir;

	sample_check_keep(keep);
	reservoir = host_alloc(sizeof(Reservoir));
	*reservoir = (Reservoir){.entrant = 1,
							 .keep = keep,
							 .room = FIRST_ROOM,
							 .values = HOST_ARRAY(double, FIRST_ROOM),
							 .random = random_from_seed(seed)};
	return reservoir;
}

void
reservoir_free(Reservoir *reservoir)
{
	host_free(reservoir->values);
	host_free(reservoir);
}

static void
make_room(Reservoir *reservoir, int64_t held)
{
	if (held <= reservoir->room)
		return;
	reservoir->room = held < reservoir->keep / 2 ? 2 * held : reservoir->keep;
	reservoir->values = host_realloc(reservoir->values, sizeof(double) * (size_t) reservoir->room);
}

static void
choose_entrant(Reservoir *reservoir)
{
	int64_t keep = reservoir->keep;
	int64_t position = reservoir->seen;
	int64_t stride = 1;
	int64_t draw;

	if (position < keep)
	{
		reservoir->entrant = position + 1;
		reservoir->slot = position;
		return;
	}
	do
	{
		if (position / LEAST_STRIDE >= keep)
		{
			stride = position / keep;
			position += (int64_t) (log(1 - random_uniform(&reservoir->random)) /
								   log1p(-1 / (double) stride));
		}
		draw = (int64_t) sample_draw(&reservoir->random, (uint64_t) ++position);
	} while (draw >= keep * stride);
	reservoir->entrant = position;
	reservoir->slot = draw / stride;

	/* A large reservoir is not in the cache, and there is time to fetch the slot. */
	__builtin_prefetch(&reservoir->values[reservoir->slot], 1);
}

void
reservoir_admit(Reservoir *reservoir, double value)
{
	uint64_t bits;

	/*
	 * Streams that share a seed would keep the same positions, and their errors
	 * would add up under a merge instead of cancelling. Stirring in the values
	 * parts them. The draws stay uniform, since the state is hashed before use.
	 */
	memcpy(&bits, &value, sizeof(bits));
	reservoir->random.state = random_bits(&reservoir->random) ^ bits;

	if (reservoir->seen <= reservoir->keep)
		make_room(reservoir, reservoir->seen);
	reservoir->values[reservoir->slot] = value;
	choose_entrant(reservoir);
}

void
reservoir_stir(Reservoir *reservoir, uint64_t salt)
{
	reservoir->random = random_from_seed(random_bits(&reservoir->random) + salt);
	choose_entrant(reservoir);
}

/* Copy a uniform choice of "wanted" values to "out", which may be the reservoir's own array. */
static void
copy_subset(const Reservoir *reservoir, int64_t wanted, Random *random, double *out)
{
	int64_t held = reservoir_held(reservoir);

	for (int64_t i = 0; wanted > 0; i++)
	{
		host_check_cancel();
		if ((int64_t) sample_draw(random, (uint64_t) (held - i)) < wanted)
		{
			*out++ = reservoir->values[i];
			wanted--;
		}
	}
}

void
reservoir_merge(Reservoir *into, const Reservoir *from)
{
	int64_t seen = into->seen + from->seen;
	int64_t held = seen < into->keep ? seen : into->keep;
	int64_t own = 0;

	make_room(into, held);

	/* How many of a sample from both streams would come from the first: a hypergeometric draw. */
	for (int64_t i = 0; i < held; i++)
	{
		host_check_cancel();
		own += (int64_t) sample_draw(&into->random, (uint64_t) (seen - i)) < into->seen - own;
	}
	copy_subset(into, own, &into->random, into->values);
	copy_subset(from, held - own, &into->random, into->values + own);
	into->seen = seen;
	choose_entrant(into);
}

void
reservoir_restore(Reservoir *reservoir, const void *values, int64_t seen)
{
	reservoir->seen = seen;
	make_room(reservoir, reservoir_held(reservoir));
	memcpy(reservoir->values, values, sizeof(double) * (size_t) reservoir_held(reservoir));
	choose_entrant(reservoir);
}

void
reservoir_into_sketch(const Reservoir *reservoir, Sketch *sketch)
{
	Random random = random_from_seed(reservoir->random.state);

	sample_add_drawn(sketch, reservoir->values, (size_t) reservoir_held(reservoir), reservoir->seen,
					 &random);
}
