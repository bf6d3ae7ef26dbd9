/* The quasi-arithmetic mean that both complexity and relevance use. */
#ifndef SQM_CORE_ALLOCATION_POWER_MEAN_H
#define SQM_CORE_ALLOCATION_POWER_MEAN_H

#include <math.h>

#define MIN_ALPHA 0.01
#define MAX_ALPHA 100

/* (Σ value^alpha / count)^(1 / alpha), for values of 0 or more. It starts as zeros. */
typedef struct PowerMean
{
	int	   count;
	double largest;
	double sum; /* of powers relative to the largest, which cannot all underflow */
} PowerMean;

static inline void
power_mean_add(PowerMean *mean, double value, double alpha)
{
	mean->count++;
	if (value > mean->largest)
	{
		mean->sum = mean->sum * pow(mean->largest / value, alpha) + 1;
		mean->largest = value;
	}
	else if (value > 0)
		mean->sum += pow(value / mean->largest, alpha);
}

/* The mean of nothing is 0. */
static inline double
power_mean_value(const PowerMean *mean, double alpha)
{
	return mean->count == 0 ? 0 : mean->largest * pow(mean->sum / mean->count, 1 / alpha);
}

#endif
