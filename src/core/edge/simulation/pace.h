/* How fast stations are, as measured, and how much they must shed to be in time. */
#ifndef SQM_CORE_SIMULATION_PACE_H
#define SQM_CORE_SIMULATION_PACE_H

#include "core/edge/simulation/round.h"

/* Time each station on made-up readings, so that the first plan has unit latencies. */
extern void pace_calibrate(City *city);

/* After planning: set each station's keep rate by the deadline method. */
extern void pace_for_deadline(Round *round, double deadline, double max_drop);

/* After the round: learn unit latencies and costs from it, and which stations are down. */
extern void pace_learn(const Round *round);

#endif
