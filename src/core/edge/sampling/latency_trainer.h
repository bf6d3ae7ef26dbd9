/* Learning a latency model from timings, none of which is kept. */
#ifndef SQM_CORE_SAMPLING_LATENCY_TRAINER_H
#define SQM_CORE_SAMPLING_LATENCY_TRAINER_H

#include "core/edge/sampling/latency_model.h"

typedef struct LatencyTrainer LatencyTrainer;

extern LatencyTrainer *latency_trainer_create(int feature_count);
extern void latency_trainer_add(LatencyTrainer *trainer, int64_t readings, double latency,
								const double *features, int feature_count);

/* Needs at least one timing. */
extern LatencyModel latency_trainer_fit(const LatencyTrainer *trainer);

#endif
