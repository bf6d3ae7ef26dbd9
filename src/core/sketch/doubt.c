/*
 * Quantiles of a sketch with doubt, and what can be proved about them.
 *
 * The readings asked about are the sure ones, less up to "extra" of them, plus any subset of the
 * doubtful ones, plus up to "missing" others of any value.
 *
 * Cut the values in two, and look from one end. The cut falls shortest of a target rank when its
 * near side is as empty as can be and its far side as full: the doubtful readings on the near side
 * are out and those on the far side in, the extra ones are near and the missing ones far. One more
 * reading raises the target by at most one, so no other choice is worse. With no other loss, the
 * share at or below the cut therefore lies between
 *
 *     sure below / (sure + doubtful above)   and   (sure below + doubtful below) / (sure + doubtful
 * below)
 *
 * Both rise with the cut, so each answer is a binary search over the two summaries' entries.
 */
#include <float.h>

#include "core/sketch/certificate.h"

/* Below the key of every value. */
#define KEY_START (KEY_MINUS_INFINITY - 1)

/* An error is found by trying this many of the possible counts, and bounded for the rest. */
#define COUNTS_TRIED 64

/* More than rounding can take from a few operations on shares. */
#define SHARE_MARGIN (4 * DBL_EPSILON)

/* A flushed sketch, and the losses to allow for. */
typedef struct Doubt
{
	const Sketch *sketch;
	uint64_t	  extra; /* among the sure readings */
	uint64_t	  missing;
	double		  sampling; /* in whole ranks */
} Doubt;

typedef enum End
{
	FROM_BELOW,
	FROM_ABOVE,
} End;

/* The worst case for a cut: the fewest readings on its near side, and the most on its far side. */
typedef struct Split
{
	uint64_t near;
	uint64_t far;
} Split;

/* A property of cuts that, once true, stays true as they rise. */
typedef bool (*CutTest)(const Doubt *doubt, Key cut, double phi);

static Doubt
doubt_alone(Sketch *sketch)
{
	sketch_flush(sketch);
	return (Doubt){.sketch = sketch};
}

static Doubt
doubt_with_losses(Sketch *sketch, double sampling)
{
	sketch_flush(sketch);
	return (Doubt){sketch, sure_loss(sketch).extra, sketch->loss.missing, ceil(sampling)};
}

static uint64_t
less_or_zero(uint64_t count, uint64_t less)
{
	return count > less ? count - less : 0;
}

/*
 * The fewest readings of one summary on the near side. The cut is just above its key.
 *
 * Each summary is allowed the sampling error of both. Their variances add up to the sketch's, so
 * the two chances of straying further add up to no more than the sketch's one.
 */
static uint64_t
fewest_near(const Sketch *summary, Key cut, End end, double sampling)
{
	Entry	 below = summary_at(summary, cut);
	uint64_t near = end == FROM_BELOW ? below.least : sure_count(summary) - below.most;

	return sampling < (double) near ? less_or_zero(near, (uint64_t) sampling) : 0;
}

static Split
worst_split(const Doubt *doubt, Key cut, End end)
{
	const Sketch *sketch = doubt->sketch;
	uint64_t	  sure = fewest_near(sketch, cut, end, doubt->sampling);
	uint64_t	  doubtful = fewest_near(sketch->doubtful, cut, end, doubt->sampling);

	return (Split){less_or_zero(sure, doubt->extra),
				   (uint64_t) sketch->count - sure - doubtful + doubt->missing};
}

/* Bounds on the share of the readings that are at or below a cut. */
static Bounds
share_below(const Doubt *doubt, Key cut)
{
	Split  lower = worst_split(doubt, cut, FROM_BELOW);
	Split  upper = worst_split(doubt, cut, FROM_ABOVE);
	double low = lower.far == 0 ? 1 : (double) lower.near / (double) (lower.near + lower.far);
	double high = upper.far == 0 ? 0 : (double) upper.far / (double) (upper.near + upper.far);

	/* Rounding can cross them, past 2^53 readings. */
	return (Bounds){fmin(low, high), high};
}

/* By how many ranks the near side, out of "count" readings, fails to hold the quantile. */
static uint64_t
shortfall(double phi, End end, uint64_t near, uint64_t count)
{
	uint64_t rank = target_rank(phi, count);

	if (near == count)
		return 0;
	return less_or_zero(end == FROM_BELOW ? rank : count - rank + 1, near);
}

static bool
surely_holds_quantile(const Doubt *doubt, Key cut, End end, double phi)
{
	Split split = worst_split(doubt, cut, end);

	return shortfall(phi, end, split.near, split.near + split.far) == 0;
}

static bool
quantile_must_be_below(const Doubt *doubt, Key cut, double phi)
{
	return surely_holds_quantile(doubt, cut, FROM_BELOW, phi);
}

static bool
quantile_may_be_below(const Doubt *doubt, Key cut, double phi)
{
	return !surely_holds_quantile(doubt, cut, FROM_ABOVE, phi);
}

/* The least key in either summary that passes, or KEY_END. */
static Key
first_key(const Doubt *doubt, CutTest passes, double phi)
{
	Key first = KEY_END;

	for (const Sketch *summary = doubt->sketch; summary != NULL; summary = summary->doubtful)
	{
		size_t low = 0;
		size_t high = summary->entry_count;

		while (low < high)
		{
			size_t middle = (low + high) / 2;

			if (passes(doubt, summary->entries[middle].key, phi))
				high = middle;
			else
				low = middle + 1;
		}
		if (low < summary->entry_count && summary->entries[low].key < first)
			first = summary->entries[low].key;
	}
	return first;
}

static Key
last_key(const Sketch *sketch)
{
	Key sure = sketch->entry_count > 0 ? sketch->entries[sketch->entry_count - 1].key : KEY_START;
	Key doubtful = sketch->doubtful->entries[sketch->doubtful->entry_count - 1].key;

	return sure > doubtful ? sure : doubtful;
}

static double
middle_share(const Doubt *doubt, Key cut)
{
	Bounds share = share_below(doubt, cut);

	return (share.low + share.high) / 2;
}

static bool
middle_share_reaches(const Doubt *doubt, Key cut, double phi)
{
	return middle_share(doubt, cut) >= phi;
}

/*
 * A value risks being too low by phi less its low share, and the next value too high by that same
 * cut's high share less phi. So the best is the first whose middle share reaches phi. As in a
 * sketch without doubt, other losses widen the error and do not move the answer.
 */
double
doubt_quantile(Sketch *sketch, double phi)
{
	Doubt doubt = doubt_alone(sketch);

	/* Nothing can be proved, and the likeliest answer is that of the readings at hand. */
	if (sure_count(sketch) == 0)
		return sketch_quantile(sketch->doubtful, phi);

	/* A share can round to 1 before the maximum. */
	return key_value(phi == 1 ? last_key(sketch) : first_key(&doubt, middle_share_reaches, phi));
}

Bounds
doubt_quantile_bounds(Sketch *sketch, double phi, double sampling)
{
	Doubt doubt = doubt_with_losses(sketch, sampling);
	Key	  high = first_key(&doubt, quantile_must_be_below, phi);
	Key	  low = KEY_MINUS_INFINITY;

	if (high == KEY_END)
		high = last_key(sketch) == KEY_NAN ? KEY_NAN : KEY_INFINITY;
	if (!quantile_may_be_below(&doubt, KEY_START, phi))
		low = first_key(&doubt, quantile_may_be_below, phi);

	/* Rounding can cross them, past 2^53 readings. */
	return (Bounds){key_value(low < high ? low : high), key_value(high)};
}

Bounds
doubt_rank_bounds(Sketch *sketch, double value, double sampling)
{
	Doubt doubt = doubt_with_losses(sketch, sampling);

	return share_below(&doubt, key_through(value));
}

/* The readings that surely belong, or none if those missing could outnumber them without limit. */
static uint64_t
count_to_rely_on(const Sketch *sketch)
{
	if (sketch->loss.missing >= SKETCH_UNKNOWN_READINGS)
		return 0;
	return sketch_least_count(sketch->count, sketch->loss);
}

/*
 * The largest shortfall, as a share of the count. In ranks the fullest far side is the worst. But
 * the target is rounded, so a smaller count can fall as short, and that is a larger share of it.
 */
static double
worst_shortfall(double phi, End end, Split split, uint64_t least_count)
{
	uint64_t count = split.near + split.far;
	double	 worst = 0;
	double	 by_ranks;
	double	 by_share;

	for (int tried = 0; tried < COUNTS_TRIED; tried++, count--)
	{
		uint64_t ranks = shortfall(phi, end, split.near, count);

		worst = fmax(worst, (double) ranks / (double) count);
		if (ranks == 0 || count <= least_count)
			return worst;
	}

	/* Of the counts left, none is shorter in ranks, and none has its target raised by over one. */
	by_ranks = (double) shortfall(phi, end, split.near, count) / (double) least_count;
	by_share = (end == FROM_BELOW ? phi : 1 - phi) + SHARE_MARGIN +
			   (1 - (double) split.near) / (double) (split.near > 0 ? count : least_count);
	return fmax(worst, fmin(by_ranks, by_share));
}

double
doubt_error(Sketch *sketch, double phi, double sampling)
{
	Doubt	 doubt = doubt_with_losses(sketch, sampling);
	uint64_t least_count = count_to_rely_on(sketch);
	double	 value;
	Split	 too_low;
	Split	 too_high;

	if (least_count == 0)
		return 1;
	value = doubt_quantile(sketch, phi);
	too_low = worst_split(&doubt, key_through(value), FROM_BELOW);
	too_high = worst_split(&doubt, key_below(value), FROM_ABOVE);
	return fmin(1, fmax(worst_shortfall(phi, FROM_BELOW, too_low, least_count),
						worst_shortfall(phi, FROM_ABOVE, too_high, least_count)));
}

/* The answer passes a cut when phi is its middle share, and is then at its worst on either side. */
static double
error_at_cut(const Doubt *alone, const Doubt *with_losses, Key cut)
{
	double phi = middle_share(alone, cut);
	Bounds share = share_below(with_losses, cut);

	return fmax(phi - share.low, share.high - phi);
}

double
doubt_worst_error(Sketch *sketch, double sampling)
{
	Doubt	 alone = doubt_alone(sketch);
	Doubt	 with_losses = doubt_with_losses(sketch, sampling);
	uint64_t least_count = count_to_rely_on(sketch);
	double	 worst;

	if (least_count == 0)
		return 1;
	worst = error_at_cut(&alone, &with_losses, KEY_START);
	for (const Sketch *summary = sketch; summary != NULL; summary = summary->doubtful)
		for (size_t i = 0; i < summary->entry_count; i++)
		{
			host_check_cancel();
			worst = fmax(worst, error_at_cut(&alone, &with_losses, summary->entries[i].key));
		}

	/* One rank for rounding the target, and more margin than any one error has. */
	return fmin(1, worst + 1 / (double) least_count + 4 * SHARE_MARGIN);
}
