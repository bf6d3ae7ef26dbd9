/* What the certificates of sketches with and without doubt share. */
#ifndef SQM_CORE_SKETCH_CERTIFICATE_H
#define SQM_CORE_SKETCH_CERTIFICATE_H

#include "core/sketch/summary.h"

/* The rank that percentile_disc picks, rounding included. The count may be any sum of two. */
static inline uint64_t
target_rank(double phi, uint64_t count)
{
	double rank = ceil(phi * (double) count);

	if (rank <= 1)
		return 1;
	return rank >= (double) count ? count : (uint64_t) rank;
}

/* What a loss alone would cost a sketch of this count that had no doubt. */
extern double error_of_loss(int64_t count, SketchLoss loss);

/* The answers of a sketch with doubt. Sampling can have moved a rank by "sampling". */
extern double doubt_quantile(Sketch *sketch, double phi);
extern Bounds doubt_quantile_bounds(Sketch *sketch, double phi, double sampling);
extern double doubt_error(Sketch *sketch, double phi, double sampling);
extern double doubt_worst_error(Sketch *sketch, double sampling);
extern Bounds doubt_rank_bounds(Sketch *sketch, double value, double sampling);

#endif
