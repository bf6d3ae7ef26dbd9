/* Measuring stations, and sizing their samples. */
#include "core/edge/simulation/pace.h"

#define CALIBRATION_READINGS 131072
#define CALIBRATION_BATCH 1024

/* The clock may be too coarse to see a calibration at all. */
#define LEAST_COST 1e-12

static double
time_sketch(const City *city, double error)
{
	Sketch *sketch = sketch_create(error);
	Random	random = random_from_seed(0);
	double	time = 0;

	for (int done = 0; done < CALIBRATION_READINGS; done += CALIBRATION_BATCH)
	{
		double values[CALIBRATION_BATCH];
		double started;

		host_check_cancel();
		for (int i = 0; i < CALIBRATION_BATCH; i++)
			values[i] = random_uniform(&random);
		started = city->clock();
		sketch_add_many(sketch, values, CALIBRATION_BATCH);
		time += city->clock() - started;
	}
	sketch_free(sketch);
	return time;
}

void
pace_calibrate(City *city)
{
	for (Station *station = city->stations; station < city->stations + city->station_count;
		 station++)
	{
		const Station *twin = city->stations;

		while (twin->error != station->error)
			twin++;
		station->calibrated_cost =
			twin < station
				? twin->calibrated_cost
				: fmax(LEAST_COST, time_sketch(city, station->error) / CALIBRATION_READINGS);
		station->recent_cost = station->calibrated_cost;
		station->unit_latency = station->calibrated_cost * station->lag;
		station->next_hop = station->link_delay;
	}
}

void
pace_for_deadline(Round *round, double deadline, double max_drop)
{
	const City *city = round->city;
	double	   *volumes = HOST_ARRAY_ZERO(double, city->station_count);

	for (const Piece *piece = round->pieces; piece < round->pieces + round->piece_count; piece++)
		for (int i = 0; i < piece->share_count; i++)
			volumes[piece->shares[i].station] += piece->volume * piece->shares[i].fraction;

	for (int i = 0; i < city->station_count; i++)
	{
		const Station *station = &city->stations[i];
		int64_t		   arrivals = (int64_t) ceil(volumes[i]);
		double		   budget = deadline - round->planning_time - station->next_hop;
		CostLearner	   learner = station->learner;

		if (arrivals == 0)
			continue;
		if (learner.batches == 0)
			cost_learner_update(&learner, arrivals, arrivals,
								station->unit_latency * (double) arrivals);
		round->work[i].keep_rate =
			(double) cost_learner_decide(&learner, arrivals, budget, max_drop).keep /
			(double) arrivals;
	}
	host_free(volumes);
}

void
pace_learn(const Round *round)
{
	for (int i = 0; i < round->city->station_count; i++)
	{
		Station			  *station = &round->city->stations[i];
		const StationWork *work = &round->work[i];

		/* A few readings cost more each than many would, so the calibration keeps a say. */
		double cost =
			(work->sketch_time / station->lag + station->calibrated_cost * CALIBRATION_READINGS) /
			(double) (work->kept + CALIBRATION_READINGS);

		station->trusted = station->up;
		station->recent_cost = (station->recent_cost + cost) / 2;
		station->unit_latency = station->recent_cost * station->lag;
		cost_learner_update(&station->learner, work->arrived, work->kept, work->sketch_time);
	}
}
