/* The steps of a window, in order. */
#include "core/edge/simulation/merging.h"
#include "core/edge/simulation/network.h"
#include "core/edge/simulation/pace.h"
#include "core/edge/simulation/simulation.h"

Round *
simulation_run_window(const Simulation *simulation, int64_t window, Watch *watches, int watch_count,
					  ReportListener *listener)
{
	City  *city = simulation->city;
	bool   has_deadline = simulation->deadline > 0;
	Round *round = round_create(city, simulation->source->open(simulation->source, window), watches,
								watch_count, random_mix(~simulation->seed) + (uint64_t) window);

	/* A station that is back says so. One that has failed cannot. */
	for (int i = 0; i < city->station_count; i++)
		city->stations[i].trusted |= city->stations[i].up;

	coordinator_plan(round, simulation->source, &simulation->plan);
	if (has_deadline)
		pace_for_deadline(round, simulation->deadline, simulation->max_drop);
	network_run(round, simulation->source, listener);
	merging_leave_out_stragglers(round);
	merging_run(round, has_deadline ? simulation->deadline : simulation->window_seconds);
	pace_learn(round);
	return round;
}
