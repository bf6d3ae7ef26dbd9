/* Sharing the readings that several monitors have in common on their borders. */
#ifndef SQM_CORE_SIMULATION_SHARING_H
#define SQM_CORE_SIMULATION_SHARING_H

#include "core/edge/simulation/forecast.h"

/*
 * Add the joins that pay to the round's feeds, which have none yet, and forecast the volume of
 * every piece. Each watch then also needs the joins that serve it.
 */
extern void sharing_join_pieces(Round *round, const Forecast *forecast);

#endif
