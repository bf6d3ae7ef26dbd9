/*
 * Writing a batch within a deadline. Every reading is located and counted, so
 * each stored sketch is a stratum of known size. What shedding saves is the
 * sketching and the writing, whose cost the backend learns for each stream.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/hsearch.h"

#include "core/edge/sampling/cost.h"
#include "core/edge/sampling/sample.h"
#include "core/edge/sampling/strata.h"
#include "core/sketch/key.h"
#include "edge/sampling/shedding.h"
#include "stream/source/source.h"

typedef struct StreamCost
{
	int64		stream_id;
	CostLearner learner;
} StreamCost;

typedef struct Stratum
{
	const MapKey *key;
	double		 *values;
	int64		  size;
	int64		  capacity;
} Stratum;

typedef struct Strata
{
	SketchMap *index; /* each count is a position in "all", plus one */
	Stratum	  *all;
	size_t	   count;
	size_t	   capacity;
} Strata;

static CostLearner *
learner_for(int64 stream_id)
{
	static HTAB *costs = NULL;
	StreamCost	*cost;
	bool		 found;

	if (costs == NULL)
		costs = hash_create("sqm ingest costs", 8,
							&(HASHCTL){.keysize = sizeof(int64), .entrysize = sizeof(StreamCost)},
							HASH_ELEM | HASH_BLOBS);
	cost = hash_search(costs, &stream_id, HASH_ENTER, &found);
	if (!found)
		cost->learner = (CostLearner){0};
	return &cost->learner;
}

static void
add_value(Strata *strata, const MapKey *key, double value)
{
	MapEntry *entry = map_entry(strata->index, key);
	Stratum	 *stratum;

	if (entry->count == 0)
	{
		if (strata->count == strata->capacity)
			strata->all = host_realloc(strata->all, sizeof(Stratum) * (strata->capacity *= 2));
		strata->all[strata->count] = (Stratum){&entry->key, HOST_ARRAY(double, 4), 0, 4};
		entry->count = (int64) ++strata->count;
	}
	stratum = &strata->all[entry->count - 1];
	if (stratum->size == stratum->capacity)
		stratum->values = host_realloc(stratum->values, sizeof(double) * (stratum->capacity *= 2));
	stratum->values[stratum->size++] = value;
}

static Strata
strata_create(const Stream *stream)
{
	return (Strata){map_create(stream->epsilon), HOST_ARRAY(Stratum, 64), 0, 64};
}

/*
 * Sort the readings by cell, and again by monitors' borders. Returns how many there were.
 * They are stirred into "seed", since batches that kept the same positions would err alike.
 */
static int64
stratify(ReadingArrays *arrays, Writer *writer, Strata *cells, Strata *borders, int64 *in_borders,
		 uint64 *seed)
{
	CachedStream *cached = writer_cache(writer);
	int64		  arrivals = 0;
	Reading		  reading;
	ListCell	 *cell;

	for (; arrays_next(arrays, writer, &reading); arrivals++)
	{
		MapKey key = {.window = reading.window, .cell = reading.cell};

		*seed = random_mix(*seed + (uint64) reading.time) ^ bits_of(reading.values[0]) ^
				random_mix((uint64) reading.cell);
		add_value(cells, &key, reading.values[0]);
		if (cached->monitors == NIL)
			continue;
		foreach (cell, monitors_bordering(cached, reading.cell))
			if (monitor_holds(lfirst(cell), &reading))
			{
				key.layer = BORDER_LAYER(lfirst(cell));
				add_value(borders, &key, reading.values[0]);
				(*in_borders)++;
			}
	}
	return arrivals;
}

static void
write_sample(Writer *writer, const Strata *strata, Label label, int64 keep, Random *random)
{
	int64 *sizes = HOST_ARRAY(int64, strata->count);
	int64 *shares = HOST_ARRAY(int64, strata->count);

	for (size_t i = 0; i < strata->count; i++)
		sizes[i] = strata->all[i].size;
	strata_divide(sizes, strata->count, keep, random, shares);
	for (size_t i = 0; i < strata->count; i++)
	{
		const MapKey *key = strata->all[i].key;

		CHECK_FOR_INTERRUPTS();
		sample_into_sketch(writer_sketch(writer, key->layer, key->window, key->cell, label),
						   strata->all[i].values, sizes[i], shares[i], random);
	}
}

int64
arrays_write_in_time(ReadingArrays *arrays, Writer *writer, const Shedding *shedding)
{
	const Stream	*stream = writer_stream(writer);
	CostLearner		*learner = learner_for(stream->id);
	uint64			 seed = random_mix((uint64) shedding->seed);
	Strata			 cells = strata_create(stream);
	Strata			 borders = strata_create(stream);
	int64			 in_borders = 0;
	int64			 arrivals = stratify(arrays, writer, &cells, &borders, &in_borders, &seed);
	Random			 random = random_from_seed(seed);
	double			 decided = monotonic_seconds();
	SamplingDecision decision;

	if (arrivals == 0)
		return 0;
	decision = cost_learner_decide(
		learner, arrivals, shedding->started + shedding->deadline - decided, shedding->max_drop);
	write_sample(writer, &cells, arrays->label, decision.keep, &random);
	if (in_borders > 0)
		write_sample(writer, &borders, NO_LABEL,
					 (int64) ceil((double) decision.keep / (double) arrivals * (double) in_borders),
					 &random);
	writer_flush(writer);
	cost_learner_update(learner, arrivals, decision.keep, monotonic_seconds() - decided);

	if (!decision.meets_deadline)
		ereport(WARNING,
				errmsg("stream \"%s\" cannot take this batch within the deadline", stream->name),
				errdetail("It kept %lld of %lld readings.", (long long) decision.keep,
						  (long long) arrivals),
				errhint("Raise the deadline or max_drop, or send smaller batches."));
	return decision.keep;
}
