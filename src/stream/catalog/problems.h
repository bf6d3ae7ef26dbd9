/* What is on record about the ways in which a stream differs from its source. */
#ifndef SQM_STREAM_CATALOG_PROBLEMS_H
#define SQM_STREAM_CATALOG_PROBLEMS_H

#include "core/storage/dirty.h"
#include "stream/catalog/stream.h"

typedef enum Problem
{
	PROBLEM_ROWS_SKIPPED,
	PROBLEM_SEALED_ROWS_CHANGED,
	PROBLEM_SEALED_ROWS_UNCOUNTED,
	PROBLEM_SEALED_ROWS_REPEATED,
	PROBLEM_READINGS_LOST,
	PROBLEM_PURGED, /* no fault, but only there can a late reading be an old one again */

	/* Those of gaps.h, which sqm_health does not show. */
	PROBLEM_GAP_NULL_TIME,
	PROBLEM_GAP_NO_POSITION,
	PROBLEM_GAP_WRAPPED,
	PROBLEM_GAP_UNREAD,
	PROBLEM_COUNT,
} Problem;

/* As stored, and as sqm_health shows them. The list ends in NULL. */
extern const char *const problem_codes[];

/*
 * Writers only append, so they never wait for each other. The ranges must be finished. Readings
 * below zero take some off the count.
 */
extern void problem_record(const Stream *stream, Problem problem, const DirtySet *windows,
						   int64 readings);
extern void problem_record_range(const Stream *stream, Problem problem, WindowRange windows,
								 int64 readings);

/* Tell the client of one of the three that concern sealed rows. */
extern void problem_warn(const Stream *stream, Problem problem);

/* The hull of the sealed windows whose rows are known to have been removed. */
extern WindowRange purged_windows(const Stream *stream);

/* These need STREAM_MAINTAIN_LOCK. The first leaves one row for each problem. */
extern void problems_condense(const Stream *stream);
extern void problems_clear_windows(const Stream *stream, WindowRange windows);
extern void problem_clear(const Stream *stream, Problem problem);

/* What problems_clear_windows() leaves alone. */
extern void gaps_clear(const Stream *stream, WindowRange windows);

/* A bit for each problem that is on record for any of the period. */
extern uint32 problems_during(const Stream *stream, Period period);

#define SOURCE_REPLACED "source_replaced"

typedef enum HealthCheck
{
	CHECK_DETACHES,
	CHECK_FORMER_NAMES,
	CHECK_EVENT_TRIGGERS,
	CHECK_RECORDS,
	CHECK_FAILURES,
	CHECK_MIRRORS,
	CHECK_SNAPSHOTS,
} HealthCheck;

/* A list of SqlRow: the problem, its period, its readings and the remedy. */
extern List *health_findings(const Stream *stream, HealthCheck check);

#endif
