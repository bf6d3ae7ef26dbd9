/* The sampling-number decision, the latency model and the cost learner. */
#include <float.h>

#include "core/random.h"
#include "core/edge/sampling/cost.h"
#include "core/edge/sampling/latency_trainer.h"
#include "harness.h"
#include "readings.h"

static void
floor_matches_integer_arithmetic(void)
{
	for (int percent = 0; percent < 100; percent++)
		for (int64_t arrivals = 0; arrivals <= 1000; arrivals++)
			CHECK(sampling_floor(arrivals, percent / 100.0) ==
					  ((100 - percent) * arrivals + 99) / 100,
				  "%d%% of %d", percent, (int) arrivals);
	CHECK(sampling_floor(INT64_MAX, 1 - DBL_EPSILON / 2) >= 1, "nothing is kept");
	CHECK(sampling_floor(INT64_MAX, 0) == INT64_MAX, "something is dropped");
	CHECK_FAILS(sampling_floor(10, NAN), "max_drop");
}

/* Judge each count in turn, in integers, as the algorithm is stated. */
static void
decision_matches_brute_force(void)
{
	Random random = random_from_seed(1);

	for (int trial = 0; trial < 20000; trial++)
	{
		int64_t			 arrivals = random_below(&random, 200);
		int64_t			 last = 1 + random_below(&random, 200);
		int64_t			 processing = random_below(&random, 900);
		int64_t			 communication = random_below(&random, 400);
		int64_t			 elsewhere = random_below(&random, 1100);
		int64_t			 fixed = random_below(&random, 200);
		int64_t			 each = random_below(&random, 9);
		bool			 learned = trial % 2;
		LatencyCurve	 curve = {fixed, each, 0};
		SamplingRequest	 request = {.deadline = 1000,
									.arrivals = arrivals,
									.max_drop = 0.75,
									.past = floor(elsewhere / 2.0),
									.next = ceil(elsewhere / 2.0),
									.last_count = last,
									.processing = processing,
									.communication = communication,
									.learned_processing = learned ? &curve : NULL};
		SamplingDecision decision = sampling_decide(&request);
		int64_t			 budget = (1000 - elsewhere) * last;
		int64_t			 keep = arrivals;
		int64_t			 cost;

		for (;; keep--)
		{
			int64_t by_rule = (processing + communication) * keep;

			cost = learned ? (fixed + each * keep) * last + communication * keep : by_rule;
			if ((by_rule <= budget && cost <= budget) || keep == (arrivals + 3) / 4)
				break;
		}
		CHECK(decision.keep == keep && decision.meets_deadline == (cost <= budget),
			  "trial %d keeps %d, not %d", trial, (int) decision.keep, (int) keep);
	}
}

static LatencyModel
train(double bend, double noise, Random *random)
{
	LatencyTrainer *trainer = latency_trainer_create(3);

	for (int i = 0; i < 400; i++)
	{
		double count = (double) random_below(random, 10000);
		double size = random_between(random, 1, 5);

		/* Besides the size, one feature never changes and one repeats it far from zero. */
		latency_trainer_add(trainer, (int64_t) count,
							5000 + 3 * size * count + bend * count * count +
								noise * random_normal(random),
							(double[]){size, 7, size + 1e6}, 3);
	}
	return latency_trainer_fit(trainer);
}

static double
predict(const LatencyModel *model, int64_t readings, double size)
{
	LatencyCurve curve = latency_model_curve(model, (double[]){size, 7, size + 1e6}, 3);

	return latency_curve_at(&curve, readings);
}

static void
model_recovers_the_law_behind_its_timings(void)
{
	Random		 random = random_from_seed(2);
	LatencyModel straight = train(0, 0, &random);
	LatencyModel bent = train(0.01, 0, &random);

	CHECK(predict(&straight, 100000, 10) == 3005000, "%g", predict(&straight, 100000, 10));
	CHECK(predict(&bent, 20000, 2) == 4125000, "%g", predict(&bent, 20000, 2));
	for (int trial = 0; trial < 50; trial++)
	{
		LatencyModel noisy = train(0, 1000, &random);

		CHECK(fabs(predict(&noisy, 1000000, 3) / 9005000 - 1) < 0.01, "noise bent the model");
		CHECK(fabs(noisy.residual - 1000) < 150, "the residual is %g", noisy.residual);
	}
}

static void
damaged_models_are_refused_or_usable(void)
{
	static Random random;
	static int	  refused;
	LatencyModel  model = train(0.01, 100, &random);
	uint8_t		  bytes[LATENCY_MODEL_MAX_BYTES];
	size_t		  length = latency_model_encode(&model, bytes);

	for (volatile size_t cut = 0; cut < length; cut++)
		CHECK_FAILS(latency_model_decode(bytes, cut), "truncated");
	for (volatile int trial = 0; trial < 20000; trial++)
	{
		uint8_t damaged[LATENCY_MODEL_MAX_BYTES];

		memcpy(damaged, bytes, length);
		for (int i = 0; i < 3; i++)
			damaged[random_below(&random, length)] = (uint8_t) random_bits(&random);
		if (setjmp(*catch_next_failure()) == 0)
		{
			LatencyModel accepted = latency_model_decode(damaged, length);

			stop_catching_failures();
			CHECK(isfinite(predict(&accepted, INT64_MAX, 1e29)), "trial %d overflows", trial);
		}
		else
			refused++;
	}
	CHECK(refused > 1000 && refused < 19000, "%d were refused", refused);
}

/* A machine whose true costs the learner has to find, for a budget of 1. */
typedef struct Machine
{
	double per_batch;
	double per_arrival;
	double per_kept;
	double noise;
	double drift;
	double stall_share;
	bool   bursts;
} Machine;

static void
check_learner_on(Machine machine, uint64_t seed)
{
	Random		random = random_from_seed(seed);
	CostLearner learner = {0};
	double		load = 0;
	double		feasible = 0, on_time = 0, kept = 0, possible = 0;

	for (int batch = 0; batch < 2000; batch++)
	{
		int64_t arrivals = machine.bursts ? 5000 + random_below(&random, 20000) : 20000;
		int64_t keep = cost_learner_decide(&learner, arrivals, 1, 0.9).keep;
		double	pace = exp(load + machine.noise * random_normal(&random)) *
					  (random_uniform(&random) < machine.stall_share ? 10 : 1);
		double unavoidable = machine.per_batch + machine.per_arrival * arrivals;
		double most = fmin(arrivals, (1 / pace - unavoidable) / machine.per_kept);

		CHECK(keep <= arrivals && keep * 10 >= arrivals, "%d of %d", (int) keep, (int) arrivals);
		cost_learner_update(&learner, arrivals, keep,
							pace * (unavoidable + machine.per_kept * keep));
		load = 0.98 * load + machine.drift * random_normal(&random);
		if (most * 10 >= arrivals)
		{
			feasible++;
			on_time += keep <= most;
			kept += fmin(keep, most);
			possible += most;
		}
	}
	CHECK(feasible > 1500 && on_time >= 0.95 * feasible && kept >= 0.85 * possible,
		  "seed %d: %g of %g on time, and %g of the most kept", (int) seed, on_time, feasible,
		  kept / possible);
}

static void
learner_is_on_time_without_waste(void)
{
	static const Machine machines[] = {
		{0, 0, 1e-4, 0, 0, 0, true},
		{0, 0, 1e-4, 0.04, 0.02, 0, false},
		{0.1, 1e-5, 8e-5, 0.03, 0.02, 0, true},
		{0.1, 1e-5, 8e-5, 0.03, 0.02, 0, false},
		{0.05, 2e-5, 4e-5, 0.02, 0.01, 0.01, true},
	};

	for (size_t i = 0; i < sizeof(machines) / sizeof(machines[0]); i++)
		for (int repeat = 0; repeat < 4; repeat++)
			check_learner_on(machines[i], 10 * i + repeat);
}

/* Rivals take turns of 0.35 of the deadline, so a batch loses a whole number of them. */
static double
time_beside_rivals(double work, int rivals, Random *random)
{
	double turns = floor(work / 0.35 + random_uniform(random));

	return work + 0.35 * turns * rivals;
}

/* Stalls come at random, more often in a longer batch. */
static double
time_with_stalls(double work, Random *random)
{
	return random_uniform(random) < work / 5 ? work - 0.3 * log(1 - random_uniform(random)) : work;
}

static void
learner_is_on_time_when_a_load_starts_halfway(void)
{
	for (int run = 0; run < 30; run++)
	{
		Random		random = random_from_seed(run);
		CostLearner learner = {0};
		int			on_time = 0;
		double		kept = 0;

		for (int batch = 0; batch < 600; batch++)
		{
			int64_t arrivals = 2400 + random_below(&random, 5000);
			int64_t keep = cost_learner_decide(&learner, arrivals, 1, 0.95).keep;
			double	time = keep / 4000.0 * exp(0.04 * random_normal(&random));

			if (batch >= 300)
				time = run % 3 == 0 ? time_with_stalls(time, &random)
									: time_beside_rivals(time, run % 3, &random);
			cost_learner_update(&learner, arrivals, keep, time);
			on_time += time <= 1;
			kept += batch >= 300 ? keep / 300.0 : 0;
		}
		/* The floor would average 245. */
		CHECK(on_time >= 570 && kept > 500, "run %d: %d on time, keeping %g", run, on_time, kept);
	}
}

static void
learner_recovers_from_a_misleading_start(void)
{
	CostLearner learner = {0};
	int64_t		keep = 0;

	CHECK(cost_learner_decide(&learner, 1000000, 1, 0.5).keep == 1000000, "it shed blindly");

	/* A tiny first batch is all overhead, which makes readings look a thousand times dearer. */
	cost_learner_update(&learner, 1, 1, 1001);
	for (int batch = 0; batch < 3; batch++)
	{
		keep = cost_learner_decide(&learner, 100000, 150000, 0.5).keep;
		cost_learner_update(&learner, 100000, keep, 1000.0 + keep);
	}
	CHECK(keep == 100000, "it still keeps only %d", (int) keep);
	CHECK(cost_learner_decide(&learner, 100000, -5, 0.5).keep == 50000, "not the floor");
	CHECK(!cost_learner_decide(&learner, 100000, 20000, 0.5).meets_deadline, "the floor is late");
}

static void
learner_survives_any_timings(void)
{
	Random		random = random_from_seed(3);
	CostLearner learner = {0};

	for (int batch = 0; batch < 100000; batch++)
	{
		int64_t			 arrivals = (int64_t) exp(random_between(&random, -1, 20));
		SamplingDecision decision = cost_learner_decide(&learner, arrivals, 1000, 0.5);

		CHECK(decision.keep <= arrivals && 2 * decision.keep >= arrivals &&
				  isfinite(decision.predicted),
			  "batch %d", batch);
		cost_learner_update(&learner, arrivals, decision.keep,
							floor(exp(random_between(&random, -1, 20))));
	}
	for (int batch = 0; batch < 10; batch++)
		cost_learner_update(&learner, 1000, 1000, 500);
	CHECK(fabs(cost_learner_predict(&learner, 1000, 1000) - 500) < 25, "it predicts %g",
		  cost_learner_predict(&learner, 1000, 1000));
}

int
main(void)
{
	RUN(floor_matches_integer_arithmetic);
	RUN(decision_matches_brute_force);
	RUN(model_recovers_the_law_behind_its_timings);
	RUN(damaged_models_are_refused_or_usable);
	RUN(learner_recovers_from_a_misleading_start);
	RUN(learner_is_on_time_without_waste);
	RUN(learner_is_on_time_when_a_load_starts_halfway);
	RUN(learner_survives_any_timings);
	return 0;
}
