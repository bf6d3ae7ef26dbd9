/*
 * Counting a batch's readings by cell and window, and drawing a sample from each such stratum.
 * Every reading passes through here, shed or not, so this sets the least that a batch can cost.
 */
#ifndef SQM_CORE_SAMPLING_STRATIFY_H
#define SQM_CORE_SAMPLING_STRATIFY_H

#include "core/grid/grid.h"
#include "core/random.h"

/* The most readings, and the most strata. */
#define MAX_STRATIFIED (1 << 30)

/* The least and the greatest time stand for infinities. */
typedef struct ReadingColumns
{
	const int64_t *times;
	const double  *xs;
	const double  *ys;
	const double  *values;
	size_t		   count;
} ReadingColumns;

typedef struct StratumKey
{
	int64_t window;
	CellId	cell;
} StratumKey;

/* The number of the readings that have no cell or no window. Its size stays 0. */
#define NO_STRATUM 0

typedef struct Strata
{
	StratumKey *keys; /* by number */
	int64_t	   *sizes;
	size_t		count;

	const double *values; /* by reading */
	uint32_t	 *numbers;
	size_t		  readings;
} Strata;

/* The times, cells and values are stirred into "digest". */
extern Strata stratify(const ReadingColumns *columns, double cell_size, int64_t unit_window,
					   uint64_t *digest);

/* A uniform sample of shares[i] values from each stratum i, one after another in a new array. */
extern double *strata_draw(const Strata *strata, const int64_t *shares, Random *random);

#endif
