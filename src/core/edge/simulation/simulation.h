/* One unit window through the whole system. See docs/simulator.md. */
#ifndef SQM_CORE_SIMULATION_SIMULATION_H
#define SQM_CORE_SIMULATION_SIMULATION_H

#include "core/edge/simulation/coordinator.h"

typedef struct Simulation
{
	City		 *city; /* calibrated */
	ReportSource *source;
	PlanSettings  plan;
	double		  window_seconds;
	double		  deadline; /* 0 if there is none */
	double		  max_drop;
	uint64_t	  seed;
} Simulation;

/*
 * Plan, play and merge a window, and learn from it. Each watch needs its area and
 * its bound. The listener may be NULL.
 */
extern Round *simulation_run_window(const Simulation *simulation, int64_t window, Watch *watches,
									int watch_count, ReportListener *listener);

#endif
