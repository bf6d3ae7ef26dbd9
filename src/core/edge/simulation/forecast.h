/* How many readings a window will bring to each place, from a sample polled at its start. */
#ifndef SQM_CORE_SIMULATION_FORECAST_H
#define SQM_CORE_SIMULATION_FORECAST_H

#include "core/edge/simulation/round.h"

typedef struct Forecast
{
	Report *sample; /* by cell: those of cell c start at first[c] */
	int	   *first;
	double	weight; /* the readings that one of them stands for */
} Forecast;

/* The source is open at the round's window. */
extern Forecast forecast_create(Round *round, ReportSource *source);
extern void		forecast_free(Forecast *forecast);

/* Of a cell, or of its part in an area. */
extern double forecast_volume(const Forecast *forecast, int cell, const CityArea *area);

/* Whether a volume rests on enough of the sample to risk a bound on. */
extern bool forecast_is_firm(const Forecast *forecast, double volume);

#endif
