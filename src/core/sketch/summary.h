/*
 * The inside of a sketch.
 *
 * The summary is a sorted list of entries, each one of the readings. For any x from an entry's
 * value up to the next entry's, the number of readings at or below x lies between the entry's
 * "least" and "most". The difference is the entry's gap. So the summary is two staircases, with
 * the true distribution between them.
 *
 * Everything else follows from that picture:
 *
 * - To merge is to add staircases, which is to pool their steps. A reading is a step of one in
 * both.
 * - To drop an entry is to hand its lower step to the next entry and its upper step to the one
 *   before. The minimum and the maximum are never dropped.
 * - An entry is dropped only if the gap that results keeps the invariant
 *
 *       gap <= 4 * epsilon * sqrt(least * (count - most))
 *
 *   Gaps and both factors add under a merge, and the root is superadditive, so no merge or
 *   insertion can break it. A quantile's rank error is half of the gap in which it falls.
 */
#ifndef SQM_CORE_SKETCH_SUMMARY_H
#define SQM_CORE_SKETCH_SUMMARY_H

#include "core/sketch/key.h"
#include "core/sketch/sketch.h"

/* Keeps the stored form under a gigabyte. */
#define SKETCH_MAX_ENTRIES 30000000

/* For each turn of a loop over entries: one pass over the largest sketch takes about a second. */
static inline void
check_cancel_at(size_t position)
{
	if (__builtin_expect((position & 0xFFFFF) == 0xFFFFF, false))
		host_check_cancel();
}

/* A batch is at least this long, and long enough to pay for a pass over the summary. */
#define MIN_VALUE_BATCH 1024
#define MIN_STEP_BATCH 2048
#define BATCH_PER_ENTRY 2

/* A sketch that has taken this many readings is worth the memory for longer batches. */
#define LONG_BATCH_FROM 65536
#define LONG_VALUE_BATCH 4096

/* These leave a sketch within 256 bytes. */
#define SKETCH_INLINE_VALUES 13

/* A sum that would overflow is kept at this scale, at which no count of finite values can. */
#define SUM_SCALE 0x1p-64

typedef struct Entry
{
	Key		key;
	int64_t least;
	int64_t most;
} Entry;

/* The same fields, holding how far each staircase rises at the key. Both rise by one or more. */
typedef Entry Step;

typedef struct Sum
{
	double total;
	bool   scaled;
} Sum;

struct Sketch
{
	double epsilon;

	/* Readings not yet in the summary. */
	double	*values;
	uint32_t value_count;
	uint32_t value_capacity;

	int64_t count; /* of all readings, buffered and doubtful ones included */
	Sum		sum;   /* of the sure ones, but for the buffered values */

	/* Ranks of error that parts with a tighter epsilon withhold from epsilon * count. */
	double withheld;

	Entry	*entries;
	uint32_t entry_count;
	uint32_t entry_capacity;

	/* Weighted readings and merged sketches not yet in the summary, in no order. */
	Step	*steps;
	uint32_t step_count;
	uint32_t step_capacity;

	SketchLoss loss; /* its extra includes the doubtful readings */

	/* NULL, or a sketch with no loss or doubt of its own. The summary above holds none of these. */
	Sketch *doubtful;

	/* Most groups are small, and never need a second block of memory. */
	double inline_values[SKETCH_INLINE_VALUES];
};

/* What a sketch brings to a merge, besides its steps. */
typedef struct Part
{
	int64_t	   count;
	uint32_t   entry_count;
	double	   epsilon;
	double	   withheld;
	Sum		   sum;
	SketchLoss loss;
} Part;

static inline bool
has_doubt(const Sketch *sketch)
{
	return sketch->doubtful != NULL && sketch->doubtful->count > 0;
}

/* The readings of the sketch's own summary and buffers. */
static inline int64_t
sure_count(const Sketch *sketch)
{
	return sketch->count - (sketch->doubtful != NULL ? sketch->doubtful->count : 0);
}

/* The loss besides doubt. */
static inline SketchLoss
sure_loss(const Sketch *sketch)
{
	SketchLoss loss = sketch->loss;

	loss.extra -= sketch->count - sure_count(sketch);
	return loss;
}

static inline size_t
batch_length(size_t entry_count, size_t least)
{
	return entry_count * BATCH_PER_ENTRY > least ? entry_count * BATCH_PER_ENTRY : least;
}

/* How many values to buffer beside a summary of this many readings and entries. */
static inline size_t
value_batch_length(int64_t count, size_t entry_count)
{
	return batch_length(entry_count, count < LONG_BATCH_FROM ? MIN_VALUE_BATCH : LONG_VALUE_BATCH);
}

/* Bring values straight into the summary, as a full buffer of them would be. */
extern void sketch_add_batch(Sketch *sketch, const double *values, size_t count, bool trim);

/* Bring everything buffered into the summary. */
extern void sketch_flush(Sketch *sketch);

/* Merge in two moves: write a part's steps to the room returned, then accept the part. */
extern Step *sketch_reserve_steps(Sketch *sketch, uint32_t count);
extern void	 sketch_accept_part(Sketch *sketch, const Part *part);

/* The same two moves, for a part whose readings are all to be doubtful. */
extern Step *sketch_reserve_doubtful_steps(Sketch *sketch, uint32_t count);
extern void	 sketch_accept_doubtful_part(Sketch *sketch, const Part *part);

/* A new sketch of all the readings held, in one summary, with no loss. */
extern Sketch *sketch_pooled(Sketch *sketch);

/*
 * Empty a buffer into the summary: wholly or, if the host interrupts, not at all. Unless "trim" is
 * set, the summary is compressed only if it outgrows its memory.
 */
extern void summary_absorb_values(Sketch *sketch, bool trim);
extern void summary_absorb_steps(Sketch *sketch, bool trim);

/* The same for values from elsewhere, which the caller counts. */
extern void summary_absorb_batch(Sketch *sketch, const double *values, size_t count, bool trim);

/* Compress with the whole of epsilon. */
extern void summary_compact(Sketch *sketch);

extern bool summary_is_exact(const Entry *entries, size_t count);

/* A summary with no gaps keeps up to this many entries. The one more is for minus zero. */
static inline size_t
exact_entry_limit(double epsilon)
{
	return (size_t) (1 / epsilon + 1e-6) + 1;
}

static inline Step
entry_step(const Entry *entries, size_t position)
{
	Step step = entries[position];

	if (position > 0)
	{
		step.least -= entries[position - 1].least;
		step.most -= entries[position - 1].most;
	}
	return step;
}

/* The number of entries with a key at or below this one. */
extern size_t summary_entries_through(const Sketch *sketch, Key key);

/* Bounds on the number of readings with a key at or below this one. */
static inline Entry
summary_at(const Sketch *sketch, Key key)
{
	size_t through = summary_entries_through(sketch, key);

	return through > 0 ? sketch->entries[through - 1] : (Entry){key, 0, 0};
}

static inline void
sum_add(Sum *sum, double value, double weight)
{
	if (!sum->scaled)
	{
		double total = sum->total + value * weight;

		if (isfinite(total))
		{
			sum->total = total;
			return;
		}
		*sum = (Sum){sum->total * SUM_SCALE, true};
	}
	sum->total += value * SUM_SCALE * weight;
}

static inline void
sum_add_sum(Sum *sum, Sum more)
{
	sum_add(sum, more.total, more.scaled ? 1 / SUM_SCALE : 1);
}

/* The common case of sketch_add(), for callers that count nanoseconds. False if it did nothing. */
static inline bool
sketch_try_add(Sketch *sketch, double value)
{
	if (sketch->value_count == sketch->value_capacity || sketch->count == INT64_MAX)
		return false;

	/* With many groups, the next line of each buffer has left the cache since the last batch. */
	__builtin_prefetch((const void *) ((uintptr_t) &sketch->values[sketch->value_count] + 64), 1);
	sketch->values[sketch->value_count++] = value;
	sketch->count++;
	return true;
}

#endif
