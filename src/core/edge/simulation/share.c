/*
 * A station cannot hold a window's readings to sample from, and a reservoir would
 * hold half of them. So it keeps one at random of each group of consecutive
 * readings, weighted by the group's size. Each group is then a stratum with a
 * uniform sample of one, as the certificate requires, and a shed reading is never
 * touched.
 */
#include "core/edge/sampling/sample.h"
#include "core/edge/simulation/share.h"

#define CHUNK 1024

static void
add_variance(Share *share, int64_t weight, size_t groups)
{
	double variance = weight > 1 ? (double) weight * (double) weight * (double) groups : 0;

	sketch_add_loss(share->sketch, (SketchLoss){.variance = variance});
	share->kept += (int64_t) groups;
}

/* Returns the first value after the groups. */
static const double *
sample_groups(Share *share, const double *values, size_t groups, bool larger, Random *random)
{
	int64_t size = share->group + larger;

	if (groups == 0)
		return values;
	add_variance(share, size, groups);
	if (size == 1)
	{
		sketch_add_many(share->sketch, values, groups);
		return values + groups;
	}
	if (share->sampled[larger] == NULL)
		share->sampled[larger] = sketch_create(share->error);
	while (groups > 0)
	{
		double chosen[CHUNK];
		size_t count = groups < CHUNK ? groups : CHUNK;

		for (size_t i = 0; i < count; i++, values += size)
			chosen[i] = values[sample_draw(random, (uint64_t) size)];
		sketch_add_many(share->sampled[larger], chosen, count);
		groups -= count;
	}
	return values;
}

void
share_take(Share *share, const double *values, size_t count, double keep_rate, Random *random)
{
	const double *end = values + count;
	double		  group = floor(1 / keep_rate);

	if (share->sketch == NULL)
		share->sketch = sketch_create(share->error);
	share->group = (int64_t) group;

	/* Two sizes of group give any rate. Rounding the larger ones down keeps more, never fewer. */
	values = sample_groups(
		share, values, (size_t) ((double) count * fmax(0, 1 - keep_rate * group)), true, random);
	values = sample_groups(share, values, (size_t) ((end - values) / share->group), false, random);
	if (values < end)
	{
		sketch_add_weighted(share->sketch, values[sample_draw(random, (uint64_t) (end - values))],
							end - values);
		add_variance(share, end - values, 1);
	}
}

void
share_finish(Share *share)
{
	uint8_t *stored;

	for (int larger = 0; larger < 2; larger++)
		if (share->sampled[larger] != NULL)
			sample_merge_weighted(share->sketch, share->sampled[larger], share->group + larger);
	stored = host_alloc(sketch_encoded_limit(share->sketch));
	share->bytes = sketch_encode(share->sketch, stored);
	host_free(stored);
}
