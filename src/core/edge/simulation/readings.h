/* Where a simulation's readings come from: generated devices, or recorded rows. */
#ifndef SQM_CORE_SIMULATION_READINGS_H
#define SQM_CORE_SIMULATION_READINGS_H

#include "core/host.h"

/* Both coordinates are at least 0 and below the city's extent. */
typedef struct Report
{
	double x;
	double y;
	double value;
} Report;

/* A window's readings are numbered from 0, in order of time, and can be read more than once. */
typedef struct ReportSource ReportSource;
struct ReportSource
{
	/* Turn to a window, and return how many readings it has. */
	int64_t (*open)(ReportSource *source, int64_t window);
	void (*read)(ReportSource *source, int64_t first, int count, Report *reports);
};

/* Hears each of a window's "total" readings as it is played, once and in order. */
typedef struct ReportListener ReportListener;
struct ReportListener
{
	void (*hear)(ReportListener *listener, const Report *reports, int64_t first, int count,
				 int64_t total);
};

/* The greatest coordinate, as a share of the extent. No rounding takes it into the next cell. */
#define FARTHEST_SHARE (1 - 0x1p-30)

#endif
