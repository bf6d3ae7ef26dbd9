/* A stream's round of upkeep, as the worker and sqm_maintain both do it. */
#ifndef SQM_STREAM_MAINTAIN_UPKEEP_H
#define SQM_STREAM_MAINTAIN_UPKEEP_H

#include "nodes/pg_list.h"

#include "stream/catalog/catalog.h"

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
	ErrorData *error;	 /* NULL if the step was done */
	bool	   is_new;	 /* whether the step's last attempt ended otherwise */
	bool	   has_more; /* it did a part of long work, and should be done again after a commit */
} StepFailure;

/*
 * Do one step in a subtransaction, as the stream's owner, and keep _sqm_failures
 * up to date. Only a cancel is thrown. Unless "even_if_idle", a step with nothing
 * to do writes nothing. The transaction must be READ COMMITTED.
 */
extern StepFailure attempt_step(int64 stream_id, UpkeepStep step, bool even_if_idle);

extern void report_step_failure(int level, const char *stream, UpkeepStep step,
								const ErrorData *error);

/*
 * Bring a stream's alerts up to the present, reading as the stream's owner. It
 * checks no rights, and writes nothing unless an alert changes. The transaction
 * must be READ COMMITTED, with a snapshot active.
 */
extern void evaluate_alerts(const Stream *stream);

/* After an evaluation has failed, so that no last state stands as if it were still known. */
extern void doubt_alerts(const Stream *stream);

#endif
