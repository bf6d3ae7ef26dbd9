/* Gathering the windows that have gaps. */
#include "postgres.h"

#include "stream/source/gaps.h"

/* Past this many ranges, one around them all will do. */
#define MAX_RANGES 4096

void
gaps_add(Gaps *gaps, Problem gap, WindowRange windows)
{
	DirtySet *known = &gaps->windows[gap - FIRST_GAP];

	if (known->range_count == MAX_RANGES)
	{
		dirty_finish(known);
		if (known->range_count > MAX_RANGES / 2)
		{
			known->ranges[0].end = known->ranges[known->range_count - 1].end;
			known->range_count = 1;
		}
	}
	dirty_add_range(known, windows);
}

/* A row that has no window stands at the end of time whose scan would find it. */
void
gaps_add_skipped(Gaps *gaps, const Stream *stream, const Reading *reading)
{
	WindowRange earliest = windows_before(stream_window_at(stream, FIRST_CONVERTIBLE_TIME) + 1);
	WindowRange latest = windows_from(stream_window_at(stream, LAST_CONVERTIBLE_TIME));

	switch (reading->skip_cause)
	{
		case SKIP_NULL_VALUE:
			break;
		case SKIP_FILTER_ERROR:
			gaps_add(gaps, PROBLEM_GAP_UNREAD, ALL_WINDOWS);
			break;
		case SKIP_NO_TIME:
			gaps_add(gaps, reading->time == NULL_TIME ? PROBLEM_GAP_NULL_TIME : PROBLEM_GAP_UNREAD,
					 reading->time > 0 ? latest : earliest);
			break;
		default:
			gaps_add(gaps,
					 reading->skip_cause == SKIP_NO_POSITION ? PROBLEM_GAP_NO_POSITION
															 : PROBLEM_GAP_UNREAD,
					 (WindowRange){reading->window, reading->window + 1});
	}
}

void
gaps_add_reading(Gaps *gaps, const Reading *reading)
{
	gaps_add(gaps, is_at_edge_of_time(reading) ? PROBLEM_GAP_UNREAD : PROBLEM_GAP_WRAPPED,
			 (WindowRange){reading->window, reading->window + 1});
}

void
gaps_record(Gaps *gaps, const Stream *stream)
{
	for (int kind = 0; kind < GAP_KINDS; kind++)
		if (!dirty_is_empty(&gaps->windows[kind]))
		{
			dirty_finish(&gaps->windows[kind]);
			problem_record(stream, FIRST_GAP + kind, &gaps->windows[kind], 0);
		}
}

uint32
gaps_during(const Gaps *gaps, const Stream *stream, Period period)
{
	uint32 found = 0;

	for (int kind = 0; kind < GAP_KINDS; kind++)
		for (size_t i = 0; i < gaps->windows[kind].range_count; i++)
		{
			Period gap = stream_period(stream, gaps->windows[kind].ranges[i]);

			found |= (uint32) (gap.start < period.end && period.start < gap.end)
					 << (FIRST_GAP + kind);
		}
	return found;
}
