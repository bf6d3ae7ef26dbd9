/* Dense symmetric systems that are quasi-definite. The factors' diagonal holds 1 / D. */
#include <float.h>
#include <math.h>

#include "core/edge/planning/ldl.h"

/* Independent sums, so that the additions overlap. */
static double
dot(const double *a, const double *b, int count)
{
	double sums[4] = {0};
	int	   i = 0;

	for (; i + 4 <= count; i += 4)
		for (int lane = 0; lane < 4; lane++)
			sums[lane] += a[i + lane] * b[i + lane];
	for (; i < count; i++)
		sums[0] += a[i] * b[i];
	return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void
ldl_factor(double *triangle, int size, int negatives)
{
	for (int i = 0; i < size; i++)
	{
		double *row = triangle_row(triangle, i);
		double	pivot = row[i];
		double	sign = i < negatives ? -1 : 1;

		host_check_cancel();
		for (int j = 0; j < i; j++)
			row[j] -= dot(row, triangle_row(triangle, j), j);
		for (int j = 0; j < i; j++)
		{
			double factor = row[j] * triangle_row(triangle, j)[j];

			pivot -= factor * row[j];
			row[j] = factor;
		}
		row[i] = sign * pivot > DBL_EPSILON * fabs(row[i]) ? 1 / pivot : 0;
	}
}

void
ldl_solve(double *factors, int size, double *vector)
{
	for (int i = 0; i < size; i++)
		vector[i] -= dot(triangle_row(factors, i), vector, i);
	for (int i = 0; i < size; i++)
		vector[i] *= triangle_row(factors, i)[i];
	for (int i = size - 1; i > 0; i--)
	{
		const double *row = triangle_row(factors, i);

		for (int j = 0; j < i; j++)
			vector[j] -= row[j] * vector[i];
	}
}
