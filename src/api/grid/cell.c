/* From points to cells, and from cells to polygons. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/float.h"

#include "api/geometry/postgis.h"
#include "api/grid/cell.h"

/* PostGIS keeps higher numbers for itself. */
#define MAX_SRID 998999

void
check_cell_size(double size, const char *name)
{
	if (!(size > 0 && isfinite(size)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be finite and above zero, not %s", name, float8out_internal(size)));
}

CellId
required_cell(double x, double y, double size, const char *name)
{
	CellId cell;

	if (!cell_of_point(x, y, size, &cell))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s (%s, %s) has no cell of size %s", name, float8out_internal(x),
				   float8out_internal(y), float8out_internal(size)),
			errdetail("Coordinates must be finite, and within %d cells of zero.", GRID_MAX_INDEX));
	return cell;
}

PG_FUNCTION_INFO_V1(sqm_cell_of_xy);
Datum
sqm_cell_of_xy(PG_FUNCTION_ARGS)
{
	double size = PG_GETARG_FLOAT8(2);

	check_cell_size(size, "size");
	PG_RETURN_INT64(required_cell(PG_GETARG_FLOAT8(0), PG_GETARG_FLOAT8(1), size, "point"));
}

static Datum
cell_of_geometry(FunctionCallInfo fcinfo, Datum geometry, double size)
{
	double x;
	double y;

	check_cell_size(size, "size");
	if (geometry_point_xy(geometry, &x, &y))
		PG_RETURN_INT64(required_cell(x, y, size, "point"));
	if (!geometry_is_empty(geometry))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("geom must be a Point, not a %s", geometry_type_name(geometry)),
				errhint("Use ST_PointOnSurface for one of its points, or sqm_cover for all of its "
						"cells."));
	PG_RETURN_NULL();
}

PG_FUNCTION_INFO_V1(sqm_cell_of_geometry);
Datum
sqm_cell_of_geometry(PG_FUNCTION_ARGS)
{
	return cell_of_geometry(fcinfo, PG_GETARG_DATUM(0), PG_GETARG_FLOAT8(1));
}

PG_FUNCTION_INFO_V1(sqm_cell_of_geography);
Datum
sqm_cell_of_geography(PG_FUNCTION_ARGS)
{
	return cell_of_geometry(fcinfo, geometry_from_geography(PG_GETARG_DATUM(0)),
							PG_GETARG_FLOAT8(1));
}

PG_FUNCTION_INFO_V1(sqm_cell_geometry);
Datum
sqm_cell_geometry(PG_FUNCTION_ARGS)
{
	CellId cell = PG_GETARG_INT64(0);
	double size = PG_GETARG_FLOAT8(1);
	int32  srid = PG_GETARG_INT32(2);
	double column = cell_column(cell);
	double row = cell_row(cell);

	check_cell_size(size, "size");
	if (fabs(column) > GRID_MAX_INDEX || fabs(row) > GRID_MAX_INDEX)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cell must be a result of sqm_cell, not %lld", (long long) cell));
	if (!isfinite(fmax(fabs(column + 0.5), fabs(row + 0.5)) * size + size / 2))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("cell %lld of size %s reaches past the range of double precision",
					   (long long) cell, float8out_internal(size)));
	if (srid < 0 || srid > MAX_SRID)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("srid must be between 0 and %d, not %d", MAX_SRID, srid));
	return geometry_box(column * size, row * size, (column + 1) * size, (row + 1) * size, srid);
}
