/* The stations at work: receiving a window's readings, forwarding them, and sketching them. */
#ifndef SQM_CORE_SIMULATION_NETWORK_H
#define SQM_CORE_SIMULATION_NETWORK_H

#include "core/edge/simulation/round.h"

/* Play every reading of the open window through the round's plan. The listener may be NULL. */
extern void network_run(Round *round, ReportSource *source, ReportListener *listener);

#endif
