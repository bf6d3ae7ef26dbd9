/*
 * Writing a batch within a deadline. Every reading is located and counted, so
 * each stored sketch is a stratum of known size. What shedding saves is the
 * sketching and the writing, whose cost the backend learns for each stream.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/hsearch.h"

#include "core/edge/sampling/cost.h"
#include "core/edge/sampling/sample.h"
#include "core/edge/sampling/strata.h"
#include "core/edge/sampling/stratify.h"
#include "edge/sampling/shedding.h"
#include "stream/source/source.h"

#define FIRST_BORDER_CAPACITY 1024

typedef struct StreamCost
{
	int64		stream_id;
	CostLearner learner;
} StreamCost;

/* The readings of border cells that monitors hold, once for each such monitor. */
typedef struct Borders
{
	Strata strata;
	Layer *layers; /* by stratum */
} Borders;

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
check_border_size(size_t size)
{
	if (size > MAX_STRATIFIED)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a batch with a deadline can have at most %d readings on monitors' borders",
					   MAX_STRATIFIED),
				errhint("Send smaller batches."));
}

/*
 * The strata of a border cell follow one another, in the order of its monitors. Returns the first
 * for each of the cells' strata, or NO_STRATUM, and sets "monitors" to the lists.
 */
static uint32 *
number_borders(CachedStream *cached, const Strata *cells, List **monitors, Borders *borders)
{
	uint32 *firsts = HOST_ARRAY_ZERO(uint32, cells->count);
	Strata *strata = &borders->strata;

	strata->count = NO_STRATUM + 1;
	for (size_t i = NO_STRATUM + 1; i < cells->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		monitors[i] = list_copy(monitors_bordering(cached, cells->keys[i].cell));
		firsts[i] = monitors[i] != NIL ? (uint32) strata->count : NO_STRATUM;
		strata->count += list_length(monitors[i]);
		check_border_size(strata->count);
	}
	strata->keys = HOST_ARRAY(StratumKey, strata->count);
	strata->sizes = HOST_ARRAY_ZERO(int64_t, strata->count);
	borders->layers = HOST_ARRAY(Layer, strata->count);
	for (size_t i = NO_STRATUM + 1; i < cells->count; i++)
		for (int m = 0; m < list_length(monitors[i]); m++)
		{
			strata->keys[firsts[i] + m] = cells->keys[i];
			borders->layers[firsts[i] + m] = BORDER_LAYER((Monitor *) list_nth(monitors[i], m));
		}
	return firsts;
}

/* A border's count is exact too, so each of its readings is tested. */
static Borders
stratify_borders(CachedStream *cached, const ReadingColumns *columns, Label label,
				 const Strata *cells)
{
	Borders borders = {0};
	Strata *strata = &borders.strata;
	List  **monitors = HOST_ARRAY_ZERO(List *, cells->count);
	uint32 *firsts = number_borders(cached, cells, monitors, &borders);
	size_t	capacity = FIRST_BORDER_CAPACITY;
	double *values = HOST_ARRAY(double, capacity);
	Reading reading = {.labels = {label}};

	strata->numbers = HOST_ARRAY(uint32, capacity);
	for (size_t i = 0; strata->count > NO_STRATUM + 1 && i < cells->readings; i++)
	{
		uint32 number = firsts[cells->numbers[i]];

		if (number == NO_STRATUM)
			continue;
		CHECK_FOR_INTERRUPTS();
		reading.x = columns->xs[i];
		reading.y = columns->ys[i];
		foreach_ptr (const Monitor, monitor, monitors[cells->numbers[i]])
		{
			if (strata->readings == capacity)
			{
				check_border_size(capacity *= 2);
				values = host_realloc(values, capacity * sizeof(double));
				strata->numbers = host_realloc(strata->numbers, capacity * sizeof(uint32));
			}
			if (monitor_holds(monitor, &reading))
			{
				values[strata->readings] = columns->values[i];
				strata->numbers[strata->readings++] = number;
				strata->sizes[number]++;
			}
			number++;
		}
	}
	strata->values = values;
	return borders;
}

/* "layers" is NULL for the cells' own. */
static void
write_sample(Writer *writer, const Strata *strata, const Layer *layers, Label label, int64 keep,
			 Random *random)
{
	int64_t *shares = HOST_ARRAY(int64_t, strata->count);
	double	*drawn;
	size_t	 taken = 0;

	strata_divide(strata->sizes, strata->count, keep, random, shares);
	drawn = strata_draw(strata, shares, random);
	for (size_t i = 0; i < strata->count; taken += (size_t) shares[i++])
	{
		CHECK_FOR_INTERRUPTS();
		if (strata->sizes[i] > 0)
			sample_add_drawn(writer_sketch(writer, layers != NULL ? layers[i] : CELL_LAYER,
										   strata->keys[i].window, strata->keys[i].cell, label),
							 drawn + taken, (size_t) shares[i], strata->sizes[i], random);
	}
	host_free(drawn);
}

/* A reading that lacks anything gets no cell or no window. */
static ReadingColumns
columns_of(const ReadingArrays *arrays)
{
	const bits8 *has_value = arrays->values.present;
	double		 no_number = get_float8_nan();
	TimestampTz	 no_time = DT_NOEND;

	return (ReadingColumns){
		.times = column_filled(arrays->times, arrays->count, &no_time, has_value),
		.xs = column_filled(arrays->xs, arrays->count, &no_number, NULL),
		.ys = column_filled(arrays->ys, arrays->count, &no_number, NULL),
		.values = column_filled(arrays->values, arrays->count, &no_number, NULL),
		.count = (size_t) arrays->count};
}

/* Counts the others as skipped, each for its own cause, and returns how many are in a stratum. */
static int64
count_arrivals(ReadingArrays *arrays, Writer *writer, const Strata *cells)
{
	int64	arrivals = 0;
	Reading next;

	for (size_t i = 0; i < cells->count; i++)
		arrivals += cells->sizes[i];
	for (int i = 0; arrivals < arrays->count && i < arrays->count; i++)
		if (cells->numbers[i] == NO_STRATUM && i >= arrays->position)
		{
			arrays_advance(arrays, i);
			arrays_next(arrays, writer, &next);
		}
	return arrivals;
}

int64
arrays_write_in_time(ReadingArrays *arrays, Writer *writer, const Shedding *shedding)
{
	const Stream  *stream = writer_stream(writer);
	CostLearner	  *learner = learner_for(stream->id);
	ReadingColumns columns = columns_of(arrays);

	/* The batch is stirred into the seed, since those that kept the same positions would err alike.
	 */
	uint64_t		 seed = hash_bytes_extended((const unsigned char *) arrays->label.text,
												(int) arrays->label.length, (uint64) shedding->seed);
	Strata			 cells = stratify(&columns, stream->cell_size, stream->unit_window, &seed);
	Random			 random = random_from_seed(seed);
	int64			 arrivals = count_arrivals(arrays, writer, &cells);
	Borders			 borders = {0};
	double			 decided;
	SamplingDecision decision;

	if (arrivals == 0)
		return 0;
	if (writer_monitors(writer) != NIL)
		borders = stratify_borders(writer_cache(writer), &columns, arrays->label, &cells);
	decided = monotonic_seconds();
	decision = cost_learner_decide(
		learner, arrivals, shedding->started + shedding->deadline - decided, shedding->max_drop);
	write_sample(writer, &cells, NULL, arrays->label, decision.keep, &random);
	if (borders.strata.readings > 0)
		write_sample(writer, &borders.strata, borders.layers, NO_LABEL,
					 (int64) ceil((double) decision.keep / (double) arrivals *
								  (double) borders.strata.readings),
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
