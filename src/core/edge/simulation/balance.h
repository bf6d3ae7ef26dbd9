/*
 * EBD minimises the time of the slowest sketch, as if a station built all of its sketches at once.
 * It gives every piece that has time to spare to the most accurate station in reach, which then
 * has the most to do, and the largest sketches. Balancing spends the error that is left over on
 * fewer and smaller sketches, and on an even load.
 */
#ifndef SQM_CORE_SIMULATION_BALANCE_H
#define SQM_CORE_SIMULATION_BALANCE_H

#include "core/edge/simulation/coordinator.h"

typedef struct Placement
{
	const Candidates *candidates;
	double			 *fractions; /* one for each of them */
	double			  ceiling;	 /* the most that the piece may err by itself */
} Placement;

/*
 * Change the fractions, of which each piece has a set. The objective gets no worse. No watch's
 * error rises past its bound, nor a cell's past the settings' epsilon.
 */
extern void balance_placements(const Round *round, const PlanSettings *settings,
							   Placement *placements);

#endif
