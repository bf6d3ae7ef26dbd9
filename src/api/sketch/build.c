/* The functions that make a sketch from an array, from two sketches, or from a larger one. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/array.h"

#include "api/compat.h"
#include "api/sketch/datum.h"

PG_FUNCTION_INFO_V1(sqm_from_array);
PG_FUNCTION_INFO_V1(sqm_concat);
PG_FUNCTION_INFO_V1(sqm_compact);

Datum
sqm_from_array(PG_FUNCTION_ARGS)
{
	ArrayType *readings = PG_GETARG_ARRAYTYPE_P(0);
	Sketch	  *sketch = sketch_create(PG_GETARG_FLOAT8(1));

	/* NULLs take no room, so the data is the other elements, side by side. */
	size_t count = (ARR_SIZE(readings) - ARR_DATA_OFFSET(readings)) / sizeof(double);

	if (count == 0)
		PG_RETURN_NULL();
	sketch_add_many(sketch, (const double *) ARR_DATA_PTR(readings), count);
	return sketch_to_datum(sketch);
}

Datum
sqm_concat(PG_FUNCTION_ARGS)
{
	Sketch *sketch;

	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return PG_GETARG_DATUM(PG_ARGISNULL(0) ? 1 : 0);
	sketch = sketch_from_datum(PG_GETARG_DATUM(0));
	sketch_merge_datum(sketch, PG_GETARG_DATUM(1));
	return sketch_to_datum(sketch);
}

Datum
sqm_compact(PG_FUNCTION_ARGS)
{
	Sketch *sketch = sketch_from_datum(PG_GETARG_DATUM(0));

	sketch_compact(sketch, PG_GETARG_FLOAT8(1));
	return sketch_to_datum(sketch);
}
