/*
 * Showing other sessions how far this one has come, before it commits. It borrows the backend's
 * slots for pg_stat_progress_*, while no command of PostgreSQL's uses them.
 */
#ifndef SQM_STREAM_SOURCE_PROGRESS_H
#define SQM_STREAM_SOURCE_PROGRESS_H

#include "stream/catalog/catalog.h"

typedef enum TaskPhase
{
	TASK_WAITING,
	TASK_READING,
} TaskPhase;

/* It stands until the next report, or the end of the transaction. */
extern void progress_report(const Stream *stream, const char *task, TaskPhase phase, int64 rows,
							int64 expected_rows);

#endif
