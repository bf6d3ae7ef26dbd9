/* Generated readings, and their exact ranks, to judge sketches by. */
#ifndef SQM_TEST_READINGS_H
#define SQM_TEST_READINGS_H

#include "core/random.h"
#include "core/sketch/sketch.h"

typedef enum Distribution
{
	LOGNORMAL,
	TWENTY_VALUES,
	TWO_CLUSTERS,
	MOSTLY_ZEROS,
	ALL_MAGNITUDES,
	DRIFTING,
	DECIMALS,
	FLOAT4S,
	SPECIAL_VALUES,
	DISTRIBUTIONS
} Distribution;

typedef enum Order
{
	AS_DRAWN,
	ASCENDING,
	DESCENDING,
	CLOSING_IN,
	OPENING_OUT,
	ORDERS
} Order;

/* Standard normal, by the Box-Muller transform. */
static inline double
random_normal(Random *random)
{
	double radius = sqrt(-2 * log(1 - random_uniform(random)));

	return radius * cos(6.283185307179586 * random_uniform(random));
}

extern double *draw_readings(Random *random, Distribution distribution, Order order, size_t count);

/* PostgreSQL's order: NaN is last, and the two zeros are equal. */
extern int compare_readings(double left, double right);

/* Readings in order, each with the total weight up to and including its own. */
typedef struct Ranked
{
	double	value;
	int64_t through;
} Ranked;

typedef struct Truth
{
	Ranked *ranked;
	size_t	length;
	int64_t count;
	size_t	distinct;
} Truth;

/* NULL weights are all one. */
extern Truth   truth_of(const double *values, const int64_t *weights, size_t length);
extern int64_t truth_below(const Truth *truth, double value);
extern int64_t truth_at_most(const Truth *truth, double value);
extern double  truth_quantile(const Truth *truth, double phi);
extern double  truth_rank_error(const Truth *truth, double phi, double answer);

typedef struct Stored
{
	uint8_t *bytes;
	size_t	 length;
} Stored;

extern Stored  store_sketch(Sketch *sketch);
extern Sketch *sketch_of(const double *values, size_t count, double epsilon);

#endif
