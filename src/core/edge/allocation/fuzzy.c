/* Interval type-2 fuzzy sets over [0, 1]. */
#include "core/edge/allocation/fuzzy.h"

#include "core/edge/allocation/ranges.h"

#define MAX_KMEANS_ROUNDS 100

/* A cluster's radius is the mean distance of this many of its farthest values. */
#define FARTHEST_VALUES 3

#define CENTROID_STEPS 500

int
fuzzy_nearest_set(const FuzzyVariable *variable, double value)
{
	int nearest = 0;

	for (int i = 1; i < variable->count; i++)
		nearest += value > (variable->sets[i - 1].centre + variable->sets[i].centre) / 2;
	return nearest;
}

/* One round of k-means, which drops empty clusters. Returns whether anything changed. */
static bool
move_centres(FuzzyVariable *variable, const double *values, int count)
{
	double sums[FUZZY_MAX_SETS] = {0};
	int	   sizes[FUZZY_MAX_SETS] = {0};
	int	   kept = 0;
	bool   moved = false;

	for (int i = 0; i < count; i++)
	{
		int cluster = fuzzy_nearest_set(variable, values[i]);

		sums[cluster] += values[i];
		sizes[cluster]++;
	}
	for (int cluster = 0; cluster < variable->count; cluster++)
	{
		double centre = sizes[cluster] > 0 ? sums[cluster] / sizes[cluster] : 0;

		/* Rounding can bring the centres of almost equal values together. */
		if (sizes[cluster] == 0 || (kept > 0 && centre <= variable->sets[kept - 1].centre))
		{
			moved = true;
			continue;
		}
		moved |= centre != variable->sets[kept].centre;
		variable->sets[kept++].centre = centre;
	}
	variable->count = kept;
	return moved;
}

/* The lower width is the cluster's standard deviation, and the upper its radius. */
static void
measure_widths(FuzzyVariable *variable, int cluster, const double *values, int count)
{
	FuzzySet *set = &variable->sets[cluster];
	double	  farthest[FARTHEST_VALUES] = {0};
	double	  squares = 0;
	double	  radius = 0;
	int		  size = 0;

	for (int i = 0; i < count; i++)
	{
		double distance = fabs(values[i] - set->centre);

		if (fuzzy_nearest_set(variable, values[i]) != cluster)
			continue;
		size++;
		squares += distance * distance;
		for (int place = 0; place < FARTHEST_VALUES; place++)
		{
			double displaced = fmin(farthest[place], distance);

			farthest[place] = fmax(farthest[place], distance);
			distance = displaced;
		}
	}
	for (int place = 0; place < FARTHEST_VALUES; place++)
		radius += farthest[place];
	radius /= clamp_between(size, 1, FARTHEST_VALUES);
	set->lower_width = fmax(sqrt(squares / fmax(size, 1)), FUZZY_MIN_WIDTH);
	set->upper_width = fmax(radius, set->lower_width);
}

FuzzyVariable
fuzzy_generate(const double *values, int count)
{
	FuzzyVariable variable = {.count = FUZZY_MAX_SETS};
	double		  least = 1;
	double		  most = 0;
	double		  mean = 0;
	double		  middle;

	for (int i = 0; i < count; i++)
	{
		least = fmin(least, values[i]);
		most = fmax(most, values[i]);
		mean += values[i] / count;
	}

	/* Start from values of the data, so that three distinct values give three sets. */
	middle = least;
	for (int i = 0; i < count; i++)
		if (values[i] > least && values[i] < most &&
			(middle == least || fabs(values[i] - mean) < fabs(middle - mean)))
			middle = values[i];
	variable.sets[0].centre = least;
	variable.sets[1].centre = middle;
	variable.sets[2].centre = most;

	for (int round = 0; round < MAX_KMEANS_ROUNDS && move_centres(&variable, values, count);
		 round++)
		host_check_cancel();
	for (int cluster = 0; cluster < variable.count; cluster++)
		measure_widths(&variable, cluster, values, count);
	return variable;
}

/* The height of a shape at a distance from its centre, counted in widths. */
static inline double
height(FuzzyShape shape, double distance)
{
	if (shape == FUZZY_GAUSSIAN)
		return exp(-distance * distance / 2);
	return distance < 1 ? 1 - distance : 0;
}

Bounds
fuzzy_membership(const FuzzySet *set, FuzzyShape shape, double value)
{
	double distance = fabs(value - set->centre);

	return (Bounds){height(shape, distance / set->lower_width),
					height(shape, distance / set->upper_width)};
}

/* The area under a shape from its centre to "reach" on one side. */
static double
side_area(FuzzyShape shape, double width, double reach)
{
	if (shape == FUZZY_GAUSSIAN)
		return width * sqrt(M_PI / 2) * erf(reach / (width * M_SQRT2));
	reach = fmin(reach, width);
	return reach - reach * reach / (2 * width);
}

static double
area(FuzzyShape shape, double centre, double width)
{
	return side_area(shape, width, centre) + side_area(shape, width, 1 - centre);
}

double
fuzzy_footprint(const FuzzySet *set, FuzzyShape shape)
{
	return area(shape, set->centre, set->upper_width) - area(shape, set->centre, set->lower_width);
}

/* The centroid is a type reduction too, with a thin slice of the set for each rule. */
Bounds
fuzzy_centroid(const FuzzySet *set, FuzzyShape shape)
{
	Bounds heights[CENTROID_STEPS];
	Bounds places[CENTROID_STEPS];

	for (int step = 0; step < CENTROID_STEPS; step++)
	{
		double place = (step + 0.5) / CENTROID_STEPS;

		places[step] = (Bounds){place, place};
		heights[step] = fuzzy_membership(set, shape, place);
	}
	return type_reduce(heights, places, CENTROID_STEPS);
}
