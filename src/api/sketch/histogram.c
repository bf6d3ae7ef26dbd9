/* Histograms of a sketch, with a bar to read them by in psql. */
#include "postgres.h"

#include <math.h>

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/tuplestore.h"

#include "api/arguments.h"
#include "api/sketch/datum.h"

PG_FUNCTION_INFO_V1(sqm_histogram);
PG_FUNCTION_INFO_V1(sqm_histogram_edges);

#define MAX_BINS 1000000

/* The bar of the fullest bin. ASCII suits every server encoding. */
static const char full_bar[] = "########################################";

/* Each bin holds its lower edge, and the last its upper edge too. */
static void
return_bins(FunctionCallInfo fcinfo, Sketch *sketch, const double *edges, int bins)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	int64		  *readings = palloc(sizeof(int64) * bins);
	int64		   passed = sketch_count_below(sketch, edges[0]);
	int64		   fullest = 1;

	for (int i = 0; i < bins; i++)
	{
		int64 through = i + 1 < bins ? sketch_count_below(sketch, edges[i + 1])
									 : sketch_count_at_most(sketch, edges[bins]);

		CHECK_FOR_INTERRUPTS();
		readings[i] = through - passed;
		fullest = Max(fullest, readings[i]);
		passed = through;
	}
	for (int i = 0; i < bins; i++)
	{
		double width = ceil((double) readings[i] / (double) fullest * (sizeof(full_bar) - 1));
		text  *bar = cstring_to_text_with_len(full_bar, (int) width);
		Datum  values[] = {Float8GetDatum(edges[i]), Float8GetDatum(edges[i + 1]),
						   Int64GetDatum(readings[i]), PointerGetDatum(bar)};
		bool   nulls[lengthof(values)] = {false};

		CHECK_FOR_INTERRUPTS();
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		pfree(bar);
	}
}

/* Evenly spaced edges, fewer if the range has too few float8 values. Returns the number of bins. */
static int
even_edges(Bounds range, int bins, double *edges)
{
	double span = range.high - range.low;
	int	   made = 0;

	edges[0] = range.low;
	for (int i = 1; i < bins; i++)
	{
		double edge = isfinite(span * bins) ? range.low + span * i / bins
											: range.low / bins * (bins - i) + range.high / bins * i;

		if (edge > edges[made] && edge < range.high)
			edges[++made] = edge;
	}
	edges[++made] = range.high;
	return made;
}

Datum
sqm_histogram(PG_FUNCTION_ARGS)
{
	Sketch *sketch = sketch_from_datum(PG_GETARG_DATUM(0));
	int		bins = PG_GETARG_INT32(1);
	double *edges;
	Bounds	range;

	if (bins < 1 || bins > MAX_BINS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bins must be between 1 and %d, not %d", MAX_BINS, bins));
	InitMaterializedSRF(fcinfo, 0);
	if (sketch_count(sketch) == 0)
		return (Datum) 0;

	edges = palloc(sizeof(double) * (bins + 1));
	bins = sketch_finite_range(sketch, &range) ? even_edges(range, bins, edges) : 1;

	/* The outer bins stretch to take in any infinities and NaNs. */
	edges[0] = sketch_min(sketch);
	edges[bins] = sketch_max(sketch);
	return_bins(fcinfo, sketch, edges, bins);
	return (Datum) 0;
}

Datum
sqm_histogram_edges(PG_FUNCTION_ARGS)
{
	Sketch		 *sketch = sketch_from_datum(PG_GETARG_DATUM(0));
	int			  count;
	const double *edges = float8_elements(PG_GETARG_ARRAYTYPE_P(1), "edges", &count);

	if (count < 2 || count > MAX_BINS + 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("edges must have between 2 and %d elements, not %d", MAX_BINS + 1, count));
	for (int i = 1; i < count; i++)
		if (!float8_lt(edges[i - 1], edges[i]))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("edges must rise, but %.15g follows %.15g", edges[i], edges[i - 1]));
	InitMaterializedSRF(fcinfo, 0);
	return_bins(fcinfo, sketch, edges, count - 1);
	return (Datum) 0;
}
