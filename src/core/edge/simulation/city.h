/*
 * A square city, its grid and its base stations: all that a simulation keeps from
 * one window to the next. Lengths are in metres and times in seconds.
 */
#ifndef SQM_CORE_SIMULATION_CITY_H
#define SQM_CORE_SIMULATION_CITY_H

#include "core/grid/grid.h"
#include "core/grid/outline.h"
#include "core/edge/sampling/cost.h"

#define CITY_MAX_STATIONS 1000
#define CITY_MAX_SIDE 256		/* in cells */
#define CITY_MAX_LINKS 10000000 /* a plan takes up to 80 bytes for each */
#define CITY_DEFAULT_MIN_ERROR 0.001
#define CITY_DEFAULT_MAX_ERROR 0.05

/* The processor time used so far. */
typedef double (*Clock)(void);

typedef struct CitySettings
{
	int		 station_count;
	double	 extent;
	double	 cell_size;
	double	 min_error;
	double	 max_error;
	uint64_t seed;
} CitySettings;

typedef struct Station
{
	double x;
	double y;
	double radius;
	double error; /* its sketches' epsilon */
	double link_delay;

	/* These two may be changed between windows. */
	double lag; /* multiplies the time that its work really takes */
	bool   up;

	/* What has been learned. Devices and plans use a station until a window shows it down. */
	bool		trusted;
	double		calibrated_cost; /* of one reading, without the lag */
	double		recent_cost;
	double		unit_latency;
	double		next_hop; /* what the nodes that merge its sketches said that they need */
	CostLearner learner;
} Station;

typedef struct City
{
	double	 extent;
	double	 cell_size;
	int		 side;		 /* in cells, of which the last may be cut short */
	int		 cell_count; /* cells are numbered by column, then by row */
	int		 station_count;
	Station *stations;
	double	 accurate_error;
	Clock	 clock;
} City;

/* The settings are within their limits. The layout does not depend on the cell size. */
extern City *city_create(const CitySettings *settings, Clock clock);

/* The trusted station nearest to a point, or -1 if there is none. */
extern int city_nearest_station(const City *city, double x, double y);

/*
 * List the trusted stations whose radius reaches a box, and return how many. If
 * none of them is accurate, the nearest that is joins them over the wire.
 */
extern int city_stations_for(const City *city, Box box, int *stations);

/* The pairs of a cell and a station that can serve it. */
extern int64_t city_link_count(const City *city);

extern Box city_cell_box(const City *city, int cell);

/* The square of the distance. */
static inline double
station_remoteness(const Station *station, double x, double y)
{
	double east = station->x - x;
	double north = station->y - y;

	return east * east + north * north;
}

static inline CellId
city_cell_id(const City *city, int cell)
{
	return cell_at(cell / city->side, cell % city->side);
}

/* The column or row of a coordinate, or the nearest one that the city has. */
static inline int
city_line(const City *city, double coordinate)
{
	double position = coordinate / city->cell_size;

	return position < 0 ? 0 : position < city->side ? (int) position : city->side - 1;
}

#endif
