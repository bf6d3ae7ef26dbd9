/* What the aggregates share with the functions that read a stored sketch. */
#ifndef SQM_API_SKETCH_ACCESSORS_H
#define SQM_API_SKETCH_ACCESSORS_H

#include "fmgr.h"
#include "utils/array.h"

#include "core/sketch/sketch.h"

/* The elements of an argument named "phis", each from 0 to 1. */
extern const double *checked_phis(ArrayType *phis, int *count);

/* For a sketch that holds readings. */
extern Datum quantiles_array(Sketch *sketch, const double *phis, int count);

/* The result of the calling function, which is NULL if the sketch holds no readings. */
extern Datum quantile_or_null(FunctionCallInfo fcinfo, Sketch *sketch, double phi);
extern Datum quantiles_or_null(FunctionCallInfo fcinfo, Sketch *sketch, const double *phis,
							   int count);

#endif
