/* Forecasting volumes by sampling. */
#include "core/edge/simulation/forecast.h"

#define SAMPLE_PER_CELL 256
#define MIN_SAMPLE 32768
#define MAX_SAMPLE 262144
#define FIRM_SAMPLE 32

static int
cell_of_report(const City *city, const Report *report)
{
	return city_line(city, report->x) * city->side + city_line(city, report->y);
}

Forecast
forecast_create(Round *round, ReportSource *source)
{
	const City *city = round->city;
	double		wanted = fmin(MAX_SAMPLE, fmax(MIN_SAMPLE, SAMPLE_PER_CELL * city->cell_count));
	int			count = (int) fmin(wanted, (double) round->readings);
	Report	   *polled = HOST_ARRAY(Report, count);
	Forecast	forecast = {HOST_ARRAY(Report, count), HOST_ARRAY_ZERO(int, city->cell_count + 1),
							count > 0 ? (double) round->readings / count : 1};

	/* One reading from each stretch of the window, so that its whole length is seen. */
	for (int i = 0; i < count; i++)
	{
		int64_t start = round->readings * i / count;
		int64_t length = round->readings * (i + 1) / count - start;

		host_check_cancel();
		source->read(source, start + (int64_t) random_below(&round->random, (uint64_t) length), 1,
					 &polled[i]);
		forecast.first[cell_of_report(city, &polled[i])]++;
	}
	for (int cell = 0; cell < city->cell_count; cell++)
		forecast.first[cell + 1] += forecast.first[cell];
	for (int i = 0; i < count; i++)
		forecast.sample[--forecast.first[cell_of_report(city, &polled[i])]] = polled[i];
	host_free(polled);
	return forecast;
}

void
forecast_free(Forecast *forecast)
{
	host_free(forecast->sample);
	host_free(forecast->first);
}

double
forecast_volume(const Forecast *forecast, int cell, const CityArea *area)
{
	int count = forecast->first[cell + 1] - forecast->first[cell];

	if (area != NULL)
		for (int i = forecast->first[cell]; i < forecast->first[cell + 1]; i++)
			count -= !area_contains(area, forecast->sample[i].x, forecast->sample[i].y);
	return count * forecast->weight;
}

bool
forecast_is_firm(const Forecast *forecast, double volume)
{
	return forecast->weight == 1 || volume >= FIRM_SAMPLE * forecast->weight;
}
