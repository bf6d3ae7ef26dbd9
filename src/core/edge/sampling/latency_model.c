/* Using and storing a latency model. The format is in docs/formats/latency-model.md. */
#include "core/edge/sampling/latency_model.h"

#include <math.h>

#define FORMAT_VERSION 1

/* Within this and LATENCY_MAX_COEFFICIENT, no sum or prediction can overflow. */
#define MAX_FEATURE 1e30

void
latency_check_readings(int64_t readings)
{
	if (readings < 0)
		host_fail(FAIL_PARAMETER, "readings must be at least 0, not %lld", (long long) readings);
}

void
latency_check_features(const double *features, int count, int expected, const char *precedent)
{
	if (count != expected)
		host_fail(FAIL_PARAMETER, "features must have length %d, as in %s, not %d", expected,
				  precedent, count);
	for (int i = 0; i < count; i++)
		if (!(fabs(features[i]) <= MAX_FEATURE))
			host_fail(FAIL_PARAMETER, "features must be between %g and %g, not %g", -MAX_FEATURE,
					  MAX_FEATURE, features[i]);
}

LatencyCurve
latency_model_curve(const LatencyModel *model, const double *features, int feature_count)
{
	LatencyCurve curve = model->curve;

	latency_check_features(features, feature_count, model->feature_count, "the model");
	for (int i = 0; i < feature_count; i++)
	{
		const FeatureEffect *effect = &model->effects[i];

		curve.fixed += effect->fixed * (features[i] - effect->origin);
		curve.per_reading += effect->per_reading * (features[i] - effect->origin);
	}
	return curve;
}

double
latency_curve_at(const LatencyCurve *curve, int64_t readings)
{
	double count = (double) readings;

	latency_check_readings(readings);
	return fmax(
		0, round(curve->fixed + count * (curve->per_reading + count * curve->per_reading_squared)));
}

size_t
latency_model_encode(const LatencyModel *model, uint8_t *out)
{
	uint8_t *next = out;

	*next++ = FORMAT_VERSION;
	*next++ = (uint8_t) model->feature_count;
	next = put_varint(next, (uint64_t) model->timings);
	next = put_double(next, model->residual);
	next = put_double(next, model->curve.fixed);
	next = put_double(next, model->curve.per_reading);
	next = put_double(next, model->curve.per_reading_squared);
	for (int i = 0; i < model->feature_count; i++)
	{
		next = put_double(next, model->effects[i].origin);
		next = put_double(next, model->effects[i].fixed);
		next = put_double(next, model->effects[i].per_reading);
	}
	return (size_t) (next - out);
}

static double
take_between(ByteReader *reader, const char *name, double low, double high)
{
	double number = take_double(reader);

	if (!(number >= low && number <= high))
		host_fail(FAIL_CORRUPT, "invalid latency model: %s must be between %g and %g, not %g", name,
				  low, high, number);
	return number;
}

static double
take_coefficient(ByteReader *reader)
{
	return take_between(reader, "a coefficient", -LATENCY_MAX_COEFFICIENT, LATENCY_MAX_COEFFICIENT);
}

LatencyModel
latency_model_decode(const uint8_t *bytes, size_t length)
{
	ByteReader	 reader = {bytes, bytes + length, "latency model"};
	LatencyModel model = {0};
	int			 version = take_byte(&reader);

	if (version != FORMAT_VERSION)
		host_fail(FAIL_CORRUPT, "invalid latency model: its version must be %d, not %d",
				  FORMAT_VERSION, version);
	model.feature_count = take_byte(&reader);
	if (model.feature_count > LATENCY_MAX_FEATURES)
		host_fail(FAIL_CORRUPT, "invalid latency model: it must have at most %d features, not %d",
				  LATENCY_MAX_FEATURES, model.feature_count);
	model.timings = (int64_t) take_varint(&reader);
	if (model.timings < 1)
		host_fail(FAIL_CORRUPT, "invalid latency model: it must have at least 1 timing, not %lld",
				  (long long) model.timings);

	model.residual = take_between(&reader, "the residual", 0, LATENCY_MAX_COEFFICIENT);
	model.curve.fixed = take_coefficient(&reader);
	model.curve.per_reading = take_coefficient(&reader);
	model.curve.per_reading_squared = take_between(&reader, "the bend", 0, LATENCY_MAX_COEFFICIENT);
	for (int i = 0; i < model.feature_count; i++)
	{
		model.effects[i].origin = take_between(&reader, "an origin", -MAX_FEATURE, MAX_FEATURE);
		model.effects[i].fixed = take_coefficient(&reader);
		model.effects[i].per_reading = take_coefficient(&reader);
	}
	if (bytes_left(&reader) > 0)
		host_fail(FAIL_CORRUPT, "invalid latency model: it has bytes after its end");
	return model;
}
