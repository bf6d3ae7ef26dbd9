/*
 * Vehicles that report their speed in km/h. Some cross the whole city, and the
 * rest crowd around drifting hot spots. Speeds rise to the east and the north,
 * drop in the hot spots, and swell and ebb with time.
 *
 * A reading depends only on the settings, its window and its number. So a window
 * can be sampled before it is played, and played again after a crash.
 */
#ifndef SQM_CORE_SIMULATION_DEVICES_H
#define SQM_CORE_SIMULATION_DEVICES_H

#include "core/edge/simulation/readings.h"

#define MAX_DEVICES 1000000
#define MAX_HOT_SPOTS 32
#define DEFAULT_DEVICES 20000
#define DEFAULT_HOT_SPOTS 3

typedef struct DeviceSettings
{
	int		 device_count;
	int		 hot_spot_count;
	int64_t	 readings_per_window;
	double	 window_seconds;
	double	 extent;
	uint64_t seed;
} DeviceSettings;

extern ReportSource *devices_create(const DeviceSettings *settings);

#endif
