/* A region: a quadtree that remembers the verdicts of ST_Intersects. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "api/geometry/functions.h"
#include "api/geometry/postgis.h"
#include "api/geometry/region.h"
#include "api/geometry/shape.h"

#define MAX_QUADTREE_BYTES (4 * 1024 * 1024)

/*
 * A collection is tested member by member: as a whole, GEOS cannot index it, and
 * fails where its polygons overlap.
 */
typedef struct Part
{
	Datum	 geometry;
	FmgrInfo intersects; /* PostGIS keeps its index of the geometry here */
} Part;

struct Region
{
	Quadtree	 *tree;
	Box			  bounds;
	double		  least_cells; /* one line or ring alone crosses this many */
	bool		  is_rectangle;
	bool		  is_polygonal; /* a Polygon or MultiPolygon, as it was given */
	Part		 *parts;
	int			  part_count;
	MemoryContext scratch;
};

static MemoryContext
create_scratch(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "sqm region scratch", ALLOCSET_SMALL_SIZES);
}

void
region_check(Datum geometry)
{
	MemoryContext scratch = create_scratch();
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Shape		  shape = shape_of_geometry(geometry);
	char		 *reason;

	if (shape.edge_count == 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("region must hold a point, not be an empty %s", geometry_type_name(geometry)));
	for (const Edge *edge = shape.edges; edge < shape.edges + shape.edge_count; edge++)
		if (!(isfinite(edge->x0) && isfinite(edge->y0) && isfinite(edge->x1) && isfinite(edge->y1)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("region must have finite coordinates, not NaN or Infinity"));

	reason = TextDatumGetCString(FunctionCall1(postgis_function(ST_IS_VALID_REASON), geometry));
	if (strcmp(reason, "Valid Geometry") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("region must be a valid geometry: %s", reason),
				errhint("ST_MakeValid can repair it."));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

static bool
rectangle_holds_point(void *context, double x, double y)
{
	return bounds_contain(&((Region *) context)->bounds, x, y);
}

static bool
postgis_holds_point(void *context, double x, double y)
{
	Region		 *region = context;
	MemoryContext caller = MemoryContextSwitchTo(region->scratch);
	Datum		  point = geometry_point(x, y, 0);
	bool		  holds = false;

	/*
	 * PostGIS tests a point in a polygon itself and leaves all else to GEOS, which
	 * rounds differently. Wrapping the point sends a part the way its whole would go.
	 */
	if (!region->is_polygonal)
		point = FunctionCall1(postgis_function(ST_FORCE_COLLECTION), point);
	for (Part *part = region->parts; part < region->parts + region->part_count && !holds; part++)
	{
		CHECK_FOR_INTERRUPTS();
		holds = DatumGetBool(FunctionCall2(&part->intersects, part->geometry, point));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(region->scratch);
	return holds;
}

static bool
is_rectangle(const Region *region, const Shape *shape)
{
	if (!region->is_polygonal || shape->edge_count != 4)
		return false;
	for (int i = 0; i < 4; i++)
		if (edge_is_slanted(&shape->edges[i]))
			return false;
	return true;
}

static void
copy_parts(Region *region, const List *geometries)
{
	region->part_count = list_length(geometries);
	region->parts = HOST_ARRAY(Part, region->part_count);
	for (int i = 0; i < region->part_count; i++)
	{
		region->parts[i].geometry = datumCopy(PointerGetDatum(list_nth(geometries, i)), false, -1);
		fmgr_info_copy(&region->parts[i].intersects, postgis_function(ST_INTERSECTS),
					   CurrentMemoryContext);
	}
}

Region *
region_create(Datum geometry, double cell_size)
{
	Region		 *region = palloc0(sizeof(Region));
	MemoryContext caller;
	Shape		  shape;
	Edge		 *edges;
	Outline		 *outline;

	region->scratch = create_scratch();
	caller = MemoryContextSwitchTo(region->scratch);
	shape = shape_of_geometry(geometry);
	region->is_polygonal =
		geometry_has_type(geometry, "ST_Polygon") || geometry_has_type(geometry, "ST_MultiPolygon");
	region->is_rectangle = is_rectangle(region, &shape);
	MemoryContextSwitchTo(caller);

	copy_parts(region, shape.parts);
	edges = HOST_ARRAY(Edge, shape.edge_count);
	memcpy(edges, shape.edges, sizeof(Edge) * shape.edge_count);
	outline = outline_create(edges, shape.edge_count, shape.has_area);
	MemoryContextReset(region->scratch);

	region->bounds = outline_bounds(outline);
	region->least_cells = shape.longest_span / cell_size;
	region->tree = quadtree_create(
		outline, cell_size, region->is_rectangle ? rectangle_holds_point : postgis_holds_point,
		region, MAX_QUADTREE_BYTES);
	return region;
}

Box
region_bounds(const Region *region)
{
	return region->bounds;
}

bool
region_is_box(const Region *region)
{
	return region->is_rectangle;
}

CellRange
region_extent(const Region *region)
{
	return quadtree_extent(region->tree);
}

CellRelation
region_relate_cell(Region *region, CellId cell)
{
	return quadtree_relate_cell(region->tree, cell);
}

bool
region_contains(Region *region, double x, double y)
{
	if (region->is_rectangle)
		return bounds_contain(&region->bounds, x, y);
	return quadtree_contains(region->tree, x, y);
}

bool
region_walk(Region *region, int64 limit, CellVisitor visit, void *context)
{
	return region->least_cells <= limit && quadtree_walk(region->tree, limit, visit, context);
}
