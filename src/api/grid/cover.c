/* The cells of a region. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/tuplestore.h"

#include "api/geometry/region.h"
#include "api/grid/cell.h"

#define MAX_COVER_CELLS 10000000

static void
return_cells(void *context, CellRange cells, CellRelation relation)
{
	ReturnSetInfo *result = context;
	bool		   nulls[2] = {false, false};

	for (int64 column = cells.min_column; column <= cells.max_column; column++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int64 row = cells.min_row; row <= cells.max_row; row++)
		{
			Datum values[2] = {Int64GetDatum(cell_at((int32) column, (int32) row)),
							   BoolGetDatum(relation == CELL_COVERED)};

			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		}
	}
}

PG_FUNCTION_INFO_V1(sqm_cover);
Datum
sqm_cover(PG_FUNCTION_ARGS)
{
	Datum	geometry = PointerGetDatum(PG_DETOAST_DATUM(PG_GETARG_DATUM(0)));
	double	size = PG_GETARG_FLOAT8(1);
	Region *region;
	Box		bounds;

	check_cell_size(size, "size");
	region_check(geometry);
	region = region_create(geometry, size);
	bounds = region_bounds(region);
	required_cell(bounds.x_min, bounds.y_min, size, "the region's corner");
	required_cell(bounds.x_max, bounds.y_max, size, "the region's corner");

	InitMaterializedSRF(fcinfo, 0);
	if (!region_walk(region, MAX_COVER_CELLS, return_cells, fcinfo->resultinfo))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("region spans more than %d cells of size %s", MAX_COVER_CELLS,
					   float8out_internal(size)),
				errhint("Use a larger size, which is in the units of the region's coordinates."));
	return (Datum) 0;
}
