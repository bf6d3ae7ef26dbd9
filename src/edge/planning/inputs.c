/* The arguments that the planning functions share. */
#include "postgres.h"

#include "common/shortest_dec.h"

#include "api/arguments.h"
#include "edge/planning/inputs.h"

void
check_number(double number, const char *name, double least, double greatest)
{
	if (!(number >= least && number <= greatest))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be between %g and %g, not %s", name, least, greatest,
					   double_to_shortest_decimal(number)));
}

void
check_error(double error, const char *name)
{
	check_number(error, name, 0, 1);
	if (error > 0 && error < PLANNING_MIN_ERROR)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be 0 or at least %g, not %s", name, PLANNING_MIN_ERROR,
					   double_to_shortest_decimal(error)));
}

void
check_count(int count, const char *name, int most)
{
	if (count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not be empty", name));
	check_max_length(count, name, most);
}

static const double *
read_numbers(ArrayType *array, const char *name, double least, double greatest, int *count)
{
	const double *numbers = float8_elements(array, name, count);

	for (int i = 0; i < *count; i++)
		check_number(numbers[i], name, least, greatest);
	return numbers;
}

const double *
read_volumes(ArrayType *array, const char *name, int count, const char *other)
{
	int			  found;
	const double *volumes = read_numbers(array, name, 0, PLANNING_MAX_VOLUME, &found);

	check_same_length(found, name, count, other);
	return volumes;
}

Stations
read_stations(ArrayType *errors, ArrayType *unit_latencies, const char *owner)
{
	char	 name[NAMEDATALEN];
	Stations stations;
	int		 latency_count;

	join_name(name, "errors", owner);
	stations.errors = float8_elements(errors, name, &stations.count);
	check_count(stations.count, name, MAX_STATIONS);
	for (int i = 0; i < stations.count; i++)
		check_error(stations.errors[i], name);

	join_name(name, "unit_latencies", owner);
	stations.unit_latencies = read_numbers(unit_latencies, name, PLANNING_MIN_UNIT_LATENCY,
										   PLANNING_MAX_UNIT_LATENCY, &latency_count);
	check_same_length(latency_count, name, stations.count, "errors");
	return stations;
}
