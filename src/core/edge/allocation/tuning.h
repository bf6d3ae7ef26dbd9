/*
 * Tuning a model in the closed loop. Training learns what becomes of one query. Tuning replays a
 * log under many models, and so also sees what each choice does to the queries that follow.
 */
#ifndef SQM_CORE_ALLOCATION_TUNING_H
#define SQM_CORE_ALLOCATION_TUNING_H

#include "core/edge/allocation/model.h"
#include "core/edge/allocation/query_log.h"

#define TUNING_MAX_ROUNDS 1000

/* Leaves room for a fuzzy set above it. */
#define TUNING_MAX_MIN_RELEVANCE 0.95

/* The counts are at least 1, and nothing is past its limit. */
typedef struct TuningOptions
{
	QueueRules rules;
	int		   rounds; /* of the search */
	uint64_t   seed;
} TuningOptions;

#define TUNING_DEFAULTS ((TuningOptions){{20, 0.5}, 20, 0})

/* The model under which the fewest queries failed. Sorts the log. */
extern AllocationModel *tuning_run(LoggedQuery *log, int count, const TuningOptions *options);

#endif
