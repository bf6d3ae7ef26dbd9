/*
 * Latency in microseconds as a function of a count of readings, learned from
 * recorded timings. Each feature shifts the fixed cost and the cost per reading.
 */
#ifndef SQM_CORE_SAMPLING_LATENCY_MODEL_H
#define SQM_CORE_SAMPLING_LATENCY_MODEL_H

#include "core/bytes.h"

#define LATENCY_MAX_FEATURES 32
#define LATENCY_MAX_COEFFICIENT 1e200
#define LATENCY_MODEL_MAX_BYTES (2 + VARINT_MAX_BYTES + 8 * (4 + 3 * LATENCY_MAX_FEATURES))

typedef struct LatencyCurve
{
	double fixed;
	double per_reading;
	double per_reading_squared; /* never negative */
} LatencyCurve;

/* What one unit of a feature, counted from its origin, adds to the curve. */
typedef struct FeatureEffect
{
	double origin;
	double fixed;
	double per_reading;
} FeatureEffect;

typedef struct LatencyModel
{
	int64_t		  timings;	/* how many it was trained on */
	double		  residual; /* the root mean square of its errors on those */
	LatencyCurve  curve;	/* with every feature at its origin */
	int			  feature_count;
	FeatureEffect effects[LATENCY_MAX_FEATURES];
} LatencyModel;

extern void latency_check_readings(int64_t readings);

/* "precedent" says, for the message, where the expected count comes from. */
extern void latency_check_features(const double *features, int count, int expected,
								   const char *precedent);

extern LatencyCurve latency_model_curve(const LatencyModel *model, const double *features,
										int feature_count);

/* In whole microseconds, and never negative. */
extern double latency_curve_at(const LatencyCurve *curve, int64_t readings);

/* The stored form. "out" needs room for LATENCY_MODEL_MAX_BYTES; the length is returned. */
extern size_t		latency_model_encode(const LatencyModel *model, uint8_t *out);
extern LatencyModel latency_model_decode(const uint8_t *bytes, size_t length);

#endif
