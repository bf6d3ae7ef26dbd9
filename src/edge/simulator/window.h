/* Playing one window into a stream. */
#ifndef SQM_WORKER_SIMULATOR_WINDOW_H
#define SQM_WORKER_SIMULATOR_WINDOW_H

#include "core/edge/simulation/simulation.h"
#include "stream/capture/capture.h"
#include "edge/simulator/settings.h"

/* The simulation's Clock. */
extern double processor_seconds(void);

/*
 * Play the simulation's window "number", counted from 1, as the stream's window
 * "window". Its sketches, its row and its recorded readings are all written in
 * the current transaction.
 */
extern void play_window(const Simulation *simulation, const SimulationSettings *settings,
						Writer *writer, int64 number, int64 window);

#endif
