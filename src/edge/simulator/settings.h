/* A simulation's settings, checked alike when they are given and when they are loaded. */
#ifndef SQM_WORKER_SIMULATOR_SETTINGS_H
#define SQM_WORKER_SIMULATOR_SETTINGS_H

#include "core/edge/simulation/coordinator.h"
#include "core/edge/simulation/devices.h"
#include "stream/catalog/catalog.h"

/* The arguments of sqm_sim_start. */
typedef enum StartArgument
{
	START_NAME,
	START_STATIONS,
	START_READINGS_PER_WINDOW,
	START_UNIT_WINDOW,
	START_CELL_SIZE,
	START_EXTENT,
	START_WINDOWS,
	START_SEED,
	START_DEADLINE,
	START_MAX_DROP,
	START_OBJECTIVE,
	START_REPLAY,
	START_RECORD_TO,
	START_PAUSED,
	START_OPTIONS,
	START_ARGUMENTS,
} StartArgument;

typedef struct SimulationSettings
{
	CitySettings   city;
	DeviceSettings devices;
	PlanSettings   plan;
	int			   windows;	 /* 0 is no end */
	double		   deadline; /* seconds; 0 is none */
	double		   max_drop;
	const char	  *replay; /* may be NULL */
	bool		   records;
	Oid			   record_to;
	bool		   flat_out;
} SimulationSettings;

/* The row's columns are the arguments, in order. */
extern SimulationSettings settings_from_row(const SqlRow *row);

extern void check_in_range(const char *name, double value, double least, double most);

#endif
