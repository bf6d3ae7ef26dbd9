/*
 * Gaps: rows that a query of the table may count, and that the stream lacks or has elsewhere.
 * Plain SQL must not use a stream across one. So whoever reads rows into a stream puts their gaps
 * on record in the same transaction, and only reading all of a window again takes them off.
 */
#ifndef SQM_STREAM_SOURCE_GAPS_H
#define SQM_STREAM_SOURCE_GAPS_H

#include "stream/source/row.h"

#define FIRST_GAP PROBLEM_GAP_NULL_TIME
#define GAP_KINDS (PROBLEM_COUNT - FIRST_GAP)

/* Start from zeroes. It grows in the context in which it got its first gap. */
typedef struct Gaps
{
	DirtySet windows[GAP_KINDS];
} Gaps;

/* For a row that is ROW_SKIPPED. */
extern void gaps_add_skipped(Gaps *gaps, const Stream *stream, const Reading *reading);
extern void gaps_add(Gaps *gaps, Problem gap, WindowRange windows);
extern void gaps_record(Gaps *gaps, const Stream *stream);

/* As problems_during(). */
extern uint32 gaps_during(const Gaps *gaps, const Stream *stream, Period period);

/* A projected grid takes 263 degrees for -97, and ST_Intersects does not. Units are not known here.
 */
static inline bool
may_be_wrapped(const Reading *reading)
{
	return reading->source.srid != 0 && fabs(reading->source.x) > HALF_CIRCLE &&
		   fabs(reading->source.x) <= 3 * FULL_CIRCLE && fabs(reading->source.y) <= HALF_CIRCLE;
}

/* Plain SQL finds its periods and buckets only between these. */
static inline bool
is_at_edge_of_time(const Reading *reading)
{
	return reading->time < FIRST_CONVERTIBLE_TIME || reading->time >= LAST_CONVERTIBLE_TIME;
}

/* For a row that did give a reading. Most have none, and this is the quick way to tell. */
static inline bool
reading_has_gap(const Reading *reading)
{
	return may_be_wrapped(reading) || is_at_edge_of_time(reading);
}

extern void gaps_add_reading(Gaps *gaps, const Reading *reading);

#endif
