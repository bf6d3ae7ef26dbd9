/*
 * A Greenwald-Khanna summary that carries its own error certificate.
 *
 * A sketch grows in the memory region in which it was created. It buffers what
 * it is given, so reading one may change its layout, never its meaning.
 *
 * Beside its sure readings it may hold doubtful ones, any of which may not belong. They are in its
 * count and in its "extra", so a caller that knows nothing of doubt still reasons truly. Their
 * values are kept apart, which proves far more than their number would.
 */
#ifndef SQM_CORE_SKETCH_H
#define SQM_CORE_SKETCH_H

#include "core/bounds.h"
#include "core/host.h"

#define SKETCH_DEFAULT_EPSILON 0.01
#define SKETCH_MIN_EPSILON 0.00001
#define SKETCH_MAX_EPSILON 0.5
#define SKETCH_DEFAULT_CONFIDENCE 0.99

/* This many missing readings, or more, stand for a number that nobody knows. */
#define SKETCH_UNKNOWN_READINGS (INT64_C(1) << 40)

typedef struct Sketch Sketch;

/* What was lost before the readings reached the summary. Each field adds under a merge. */
typedef struct SketchLoss
{
	int64_t extra;	  /* counted, but may not belong */
	int64_t missing;  /* may belong, but not counted */
	double	variance; /* the sum of the squared weights of sampled readings */
} SketchLoss;

/* Building. */
extern void	   sketch_check_epsilon(double epsilon);
extern void	   sketch_check_weight(int64_t weight);
extern Sketch *sketch_create(double epsilon);
extern Sketch *sketch_copy(Sketch *sketch);
extern void	   sketch_free(Sketch *sketch);
extern void	   sketch_add(Sketch *sketch, double value);
extern void	   sketch_add_many(Sketch *sketch, const double *values, size_t count);
extern void	   sketch_add_weighted(Sketch *sketch, double value, int64_t weight);
extern void	   sketch_add_loss(Sketch *sketch, SketchLoss loss);
extern void	   sketch_merge(Sketch *into, Sketch *from);

/* All that "from" holds becomes doubtful. Its missing readings and variance carry over. */
extern void sketch_merge_doubtful(Sketch *into, Sketch *from);
extern void sketch_add_doubtful(Sketch *sketch, double value);

/* Leave format 1: doubtful readings become extra or missing, whichever proves the smaller error. */
extern void sketch_forget_doubt(Sketch *sketch);

/* Shrink as far as a promise of "epsilon" allows. A tighter promise is refused. */
extern void sketch_compact(Sketch *sketch, double epsilon);

/* Facts. The count is of the readings held, extra and doubtful ones included. */
extern int64_t	  sketch_count(const Sketch *sketch);
extern int64_t	  sketch_doubtful_count(const Sketch *sketch);
extern double	  sketch_epsilon(const Sketch *sketch);
extern SketchLoss sketch_loss(const Sketch *sketch);
extern size_t	  sketch_memory(const Sketch *sketch);
extern size_t	  sketch_entry_count(Sketch *sketch);

/* After a merge sketch_epsilon() is the largest of the parts', and this their mean by count. */
extern double sketch_mean_epsilon(const Sketch *sketch);

/* Answers and their certificates. The quantile needs a count above zero. */
extern void	  sketch_check_phi(double phi);
extern double sketch_quantile(Sketch *sketch, double phi);
extern Bounds sketch_quantile_bounds(Sketch *sketch, double phi, double confidence);
extern double sketch_error(Sketch *sketch, double phi, double confidence);
extern double sketch_worst_error(Sketch *sketch, double confidence);
extern Bounds sketch_rank_bounds(Sketch *sketch, double value, double confidence);

/* The true count lies between these. The high one is INT64_MAX if nothing bounds it. */
extern int64_t sketch_least_count(int64_t held, SketchLoss loss);
extern int64_t sketch_most_count(int64_t held, SketchLoss loss);

/* Statistics of the readings held, of which there must be some. */
extern double sketch_min(Sketch *sketch);
extern double sketch_max(Sketch *sketch);
extern double sketch_mean(Sketch *sketch);
extern double sketch_trimmed_mean(Sketch *sketch, double low, double high);

/* The least and greatest finite values among the entries. False if there are none. */
extern bool sketch_finite_range(Sketch *sketch, Bounds *range);

/* Estimates, each in the middle of what the summary allows. */
extern int64_t sketch_count_below(Sketch *sketch, double value);
extern int64_t sketch_count_at_most(Sketch *sketch, double value);

/* The stored form. "out" needs room for sketch_encoded_limit() bytes; the length is returned. */
extern int	   sketch_format_version(const Sketch *sketch);
extern size_t  sketch_encoded_limit(Sketch *sketch);
extern size_t  sketch_encode(Sketch *sketch, uint8_t *out);
extern Sketch *sketch_decode(const uint8_t *bytes, size_t length);

/* Merge a stored sketch, validating it, without the cost of a Sketch of its own. */
extern void sketch_merge_encoded(Sketch *into, const uint8_t *bytes, size_t length);
extern void sketch_merge_encoded_doubtful(Sketch *into, const uint8_t *bytes, size_t length);

/* The count and the loss of a stored sketch, from its header alone. */
extern int64_t sketch_encoded_count(const uint8_t *bytes, size_t length, SketchLoss *loss);

#endif
