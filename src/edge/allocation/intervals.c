/* sqm_relevance and sqm_type_reduce, which take intervals as four arrays of one length. */
#include "postgres.h"

#include "api/arguments.h"
#include "api/result_row.h"
#include "core/edge/allocation/relevance.h"
#include "core/edge/allocation/type_reduction.h"

#define COLUMNS 4
#define MAX_ELEMENTS 1000000

PG_FUNCTION_INFO_V1(sqm_relevance);
PG_FUNCTION_INFO_V1(sqm_type_reduce);

/* Returns the length that the arrays share. */
static int
read_columns(FunctionCallInfo fcinfo, const char *const *names, const double **columns)
{
	int counts[COLUMNS];

	for (int i = 0; i < COLUMNS; i++)
	{
		columns[i] = float8_elements(PG_GETARG_ARRAYTYPE_P(i), names[i], &counts[i]);
		check_max_length(counts[i], names[i], MAX_ELEMENTS);
		check_same_length(counts[i], names[i], counts[0], names[0]);
	}
	return counts[0];
}

Datum
sqm_relevance(PG_FUNCTION_ARGS)
{
	static const char *const names[] = {"lows", "highs", "means", "stddevs"};
	const double			*columns[COLUMNS];
	int						 count = read_columns(fcinfo, names, columns);
	Dimension				*dimensions = palloc(sizeof(Dimension) * count);

	for (int i = 0; i < count; i++)
		dimensions[i] = (Dimension){columns[0][i], columns[1][i], columns[2][i], columns[3][i]};
	PG_RETURN_FLOAT8(
		relevance_estimate(dimensions, count, PG_GETARG_FLOAT8(4), PG_GETARG_FLOAT8(5)));
}

Datum
sqm_type_reduce(PG_FUNCTION_ARGS)
{
	static const char *const names[] = {"firing_lower", "firing_upper", "centroid_left",
										"centroid_right"};
	const double			*columns[COLUMNS];
	int						 count = read_columns(fcinfo, names, columns);
	Bounds					*firing = palloc(sizeof(Bounds) * count);
	Bounds					*centroids = palloc(sizeof(Bounds) * count);
	Bounds					 reduced;

	for (int i = 0; i < count; i++)
	{
		firing[i] = (Bounds){columns[0][i], columns[1][i]};
		centroids[i] = (Bounds){columns[2][i], columns[3][i]};
	}
	reduced = type_reduce(firing, centroids, count);
	return result_row(fcinfo, (Datum[]){Float8GetDatum(reduced.low), Float8GetDatum(reduced.high)});
}
