/*
 * Linear least squares from running sums, so that no observation is kept.
 *
 * With n terms, an observation is a row of n + 1 numbers: the terms, then the
 * outcome. The sums are the lower triangle of the rows' outer products.
 */
#ifndef SQM_CORE_SAMPLING_LEAST_SQUARES_H
#define SQM_CORE_SAMPLING_LEAST_SQUARES_H

#include "core/host.h"

#define LEAST_SQUARES_MAX_TERMS 67
#define LEAST_SQUARES_SUMS(terms) (((terms) + 1) * ((terms) + 2) / 2)

extern void least_squares_add(double *sums, int terms, const double *row, double weight);

/* Make the coefficients "factor" times as large, with the same residuals. */
extern void least_squares_rescale(double *sums, int terms, double factor);

/*
 * Fit the terms that are "wanted", and return the sum of the squared residuals.
 * The others get a coefficient of zero, as does a term that earlier ones explain.
 */
extern double least_squares_solve(const double *sums, int terms, const bool *wanted,
								  double *coefficients);

#endif
