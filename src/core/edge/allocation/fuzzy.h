/* Interval type-2 fuzzy sets over [0, 1], and how they are generated from data. */
#ifndef SQM_CORE_ALLOCATION_FUZZY_H
#define SQM_CORE_ALLOCATION_FUZZY_H

#include "core/edge/allocation/type_reduction.h"

#define FUZZY_MAX_SETS 3

/* Wide enough that the nearest Gaussian set never underflows. */
#define FUZZY_MIN_WIDTH 0.02

typedef enum FuzzyShape
{
	FUZZY_GAUSSIAN,
	FUZZY_TRIANGULAR,
} FuzzyShape;

/* A width is a Gaussian's standard deviation, or half of a triangle's base. */
typedef struct FuzzySet
{
	double centre;
	double lower_width;
	double upper_width;
} FuzzySet;

/* The sets of one variable, by rising centre. Data with few distinct values gives fewer. */
typedef struct FuzzyVariable
{
	int		 count;
	FuzzySet sets[FUZZY_MAX_SETS];
} FuzzyVariable;

/* One set for each k-means cluster of the values. */
extern FuzzyVariable fuzzy_generate(const double *values, int count);

/* The set whose centre is nearest, which is the value's cluster. */
extern int fuzzy_nearest_set(const FuzzyVariable *variable, double value);

extern Bounds fuzzy_membership(const FuzzySet *set, FuzzyShape shape, double value);

/* The footprint of uncertainty: the area between the two membership functions, within [0, 1]. */
extern double fuzzy_footprint(const FuzzySet *set, FuzzyShape shape);

extern Bounds fuzzy_centroid(const FuzzySet *set, FuzzyShape shape);

#endif
