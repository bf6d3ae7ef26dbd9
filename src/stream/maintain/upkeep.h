/* A stream's round of upkeep, as the worker and sqm_maintain both do it. */
#ifndef SQM_STREAM_UPKEEP_H
#define SQM_STREAM_UPKEEP_H

#include "nodes/pg_list.h"

/* Steps fail apart, so alerts are evaluated even while maintenance cannot be done. */
typedef enum UpkeepStep
{
	STEP_MAINTENANCE,
	STEP_MIRRORING,
	STEP_ALERTS,
	STEP_COUNT,
} UpkeepStep;

typedef struct StepFailure
{
	ErrorData *error;  /* NULL if the step was done */
	bool	   is_new; /* whether the step's last attempt ended otherwise */
} StepFailure;

/*
 * Do one step in a subtransaction, as the stream's owner, and keep _sqm_failures
 * up to date. Only a cancel is thrown. Unless "even_if_idle", a step with nothing
 * to do writes nothing. The transaction must be READ COMMITTED.
 */
extern StepFailure attempt_step(int64 stream_id, UpkeepStep step, bool even_if_idle);

extern void report_step_failure(int level, const char *stream, UpkeepStep step,
								const ErrorData *error);

#endif
