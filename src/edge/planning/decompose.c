/* sqm_decompose: the cells that answer for a region. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/geometry/region.h"
#include "api/geometry/shape.h"
#include "api/grid/cell.h"
#include "edge/planning/id_positions.h"
#include "edge/planning/inputs.h"
#include "core/edge/planning/border.h"
#include "core/edge/planning/overlap.h"
#include "core/sketch/sketch.h"

typedef enum Policy
{
	POLICY_LEAST_ERROR,
	POLICY_PAPER,
	POLICY_INCLUDE_ALL,
	POLICY_EXCLUDE_ALL,
} Policy;

static const char *const policy_names[] = {"least_error", "paper", "include_all", "exclude_all",
										   NULL};

typedef struct Decomposition
{
	Datum		  geometry;
	double		  size;
	int			  count;
	const int64	 *cells;
	CellRelation *relations;
	double		  certain; /* the volume of the covered cells */

	/* The border cells, in the order given. */
	int		border_count;
	CellId *border_cells;
	double *border_volumes;
	bool   *included;
} Decomposition;

static void
classify_cells(Decomposition *query, const double *volumes)
{
	Region *region = region_create(query->geometry, query->size);

	query->relations = HOST_ARRAY(CellRelation, query->count);
	query->border_cells = HOST_ARRAY(CellId, query->count);
	query->border_volumes = HOST_ARRAY(double, query->count);
	for (int i = 0; i < query->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		query->relations[i] = region_relate_cell(region, query->cells[i]);
		if (query->relations[i] == CELL_COVERED)
			query->certain += volumes[i];
		else if (query->relations[i] == CELL_BORDER)
		{
			query->border_cells[query->border_count] = query->cells[i];
			query->border_volumes[query->border_count++] = volumes[i];
		}
	}
}

/* The share of each border cell's area that lies in the region. */
static const double *
border_overlaps(const Decomposition *query)
{
	double	 *overlaps = HOST_ARRAY_ZERO(double, query->border_count);
	List	 *parts = shape_of_geometry(query->geometry).parts;
	ListCell *part;

	foreach (part, parts)
	{
		Shape shape = shape_of_geometry(geometry_clockwise(PointerGetDatum(lfirst(part))));

		for (int i = 0; shape.has_area && i < query->border_count; i++)
			overlaps[i] = fmin(1, overlaps[i] + overlap_share(shape.edges, shape.edge_count,
															  query->border_cells[i], query->size));
	}
	return overlaps;
}

/* Returns the border term of the choice. */
static double
choose_border(Decomposition *query, Policy policy)
{
	query->included = HOST_ARRAY(bool, query->border_count);
	if (policy == POLICY_LEAST_ERROR)
		return border_least_error(query->certain, query->border_volumes, query->border_count,
								  query->included);
	if (policy == POLICY_PAPER)
		border_by_overlap(query->certain, query->border_volumes, border_overlaps(query),
						  query->border_count, query->included);
	else
		memset(query->included, policy == POLICY_INCLUDE_ALL, query->border_count);
	return border_error(query->certain, query->border_volumes, query->border_count,
						query->included);
}

static void
return_cells(FunctionCallInfo fcinfo, const Decomposition *query, double error)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const bool	  *next_included = query->included;

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < query->count; i++)
	{
		bool  covered = query->relations[i] == CELL_COVERED;
		Datum values[4] = {Int64GetDatum(query->cells[i]), BoolGetDatum(covered),
						   BoolGetDatum(true), Float8GetDatum(error)};
		bool  nulls[4] = {false};

		CHECK_FOR_INTERRUPTS();
		if (query->relations[i] == CELL_BORDER)
			values[2] = BoolGetDatum(*next_included++);
		if (query->relations[i] != CELL_OUTSIDE)
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

PG_FUNCTION_INFO_V1(sqm_decompose);
Datum
sqm_decompose(PG_FUNCTION_ARGS)
{
	Decomposition query = {0};
	const double *volumes;
	double		  epsilon;
	Policy		  policy;

	query.geometry = PointerGetDatum(PG_DETOAST_DATUM(required_argument(fcinfo, 0, "region")));
	region_check(query.geometry);
	query.size = DatumGetFloat8(required_argument(fcinfo, 1, "size"));
	check_cell_size(query.size, "size");
	query.cells = int8_elements(DatumGetArrayTypeP(required_argument(fcinfo, 2, "cells")), "cells",
								&query.count);
	check_count(query.count, "cells", MAX_PLANNED_CELLS);
	id_positions_create(query.cells, query.count, "cells"); /* to refuse repeats */
	volumes = read_volumes(DatumGetArrayTypeP(required_argument(fcinfo, 3, "volumes")), "volumes",
						   query.count, "cells");
	epsilon = DatumGetFloat8(required_argument(fcinfo, 4, "epsilon"));
	sketch_check_epsilon(epsilon);
	policy = choose_option(TextDatumGetCString(required_argument(fcinfo, 5, "policy")), "policy",
						   policy_names);

	classify_cells(&query, volumes);
	return_cells(fcinfo, &query, fmin(1, epsilon + choose_border(&query, policy)));
	return (Datum) 0;
}
