/* Stored latency models. */
#include "core/edge/sampling/decision.h"
#include "core/edge/sampling/latency_trainer.h"
#include "fuzz.h"

void
fuzz_seeds(void)
{
	static const int feature_counts[] = {0, 1, 3, LATENCY_MAX_FEATURES};
	Random			 random = random_from_seed(1);

	for (size_t i = 0; i < sizeof(feature_counts) / sizeof(*feature_counts); i++)
	{
		LatencyTrainer *trainer = latency_trainer_create(feature_counts[i]);
		uint8_t			bytes[LATENCY_MODEL_MAX_BYTES];
		LatencyModel	model;

		for (int64_t readings = 1; readings <= 200; readings++)
			latency_trainer_add(trainer, readings, (double) (50 + readings * readings),
								draw_readings(&random, LOGNORMAL, AS_DRAWN, LATENCY_MAX_FEATURES),
								feature_counts[i]);
		model = latency_trainer_fit(trainer);
		add_seed(bytes, latency_model_encode(&model, bytes));
	}
}

static void
decide_with(const LatencyModel *model, double feature, int64_t arrivals)
{
	double			 features[LATENCY_MAX_FEATURES];
	LatencyCurve	 curve;
	SamplingDecision decision;

	for (int i = 0; i < model->feature_count; i++)
		features[i] = feature;
	curve = latency_model_curve(model, features, model->feature_count);
	decision = sampling_decide(&(SamplingRequest){
		.deadline = 1e6, .arrivals = arrivals, .max_drop = 0.5, .learned_processing = &curve});
	CHECK(decision.keep >= arrivals / 2 - 1024 && decision.keep <= arrivals, "it keeps %lld",
		  (long long) decision.keep);
	CHECK(isfinite(decision.predicted) && decision.predicted >= 0, "%g", decision.predicted);
}

void
fuzz_input(const uint8_t *bytes, size_t length)
{
	LatencyModel model = latency_model_decode(bytes, length);
	uint8_t		 stored[LATENCY_MODEL_MAX_BYTES];
	uint8_t		 again[LATENCY_MODEL_MAX_BYTES];

	stop_catching_failures();
	decide_with(&model, 0, 0);
	decide_with(&model, 1, 100000);
	decide_with(&model, -1e30, INT64_MAX);

	length = latency_model_encode(&model, stored);
	model = latency_model_decode(stored, length);
	CHECK(latency_model_encode(&model, again) == length && memcmp(stored, again, length) == 0,
		  "storing changed the model");
}
