/* The functions that read a stored sketch. */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/shortest_dec.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/sketch/accessors.h"
#include "api/sketch/datum.h"

PG_FUNCTION_INFO_V1(sqm_quantile);
PG_FUNCTION_INFO_V1(sqm_quantiles);
PG_FUNCTION_INFO_V1(sqm_quantile_bounds);
PG_FUNCTION_INFO_V1(sqm_rank);
PG_FUNCTION_INFO_V1(sqm_rank_bounds);
PG_FUNCTION_INFO_V1(sqm_error);
PG_FUNCTION_INFO_V1(sqm_count);
PG_FUNCTION_INFO_V1(sqm_count_bounds);
PG_FUNCTION_INFO_V1(sqm_min);
PG_FUNCTION_INFO_V1(sqm_max);
PG_FUNCTION_INFO_V1(sqm_mean);
PG_FUNCTION_INFO_V1(sqm_trimmed_mean);
PG_FUNCTION_INFO_V1(sqm_epsilon);
PG_FUNCTION_INFO_V1(sqm_inspect);

#define PG_GETARG_SKETCH(position) sketch_from_datum(PG_GETARG_DATUM(position))

const double *
checked_phis(ArrayType *phis, int *count)
{
	const double *elements = float8_elements(phis, "phis", count);

	for (int i = 0; i < *count; i++)
		sketch_check_phi(elements[i]);
	return elements;
}

Datum
quantile_or_null(FunctionCallInfo fcinfo, Sketch *sketch, double phi)
{
	sketch_check_phi(phi);
	if (sketch_count(sketch) == 0)
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8(sketch_quantile(sketch, phi));
}

Datum
quantiles_array(Sketch *sketch, const double *phis, int count)
{
	double *values = palloc(sizeof(double) * count);

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		values[i] = sketch_quantile(sketch, phis[i]);
	}
	PG_RETURN_ARRAYTYPE_P(float8_array(values, count));
}

Datum
quantiles_or_null(FunctionCallInfo fcinfo, Sketch *sketch, const double *phis, int count)
{
	if (sketch_count(sketch) == 0)
		PG_RETURN_NULL();
	return quantiles_array(sketch, phis, count);
}

Datum
sqm_quantile(PG_FUNCTION_ARGS)
{
	return quantile_or_null(fcinfo, PG_GETARG_SKETCH(0), PG_GETARG_FLOAT8(1));
}

Datum
sqm_quantiles(PG_FUNCTION_ARGS)
{
	int			  count;
	const double *phis = checked_phis(PG_GETARG_ARRAYTYPE_P(1), &count);

	return quantiles_or_null(fcinfo, PG_GETARG_SKETCH(0), phis, count);
}

/* The calling function's (low, high) row. */
static Datum
low_high_row(FunctionCallInfo fcinfo, Datum low, Datum high)
{
	Datum	  values[] = {low, high};
	bool	  nulls[] = {false, false};
	TupleDesc row_type = fcinfo->flinfo->fn_extra;

	/* Finding the type costs more than finding the bounds. */
	if (row_type == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
			elog(ERROR, "return type must be a row type");
		fcinfo->flinfo->fn_extra = row_type = BlessTupleDesc(CreateTupleDescCopy(row_type));
		MemoryContextSwitchTo(caller);
	}
	return HeapTupleGetDatum(heap_form_tuple(row_type, values, nulls));
}

static Datum
bounds_row(FunctionCallInfo fcinfo, Bounds bounds)
{
	return low_high_row(fcinfo, Float8GetDatum(bounds.low), Float8GetDatum(bounds.high));
}

Datum
sqm_quantile_bounds(PG_FUNCTION_ARGS)
{
	return bounds_row(fcinfo, sketch_quantile_bounds(PG_GETARG_SKETCH(0), PG_GETARG_FLOAT8(1),
													 PG_GETARG_FLOAT8(2)));
}

Datum
sqm_rank(PG_FUNCTION_ARGS)
{
	Sketch *sketch = PG_GETARG_SKETCH(0);

	if (sketch_count(sketch) == 0)
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8((double) sketch_count_at_most(sketch, PG_GETARG_FLOAT8(1)) /
					 (double) sketch_count(sketch));
}

Datum
sqm_rank_bounds(PG_FUNCTION_ARGS)
{
	return bounds_row(
		fcinfo, sketch_rank_bounds(PG_GETARG_SKETCH(0), PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2)));
}

Datum
sqm_error(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(2))
		PG_RETURN_NULL();
	if (PG_ARGISNULL(1))
		PG_RETURN_FLOAT8(sketch_worst_error(PG_GETARG_SKETCH(0), PG_GETARG_FLOAT8(2)));
	PG_RETURN_FLOAT8(sketch_error(PG_GETARG_SKETCH(0), PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2)));
}

Datum
sqm_count(PG_FUNCTION_ARGS)
{
	bytea *stored = PG_GETARG_BYTEA_PP(0);

	PG_RETURN_INT64(
		sketch_encoded_count((uint8 *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), NULL));
}

Datum
sqm_count_bounds(PG_FUNCTION_ARGS)
{
	bytea	  *stored = PG_GETARG_BYTEA_PP(0);
	SketchLoss loss;
	int64	   held =
		sketch_encoded_count((uint8 *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), &loss);

	return low_high_row(fcinfo, Int64GetDatum(sketch_least_count(held, loss)),
						Int64GetDatum(sketch_most_count(held, loss)));
}

Datum
sqm_min(PG_FUNCTION_ARGS)
{
	return quantile_or_null(fcinfo, PG_GETARG_SKETCH(0), 0);
}

Datum
sqm_max(PG_FUNCTION_ARGS)
{
	return quantile_or_null(fcinfo, PG_GETARG_SKETCH(0), 1);
}

Datum
sqm_mean(PG_FUNCTION_ARGS)
{
	Sketch *sketch = PG_GETARG_SKETCH(0);

	if (sketch_count(sketch) == 0)
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8(sketch_mean(sketch));
}

Datum
sqm_trimmed_mean(PG_FUNCTION_ARGS)
{
	Sketch *sketch = PG_GETARG_SKETCH(0);

	if (sketch_count(sketch) == 0)
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8(sketch_trimmed_mean(sketch, PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2)));
}

Datum
sqm_epsilon(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(sketch_epsilon(PG_GETARG_SKETCH(0)));
}

Datum
sqm_inspect(PG_FUNCTION_ARGS)
{
	Sketch	  *sketch = PG_GETARG_SKETCH(0);
	SketchLoss loss = sketch_loss(sketch);
	int64	   doubtful = sketch_doubtful_count(sketch);
	char	  *json = psprintf(
			 "{\"version\": %d, \"epsilon\": %s, \"count\": %lld, \"entries\": %zu, "
				  "\"extra\": %lld, \"missing\": %lld, \"variance\": %s%s}",
			 sketch_format_version(sketch), double_to_shortest_decimal(sketch_epsilon(sketch)),
			 (long long) sketch_count(sketch), sketch_entry_count(sketch), (long long) loss.extra,
			 (long long) loss.missing, double_to_shortest_decimal(loss.variance),
		 doubtful > 0 ? psprintf(", \"doubtful\": %lld", (long long) doubtful) : "");

	return DirectFunctionCall1(jsonb_in, CStringGetDatum(json));
}
