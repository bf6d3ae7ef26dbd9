/* What a writer has to put on record beside its readings: skipped rows, problems and gaps. */
#ifndef SQM_STREAM_CAPTURE_PROBLEM_LOG_H
#define SQM_STREAM_CAPTURE_PROBLEM_LOG_H

#include "stream/store/store.h"

/* Start with only the memory set. */
typedef struct ProblemLog
{
	MemoryContext memory;
	int64		  skipped;
	int64		  skipped_in_fault; /* less the skipped rows that were repaired or deleted */
	SketchMap	 *problems; /* counts of readings, by window and with the problem as group */
	Gaps		 *gaps;
} ProblemLog;

extern bool problem_log_is_empty(const ProblemLog *log);

/* Count a row that gives no reading, and one such that was repaired or deleted. */
extern void problem_log_skip(ProblemLog *log, SkipCause cause);
extern void problem_log_unskip(ProblemLog *log, SkipCause cause);

/* The first, for a row of the source, which leaves a gap. */
extern void problem_log_skip_row(ProblemLog *log, const Stream *stream, const Reading *reading);

extern void problem_log_add(ProblemLog *log, Problem problem, int64 window, int64 readings);
extern void problem_log_add_unread(ProblemLog *log, WindowRange windows);

/* For one that reading_has_gap(). */
extern void problem_log_add_reading(ProblemLog *log, const Reading *reading);

/* Call it in the log's memory. */
extern void problem_log_record(const ProblemLog *log, const Stream *stream);

#endif
