/*
 * Time tiers. A block of a tier sums up "width" unit windows, and starts at a
 * multiple of that. Each width divides the next, so blocks nest.
 */
#ifndef SQM_CORE_TIERS_H
#define SQM_CORE_TIERS_H

#include "core/grid/grid.h"

/* Beyond every real window, and far from overflow. */
#define BEFORE_ALL_WINDOWS (-(INT64_C(1) << 60))
#define AFTER_ALL_WINDOWS (INT64_C(1) << 60)

/* Half-open, in window numbers. */
typedef struct WindowRange
{
	int64_t first;
	int64_t end;
} WindowRange;

#define ALL_WINDOWS ((WindowRange){BEFORE_ALL_WINDOWS, AFTER_ALL_WINDOWS})

/* Empty, and leaves no trace in range_span(). */
#define NO_WINDOWS ((WindowRange){AFTER_ALL_WINDOWS, BEFORE_ALL_WINDOWS})

#define MAX_TIERS 40

typedef struct Tiers
{
	int		count;
	int64_t widths[MAX_TIERS];
} Tiers;

/* Tiers from 1 up to about "widest", among them "coarse_width". */
extern Tiers tiers_plan(int64_t coarse_width, int64_t widest);

static inline WindowRange
block_around(int64_t window, int64_t width)
{
	int64_t first = window_number(window, width) * width;

	return (WindowRange){first, first + width};
}

static inline bool
range_is_empty(WindowRange range)
{
	return range.first >= range.end;
}

static inline bool
range_holds(WindowRange range, int64_t window)
{
	return window >= range.first && window < range.end;
}

static inline bool
range_covers(WindowRange outer, WindowRange inner)
{
	return range_is_empty(inner) || (outer.first <= inner.first && inner.end <= outer.end);
}

static inline void
range_include(WindowRange *range, int64_t window)
{
	range->first = window < range->first ? window : range->first;
	range->end = window < range->end ? range->end : window + 1;
}

static inline WindowRange
range_intersection(WindowRange a, WindowRange b)
{
	return (WindowRange){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
}

static inline WindowRange
range_span(WindowRange a, WindowRange b)
{
	return (WindowRange){a.first < b.first ? a.first : b.first, a.end > b.end ? a.end : b.end};
}

static inline WindowRange
windows_from(int64_t first)
{
	return (WindowRange){first, AFTER_ALL_WINDOWS};
}

static inline WindowRange
windows_before(int64_t end)
{
	return (WindowRange){BEFORE_ALL_WINDOWS, end};
}

#endif
