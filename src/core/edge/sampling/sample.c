/* Weighting a uniform sample into a sketch. */
#include "core/edge/sampling/sample.h"

#include "core/sketch/summary.h"

#define CHUNK 1024

/* From this many values on, the sketch's fast path repays the cost of a merge. */
#define BULK_COUNT 512

/* The kept readings of one weight, on their way into a sketch. */
typedef struct WeightClass
{
	int64_t	 weight;
	uint64_t wanted;	 /* still to be drawn */
	Sketch	*unweighted; /* gathers a large class, to be weighted as a whole; or NULL */
} WeightClass;

void
sample_check_keep(int64_t keep)
{
	if (keep < 1)
		host_fail(FAIL_PARAMETER, "keep must be at least 1, not %lld", (long long) keep);
}

static WeightClass
class_start(const Sketch *sketch, int64_t weight, int64_t members)
{
	bool bulk = weight > 1 && members >= BULK_COUNT;

	return (WeightClass){weight, (uint64_t) members,
						 bulk ? sketch_create(sketch_epsilon(sketch)) : NULL};
}

static void
class_add(WeightClass *class, Sketch *sketch, const double *values, size_t count)
{
	class->wanted -= count;
	if (class->unweighted != NULL)
		sketch_add_many(class->unweighted, values, count);
	else if (class->weight == 1)
		sketch_add_many(sketch, values, count);
	else
	{
		/* One allocation, where growing a step at a time would take ten. */
		sketch_reserve_steps(sketch, (uint32_t) count);
		for (size_t i = 0; i < count; i++)
			/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it cannot follow the counts */
			sketch_add_weighted(sketch, values[i], class->weight);
	}
}

void
sample_merge_weighted(Sketch *sketch, Sketch *unweighted, int64_t weight)
{
	for (int64_t times = weight; times > 0; times /= 2)
	{
		if (times % 2 == 1)
			sketch_merge(sketch, unweighted);
		if (times > 1)
		{
			Sketch *twin = sketch_copy(unweighted);

			sketch_merge(unweighted, twin);
			sketch_free(twin);
		}
	}
	sketch_free(unweighted);
}

static void
class_finish(WeightClass *class, Sketch *sketch)
{
	if (class->unweighted != NULL)
		sample_merge_weighted(sketch, class->unweighted, class->weight);
}

/*
 * Each value takes one of the places that remain, be it heavy or light. The loop has no branch to
 * mispredict, and it keeps the order, so sorted runs stay sorted.
 */
static void
add_weighted(Sketch *sketch, const double *values, size_t count, int64_t population, Random *random)
{
	int64_t		keep = (int64_t) count;
	int64_t		weight = population / keep;
	int64_t		heavier = population % keep;
	WeightClass light = class_start(sketch, weight, keep - heavier);
	WeightClass heavy = class_start(sketch, weight + (heavier > 0), heavier);
	SketchLoss	loss = {0};

	loss.variance = (double) light.wanted * (double) light.weight * (double) light.weight +
					(double) heavy.wanted * (double) heavy.weight * (double) heavy.weight;
	for (size_t start = 0; start < count; start += CHUNK)
	{
		size_t end = count - start > CHUNK ? start + CHUNK : count;
		double lights[CHUNK];
		double heavies[CHUNK];
		size_t light_count = 0;
		size_t heavy_count = 0;

		host_check_cancel();
		for (size_t i = start; i < end; i++)
		{
			bool is_heavy = sample_draw(random, count - i) < heavy.wanted - heavy_count;

			lights[light_count] = heavies[heavy_count] = values[i];
			heavy_count += is_heavy;
			light_count += !is_heavy;
		}
		class_add(&light, sketch, lights, light_count);
		class_add(&heavy, sketch, heavies, heavy_count);
	}
	class_finish(&light, sketch);
	class_finish(&heavy, sketch);
	sketch_add_loss(sketch, loss);
}

void
sample_add_drawn(Sketch *sketch, const double *values, size_t count, int64_t population,
				 Random *random)
{
	if ((int64_t) count >= population)
		sketch_add_many(sketch, values, count);
	else if (count == 0)
		sketch_add_loss(sketch, (SketchLoss){.missing = population});
	else
		add_weighted(sketch, values, count, population, random);
}
