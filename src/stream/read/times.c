/* Periods, spans and steps. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/multirangetypes.h"

#include "api/arguments.h"
#include "stream/read/times.h"
#include "stream/store/former.h"

/* Time is in whole microseconds, so any range can be made half-open. */
static TimestampTz
bound_instant(const RangeBound *bound, bool take_next)
{
	TimestampTz instant;

	if (bound->infinite)
		return bound->lower ? DT_NOBEGIN : DT_NOEND;
	instant = DatumGetTimestampTz(bound->val);
	if (!take_next || TIMESTAMP_NOT_FINITE(instant))
		return instant;
	return IS_VALID_TIMESTAMP(instant + 1) ? instant + 1 : DT_NOEND;
}

Period
period_of_range(Datum datum)
{
	RangeType *range = DatumGetRangeTypeP(datum);
	RangeBound lower;
	RangeBound upper;
	bool	   is_empty;

	range_deserialize(lookup_type_cache(RangeTypeGetOid(range), TYPECACHE_RANGE_INFO), range,
					  &lower, &upper, &is_empty);
	if (is_empty)
		return (Period){0, 0};
	return (Period){bound_instant(&lower, !lower.inclusive),
					bound_instant(&upper, upper.inclusive)};
}

Times
times_of_multirange(Datum datum)
{
	MultirangeType *multirange = DatumGetMultirangeTypeP(datum);
	RangeType	  **ranges;
	int32			range_count;
	Period		   *periods;
	size_t			count = 0;

	multirange_deserialize(
		lookup_type_cache(MultirangeTypeGetOid(multirange), TYPECACHE_MULTIRANGE_INFO)->rngtype,
		multirange, &range_count, &ranges);
	periods = HOST_ARRAY(Period, range_count);
	for (int i = 0; i < range_count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		periods[count] = period_of_range(PointerGetDatum(ranges[i]));
		count += periods[count].start < periods[count].end;
	}
	return (Times){periods, count};
}

/* The first that ends after the instant. */
static size_t
first_after(const Times *times, TimestampTz instant)
{
	size_t low = 0;

	for (size_t high = times->count; low < high;)
	{
		size_t middle = low + (high - low) / 2;

		if (times->periods[middle].end <= instant)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

Times
times_within(Times times, Period period)
{
	Period	all = ALL_TIME;
	size_t	first;
	size_t	end;
	Period *within;

	if (times.periods == NULL)
		times = (Times){&all, 1};
	end = first = first_after(&times, period.start);
	while (end < times.count && times.periods[end].start < period.end && period.start < period.end)
		end++;
	within = HOST_ARRAY(Period, end - first);
	for (size_t i = first; i < end; i++)
		within[i - first] = (Period){Max(times.periods[i].start, period.start),
									 Min(times.periods[i].end, period.end)};
	return (Times){within, end - first};
}

bool
times_hold(const Times *times, TimestampTz instant)
{
	size_t position = first_after(times, instant);

	return position < times->count && times->periods[position].start <= instant;
}

/* A leaf that several periods cut is one span, or its doubtful readings would count for each. */
static List *
add_span(List *spans, const Stream *stream, WindowRange leaves, bool is_partial)
{
	Span *span;

	if (range_is_empty(leaves) ||
		(spans != NIL && ((Span *) llast(spans))->leaves.end > leaves.first))
		return spans;
	span = palloc(sizeof(Span));
	*span = (Span){leaves, is_partial, leaves.first < stream_unsealed_from(stream),
				   leaves.first >= stream->detail_from};
	return lappend(spans, span);
}

List *
times_split(const Stream *stream, Times times)
{
	WindowRange between = {Min(stream_unsealed_from(stream), stream->detail_from),
						   Max(stream_unsealed_from(stream), stream->detail_from)};
	List	   *spans = NIL;

	for (const Period *period = times.periods; period < times.periods + times.count; period++)
	{
		WindowRange head = stream_leaf(stream, stream_window_at(stream, period->start));
		WindowRange tail = stream_leaf(stream, stream_window_at(stream, period->end));
		bool		cuts_head = stream_window_start(stream, head.first) < period->start;
		WindowRange whole = {cuts_head ? head.end : head.first, tail.first};

		CHECK_FOR_INTERRUPTS();
		if (cuts_head)
			spans = add_span(spans, stream, head, true);
		spans = add_span(spans, stream, range_intersection(whole, windows_before(between.first)),
						 false);
		spans = add_span(spans, stream, range_intersection(whole, between), false);
		spans =
			add_span(spans, stream, range_intersection(whole, windows_from(between.end)), false);
		if (stream_window_start(stream, tail.first) < period->end)
			spans = add_span(spans, stream, tail, true);
	}
	return spans;
}

/* Counted from the start each time, so that the 31st stays the 31st after February. */
static TimestampTz
step_boundary(TimestampTz start, const Interval *step, int steps, Datum zone)
{
	Interval *offset = DatumGetIntervalP(
		DirectFunctionCall2(interval_mul, PointerGetDatum(step), Float8GetDatum(steps)));
	Interval calendar = {.day = offset->day, .month = offset->month};
	Interval clock = {.time = offset->time};
	Datum	 instant = TimestampTzGetDatum(start);
	Datum	 local = DirectFunctionCall2(timestamptz_zone, zone, instant);

	if (calendar.day != 0 || calendar.month != 0)
		instant = DirectFunctionCall2(
			timestamp_zone, zone,
			DirectFunctionCall2(timestamp_pl_interval, local, PointerGetDatum(&calendar)));
	pfree(offset);
	return DatumGetTimestampTz(
		DirectFunctionCall2(timestamptz_pl_interval, instant, PointerGetDatum(&clock)));
}

static double
nominal_length(const Interval *step)
{
	return (step->month * 30.0 + step->day) * USECS_PER_DAY + (double) step->time;
}

/*
 * What cannot be divided around an instant, if that is longer than a step, and otherwise the
 * instant alone. Each of several steps in a sealed leaf could only repeat the whole leaf.
 * Nodes may still have the rows of a window that is sealed here.
 */
static Period
indivisible_around(const Stream *stream, const List *shapes, TimestampTz instant,
				   const Interval *step, bool has_nodes)
{
	Period		former = period_in_former_leaves(shapes, (Period){instant, instant});
	WindowRange leaf = stream_leaf(stream, stream_window_at(stream, instant));
	Period		whole = stream_period(stream, leaf);
	int64 divisible_from = has_nodes ? stream->coarsened_before : stream_unsealed_from(stream);

	if (leaf.first < Min(divisible_from, stream->detail_from) &&
		leaf.first >= stream->expired_before && whole.start < instant &&
		nominal_length(step) < (double) whole.end - (double) whole.start)
		return (Period){Min(whole.start, former.start), Max(whole.end, former.end)};
	return nominal_length(step) < (double) former.end - (double) former.start
			   ? former
			   : (Period){instant, instant};
}

static void
check_series(Period during, const Interval *step)
{
	double step_length = nominal_length(step);

	if (TIMESTAMP_NOT_FINITE(during.start) || TIMESTAMP_NOT_FINITE(during.end))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("during must have a finite start and end"));
	if (step->month < 0 || step->day < 0 || step->time < 0 || step_length == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("step must be above zero, not \"%s\"", interval_text(step)));
	if (((double) during.end - (double) during.start) / step_length > MAX_STEPS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a series can have at most %d steps", MAX_STEPS),
				errhint("Use a longer step or a shorter period."));
}

Times
period_steps(const Stream *stream, Period during, const Interval *step, Datum zone, bool has_nodes)
{
	TimestampTz end = during.start;
	size_t		capacity = 16;
	Period	   *steps = HOST_ARRAY(Period, capacity);
	size_t		count = 0;
	List	   *shapes = former_shapes(stream);

	check_series(during, step);
	if (during.start < during.end)
		end = indivisible_around(stream, shapes, during.start, step, has_nodes).start;
	for (int number = 1; end < during.end; number++)
	{
		TimestampTz boundary = step_boundary(during.start, step, number, zone);

		CHECK_FOR_INTERRUPTS();
		if (boundary <= end)
			continue;
		if (count == capacity)
			steps = host_realloc(steps, sizeof(Period) * (capacity *= 2));
		steps[count] = (Period){
			end,
			indivisible_around(stream, shapes, Min(boundary, during.end), step, has_nodes).end};
		end = steps[count++].end;
	}
	return (Times){steps, count};
}
