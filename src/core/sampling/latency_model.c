/* Training, using and storing a latency model. The format is in docs/formats/latency-model.md. */
#include "core/sampling/latency_model.h"

#include <math.h>

#include "core/sampling/least_squares.h"

#define FORMAT_VERSION 1

/* Within these, no sum or prediction can overflow. */
#define MAX_FEATURE 1e30
#define MAX_COEFFICIENT 1e200

/* A bend ruins extrapolation if it is noise, so it must stand this many standard errors clear. */
#define BEND_SIGNIFICANCE 4

/* A bend that explains less than this share of the squared latencies is rounding error. */
#define BEND_LEAST_SHARE 1e-12

/*
 * The terms are the count, a constant, two for each feature, and the squared
 * count. Where the timings cannot tell terms apart the earlier one wins, so
 * timings at a single count give the rule of three.
 */
#define TERMS(feature_count) (3 + 2 * (feature_count))

_Static_assert(TERMS(LATENCY_MAX_FEATURES) <= LEAST_SQUARES_MAX_TERMS, "too many terms");

struct LatencyTrainer
{
	int64_t timings;
	int		feature_count;
	double	origins[LATENCY_MAX_FEATURES]; /* the first row, taken off all to keep precision */
	double	sums[];
};

static void
check_readings(int64_t readings)
{
	if (readings < 0)
		host_fail(FAIL_PARAMETER, "readings must be at least 0, not %lld", (long long) readings);
}

static void
check_features(const double *features, int count, int expected, const char *precedent)
{
	if (count != expected)
		host_fail(FAIL_PARAMETER, "features must have length %d, as in %s, not %d", expected,
				  precedent, count);
	for (int i = 0; i < count; i++)
		if (!(fabs(features[i]) <= MAX_FEATURE))
			host_fail(FAIL_PARAMETER, "features must be between %g and %g, not %g", -MAX_FEATURE,
					  MAX_FEATURE, features[i]);
}

LatencyTrainer *
latency_trainer_create(int feature_count)
{
	LatencyTrainer *trainer;

	if (feature_count > LATENCY_MAX_FEATURES)
		host_fail(FAIL_LIMIT, "features must have length %d or less, not %d", LATENCY_MAX_FEATURES,
				  feature_count);
	trainer = host_alloc_zero(sizeof(LatencyTrainer) +
							  sizeof(double) * LEAST_SQUARES_SUMS(TERMS(feature_count)));
	trainer->feature_count = feature_count;
	return trainer;
}

void
latency_trainer_add(LatencyTrainer *trainer, int64_t readings, double latency,
					const double *features, int feature_count)
{
	double count = (double) readings;
	double row[LEAST_SQUARES_MAX_TERMS + 1] = {count, 1};
	int	   terms = TERMS(feature_count);

	check_readings(readings);
	check_features(features, feature_count, trainer->feature_count, "the first row");
	for (int i = 0; i < feature_count; i++)
	{
		if (trainer->timings == 0)
			trainer->origins[i] = features[i];
		row[2 + 2 * i] = (features[i] - trainer->origins[i]) * count;
		row[3 + 2 * i] = features[i] - trainer->origins[i];
	}
	row[terms - 1] = count * count;
	row[terms] = latency;
	least_squares_add(trainer->sums, terms, row, 1);
	trainer->timings++;
}

/* Fit with the squared count if the timings clearly bend upwards, and otherwise without. */
static double
fit_coefficients(const LatencyTrainer *trainer, double *coefficients)
{
	int	   terms = TERMS(trainer->feature_count);
	double freedom = (double) (trainer->timings - terms);
	double total = trainer->sums[LEAST_SQUARES_SUMS(terms) - 1];
	bool   wanted[LEAST_SQUARES_MAX_TERMS];
	double bent[LEAST_SQUARES_MAX_TERMS];
	double bent_squares;
	double straight_squares;
	double gain;

	memset(wanted, true, sizeof(wanted));
	bent_squares = least_squares_solve(trainer->sums, terms, wanted, bent);
	wanted[terms - 1] = false;
	straight_squares = least_squares_solve(trainer->sums, terms, wanted, coefficients);

	gain = straight_squares - bent_squares;
	if (bent[terms - 1] <= 0 || gain <= BEND_LEAST_SHARE * total ||
		gain * freedom <= BEND_SIGNIFICANCE * BEND_SIGNIFICANCE * bent_squares)
		return straight_squares;
	memcpy(coefficients, bent, sizeof(double) * terms);
	return bent_squares;
}

LatencyModel
latency_trainer_fit(const LatencyTrainer *trainer)
{
	LatencyModel model = {.timings = trainer->timings, .feature_count = trainer->feature_count};
	int			 terms = TERMS(trainer->feature_count);
	double		 fitted[LEAST_SQUARES_MAX_TERMS];

	model.residual = sqrt(fit_coefficients(trainer, fitted) / (double) trainer->timings);
	for (int i = 0; i < terms; i++)
		if (!(fabs(fitted[i]) <= MAX_COEFFICIENT))
			host_fail(FAIL_OUT_OF_RANGE, "features differ too little to fit a latency model");
	model.curve = (LatencyCurve){fitted[1], fitted[0], fitted[terms - 1]};
	for (int i = 0; i < model.feature_count; i++)
		model.effects[i] =
			(FeatureEffect){trainer->origins[i], fitted[3 + 2 * i], fitted[2 + 2 * i]};
	return model;
}

LatencyCurve
latency_model_curve(const LatencyModel *model, const double *features, int feature_count)
{
	LatencyCurve curve = model->curve;

	check_features(features, feature_count, model->feature_count, "the model");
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

	check_readings(readings);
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
	return take_between(reader, "a coefficient", -MAX_COEFFICIENT, MAX_COEFFICIENT);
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

	model.residual = take_between(&reader, "the residual", 0, MAX_COEFFICIENT);
	model.curve.fixed = take_coefficient(&reader);
	model.curve.per_reading = take_coefficient(&reader);
	model.curve.per_reading_squared = take_between(&reader, "the bend", 0, MAX_COEFFICIENT);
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
