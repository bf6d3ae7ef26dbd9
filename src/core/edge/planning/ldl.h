/* Dense symmetric systems that are quasi-definite, and so need no pivoting. */
#ifndef SQM_CORE_PLANNING_LDL_H
#define SQM_CORE_PLANNING_LDL_H

#include "core/host.h"

/* Row "row" of a lower triangle whose rows are stored one after another. */
static inline double *
triangle_row(double *triangle, size_t row)
{
	return triangle + row * (row + 1) / 2;
}

/*
 * Factor a matrix in place as L D L'. Its first "negatives" rows form a negative
 * definite block, and the rest a positive definite one. An unknown whose pivot is
 * lost to rounding is held at zero.
 */
extern void ldl_factor(double *triangle, int size, int negatives);

/* Replace a right-hand side with the solution. */
extern void ldl_solve(double *factors, int size, double *vector);

#endif
