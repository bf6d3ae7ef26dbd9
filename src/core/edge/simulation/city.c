/* Laying out base stations, and finding those that serve a place. */
#include "core/random.h"
#include "core/edge/simulation/city.h"

#define MIN_RADIUS 500
#define MAX_RADIUS 1000
#define MAX_FIRST_LAG 1.2
#define MIN_LINK_DELAY 0.0002
#define MAX_LINK_DELAY 0.002

/* Half of the least bound that a monitor may ask, which leaves a plan room to choose. */
#define ACCURATE_ERROR 0.005

/* An accurate station reaches each district that any station reaches. */
#define DISTRICT_SIZE 1000
#define MAX_DISTRICTS_A_SIDE 32

static double
squared_distance(const Station *station, Box box)
{
	double east = fmax(0, fmax(box.x_min - station->x, station->x - box.x_max));
	double north = fmax(0, fmax(box.y_min - station->y, station->y - box.y_max));

	return east * east + north * north;
}

static bool
reaches(const Station *station, Box box)
{
	return squared_distance(station, box) < station->radius * station->radius;
}

static Box
square_box(int square, int side, double size, double extent)
{
	int column = square / side;
	int row = square % side;

	return (Box){column * size, row * size, fmin(extent, (column + 1) * size),
				 fmin(extent, (row + 1) * size)};
}

Box
city_cell_box(const City *city, int cell)
{
	return square_box(cell, city->side, city->cell_size, city->extent);
}

/* In even rows, each station a little off its place. */
static void
place_stations(City *city, Random *random)
{
	int rows = (int) lround(sqrt(city->station_count));

	for (int row = 0; row < rows; row++)
	{
		int first = row * city->station_count / rows;
		int count = (row + 1) * city->station_count / rows - first;

		for (int i = 0; i < count; i++)
		{
			Station *station = &city->stations[first + i];

			station->x = (i + random_between(random, 0.3, 0.7)) * city->extent / count;
			station->y = (row + random_between(random, 0.3, 0.7)) * city->extent / rows;
			station->radius = random_between(random, MIN_RADIUS, MAX_RADIUS);
			station->lag = random_between(random, 1, MAX_FIRST_LAG);
			station->link_delay = random_between(random, MIN_LINK_DELAY, MAX_LINK_DELAY);
			station->up = station->trusted = true;
		}
	}
}

/* Move few stations that reach all districts to the front, by greedy cover. Returns how many. */
static int
choose_accurate(const City *city, int *order)
{
	int	   side = (int) fmin(MAX_DISTRICTS_A_SIDE, ceil(city->extent / DISTRICT_SIZE));
	double size = fmax(DISTRICT_SIZE, city->extent / side);
	int	   unserved = side * side;
	Box	  *districts = HOST_ARRAY(Box, unserved);
	int	   chosen = 0;

	for (int i = 0; i < unserved; i++)
		districts[i] = square_box(i, side, size, city->extent);
	for (; chosen < city->station_count; chosen++)
	{
		int most = 0;

		for (int i = chosen; i < city->station_count; i++)
		{
			int station = order[i];
			int served = 0;

			host_check_cancel();
			for (int district = 0; district < unserved; district++)
				served += reaches(&city->stations[station], districts[district]);
			if (served > most)
			{
				most = served;
				order[i] = order[chosen];
				order[chosen] = station;
			}
		}
		if (most == 0)
			break;
		for (int district = unserved; district-- > 0;)
			if (reaches(&city->stations[order[chosen]], districts[district]))
				districts[district] = districts[--unserved];
	}
	host_free(districts);
	return chosen;
}

/* Step "step" of "steps" from one error to another, to two digits. */
static double
error_between(double low, double high, int step, int steps)
{
	double error = low + (high - low) * step / (steps > 0 ? steps : 1);
	double scale = pow(10, 1 - floor(log10(error)));

	return fmax(low, fmin(high, round(error * scale) / scale));
}

static void
shuffle(int *items, int count, Random *random)
{
	for (int i = 1; i < count; i++)
	{
		int other = (int) random_below(random, (uint64_t) i + 1);
		int item = items[i];

		items[i] = items[other];
		items[other] = item;
	}
}

static void
assign_errors(City *city, const CitySettings *settings, Random *random)
{
	int	 count = city->station_count;
	int *order = HOST_ARRAY(int, count);
	int	 accurate;

	for (int i = 0; i < count; i++)
		order[i] = i;
	accurate = choose_accurate(city, order);
	shuffle(order, accurate, random);
	shuffle(order + accurate, count - accurate, random);
	for (int i = 0; i < count; i++)
		city->stations[order[i]].error =
			i < accurate ? error_between(settings->min_error, city->accurate_error, i, accurate - 1)
						 : error_between(city->accurate_error, settings->max_error,
										 i - accurate + 1, count - accurate);
	host_free(order);
}

City *
city_create(const CitySettings *settings, Clock clock)
{
	City  *city = HOST_ARRAY_ZERO(City, 1);
	Random random = random_from_seed(settings->seed);

	city->extent = settings->extent;
	city->cell_size = settings->cell_size;
	city->side = (int) ceil(settings->extent / settings->cell_size);
	city->cell_count = city->side * city->side;
	city->station_count = settings->station_count;
	city->stations = HOST_ARRAY_ZERO(Station, settings->station_count);
	city->accurate_error = fmax(settings->min_error, fmin(settings->max_error, ACCURATE_ERROR));
	city->clock = clock;
	place_stations(city, &random);
	assign_errors(city, settings, &random);
	return city;
}

int
city_nearest_station(const City *city, double x, double y)
{
	int	   nearest = -1;
	double least = INFINITY;

	for (int i = 0; i < city->station_count; i++)
	{
		const Station *station = &city->stations[i];
		double		   distance = station_remoteness(station, x, y);

		if (station->trusted && distance < least)
		{
			least = distance;
			nearest = i;
		}
	}
	return nearest;
}

int
city_stations_for(const City *city, Box box, int *stations)
{
	int	   count = 0;
	int	   backup = -1;
	double backup_error = INFINITY;
	double backup_distance = INFINITY;
	double least_error = INFINITY;

	for (int i = 0; i < city->station_count; i++)
	{
		const Station *station = &city->stations[i];
		double		   error = fmax(station->error, city->accurate_error);
		double		   distance = squared_distance(station, box);

		if (!station->trusted)
			continue;
		if (reaches(station, box))
		{
			stations[count++] = i;
			least_error = fmin(least_error, error);
		}
		else if (error < backup_error || (error == backup_error && distance < backup_distance))
		{
			backup = i;
			backup_error = error;
			backup_distance = distance;
		}
	}
	if (backup_error < least_error)
		stations[count++] = backup;
	return count;
}

int64_t
city_link_count(const City *city)
{
	int		stations[CITY_MAX_STATIONS];
	int64_t links = 0;

	for (int cell = 0; cell < city->cell_count; cell++)
	{
		host_check_cancel();
		links += city_stations_for(city, city_cell_box(city, cell), stations);
	}
	return links;
}
