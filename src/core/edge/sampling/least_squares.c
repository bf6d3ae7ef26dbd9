/* Linear least squares, by a Cholesky factorisation that passes over redundant terms. */
#include "core/edge/sampling/least_squares.h"

#include <math.h>

/* What is left of a term below this share of its sum of squares is rounding error. */
#define REDUNDANT_SHARE 1e-11

static inline int
at(int row, int column)
{
	return row * (row + 1) / 2 + column;
}

void
least_squares_add(double *sums, int terms, const double *row, double weight)
{
	for (int i = 0; i <= terms; i++)
		for (int j = 0; j <= i; j++)
			sums[at(i, j)] += weight * row[i] * row[j];
}

void
least_squares_rescale(double *sums, int terms, double factor)
{
	for (int i = 0; i < terms; i++)
	{
		for (int j = 0; j <= i; j++)
			sums[at(i, j)] /= factor * factor;
		sums[at(terms, i)] /= factor;
	}
}

/* The product of two terms, less what the terms before "column" account for. */
static double
unexplained(const double *sums, const double *factor, int row, int column)
{
	double rest = sums[at(row, column)];

	for (int i = 0; i < column; i++)
		rest -= factor[at(row, i)] * factor[at(column, i)];
	return rest;
}

double
least_squares_solve(const double *sums, int terms, const bool *wanted, double *coefficients)
{
	double factor[LEAST_SQUARES_SUMS(LEAST_SQUARES_MAX_TERMS)] = {0};

	for (int column = 0; column < terms; column++)
	{
		double pivot = unexplained(sums, factor, column, column);

		if (!wanted[column] || !(pivot > REDUNDANT_SHARE * sums[at(column, column)]))
			continue;
		for (int row = column; row <= terms; row++)
			factor[at(row, column)] = unexplained(sums, factor, row, column) / sqrt(pivot);
	}

	/* The outcome's row of the factor is the forward substitution, so only the backward remains. */
	for (int column = terms - 1; column >= 0; column--)
	{
		double rest = factor[at(terms, column)];
		double diagonal = factor[at(column, column)];

		for (int row = column + 1; row < terms; row++)
			rest -= factor[at(row, column)] * coefficients[row];
		coefficients[column] = diagonal > 0 ? rest / diagonal : 0;
	}
	return fmax(0, unexplained(sums, factor, terms, terms));
}
