/* The time that a question is about, and how it lies over the leaves. */
#ifndef SQM_STREAM_READ_TIMES_H
#define SQM_STREAM_READ_TIMES_H

#include "stream/store/store.h"

/* Sorted and apart, and none is empty. */
typedef struct Times
{
	const Period *periods;
	size_t		  count;
} Times;

/* Leaves that are all read the same way. */
typedef struct Span
{
	WindowRange leaves;
	bool		is_partial; /* the times hold only some of its one leaf */
	bool		is_sealed;
	bool		has_detail;
} Span;

/* For either kind of timestamp. */
extern Period period_of_range(Datum range);
extern Times  times_of_multirange(Datum multirange);

/* What lies within a period. Times with no array are all time. */
extern Times times_within(Times times, Period period);
extern bool	 times_hold(const Times *times, TimestampTz instant);

/* A list of Span, in order. */
extern List *times_split(const Stream *stream, Times times);

#define MAX_STEPS 100000

/*
 * Cut a period into steps, in the calendar of a time zone. Steps within a leaf that cannot be
 * divided are joined. With nodes, which may have kept more, that goes only for coarsened ones.
 */
extern Times period_steps(const Stream *stream, Period during, const Interval *step, Datum zone,
						  bool has_nodes);

#endif
