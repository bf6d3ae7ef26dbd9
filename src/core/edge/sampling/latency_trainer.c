/* Fitting a latency model by least squares. */
#include "core/edge/sampling/latency_trainer.h"

#include <math.h>

#include "core/edge/sampling/least_squares.h"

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

	latency_check_readings(readings);
	latency_check_features(features, feature_count, trainer->feature_count, "the first row");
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
		if (!(fabs(fitted[i]) <= LATENCY_MAX_COEFFICIENT))
			host_fail(FAIL_OUT_OF_RANGE, "features differ too little to fit a latency model");
	model.curve = (LatencyCurve){fitted[1], fitted[0], fitted[terms - 1]};
	for (int i = 0; i < model.feature_count; i++)
		model.effects[i] =
			(FeatureEffect){trainer->origins[i], fitted[3 + 2 * i], fitted[2 + 2 * i]};
	return model;
}
