/* The last hop: which sketches to wait for, and which station merges each monitor's. */
#ifndef SQM_CORE_SIMULATION_MERGING_H
#define SQM_CORE_SIMULATION_MERGING_H

#include "core/edge/simulation/round.h"

/* Do without the sketches of stations that fell far behind, if every watch can afford that. */
extern void merging_leave_out_stragglers(Round *round);

/*
 * Give each watch its answer, merged by the station that allocation scoring
 * picks. Each station then hears how long that hop took. "deadline" is above 0.
 */
extern void merging_run(Round *round, double deadline);

#endif
