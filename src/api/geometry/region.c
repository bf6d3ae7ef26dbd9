/* A region: the core judges points by its outline, and leaves doubtful ones to ST_Intersects. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "api/compat.h"
#include "api/geometry/functions.h"
#include "api/geometry/postgis.h"
#include "api/geometry/region.h"
#include "api/geometry/shape.h"
#include "core/grid/raster_cache.h"

#define MAX_QUADTREE_BYTES ((size_t) 4 * 1024 * 1024)
#define MAX_RASTER_BYTES ((size_t) 4 * 1024 * 1024)

/* A projected region's own tree only speeds up tests of points, so any cells will do. */
#define OWN_CELLS_ACROSS 16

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
	Outline		 *outline; /* this, the tree and the bounds are in the region's SRID */
	Quadtree	 *tree;
	Box			  bounds;
	MappedGrid	 *mapped;  /* NULL unless the grid is in another */
	RasterCache	 *rasters; /* NULL until pixels are asked about */
	Projection	  projection;
	double		  least_cells; /* one line or ring alone crosses this many */
	bool		  is_rectangle;
	bool		  is_polygonal; /* a Polygon or MultiPolygon, as it was given */
	bool		  may_overlap;	/* a collection with area, in which crossings cannot be counted */
	Part		 *parts;
	int			  part_count;
	MemoryContext scratch;
};

static MemoryContext
create_scratch(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "sqm region scratch", ALLOCSET_SMALL_SIZES);
}

static void
refuse_invalid(const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("region must be a valid geometry: %s", reason),
			errhint("ST_MakeValid can repair it."));
}

/* PostGIS stores what it cannot work with, such as an open ring, and then raises an internal error.
 */
static Shape
shape_of_region(Datum geometry)
{
	MemoryContext caller = CurrentMemoryContext;
	Shape		  shape = {0};

	if (geometry_is_empty(geometry))
		return shape;
	PG_TRY();
	{
		shape = shape_of_geometry(geometry);
	}
	PG_CATCH();
	{
		char *reason;

		if (geterrcode() != ERRCODE_INTERNAL_ERROR)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		reason = CopyErrorData()->message;
		FlushErrorState();
		refuse_invalid(reason);
	}
	PG_END_TRY();
	return shape;
}

Box
region_check(Datum geometry)
{
	MemoryContext scratch = create_scratch();
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Shape		  shape = shape_of_region(geometry);
	Box			  bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};

	if (shape.edge_count == 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("region must hold a point, not be an empty %s", geometry_type_name(geometry)));
	for (const Edge *edge = shape.edges; edge < shape.edges + shape.edge_count; edge++)
	{
		if (!(isfinite(edge->x0) && isfinite(edge->y0) && isfinite(edge->x1) && isfinite(edge->y1)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("region must have finite coordinates, not NaN or Infinity"));
		bounds = (Box){
			Min(bounds.x_min, Min(edge->x0, edge->x1)), Min(bounds.y_min, Min(edge->y0, edge->y1)),
			Max(bounds.x_max, Max(edge->x0, edge->x1)), Max(bounds.y_max, Max(edge->y0, edge->y1))};
	}

	/* Part by part, since GEOS knows no polyhedral surface. */
	foreach_ptr (void, part, shape.parts)
	{
		char *reason = TextDatumGetCString(
			FunctionCall1(postgis_function(ST_IS_VALID_REASON), PointerGetDatum(part)));

		CHECK_FOR_INTERRUPTS();
		if (strcmp(reason, "Valid Geometry") != 0)
			refuse_invalid(reason);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return bounds;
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
outline_holds_point(void *context, double x, double y)
{
	Location location = outline_locate(((Region *) context)->outline, x, y);

	return location == LOCATION_UNSURE ? postgis_holds_point(context, x, y)
									   : location == LOCATION_INSIDE;
}

static PointTest
point_test(const Region *region)
{
	if (region->is_rectangle)
		return rectangle_holds_point;
	return region->may_overlap ? postgis_holds_point : outline_holds_point;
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

static double
own_cell_size(Box bounds)
{
	double size = fmax(bounds.x_max / OWN_CELLS_ACROSS - bounds.x_min / OWN_CELLS_ACROSS,
					   bounds.y_max / OWN_CELLS_ACROSS - bounds.y_min / OWN_CELLS_ACROSS);

	return isnormal(size) ? size : 1;
}

/* With a cell size of 0, it takes one that suits the geometry. */
static Region *
build_region(Datum geometry, double cell_size)
{
	Region		 *region = palloc0(sizeof(Region));
	MemoryContext caller;
	Shape		  shape;
	Edge		 *edges;

	region->scratch = create_scratch();
	caller = MemoryContextSwitchTo(region->scratch);
	shape = shape_of_geometry(geometry);
	region->is_polygonal =
		geometry_has_type(geometry, "ST_Polygon") || geometry_has_type(geometry, "ST_MultiPolygon");
	region->is_rectangle = is_rectangle(region, &shape);
	region->may_overlap = shape.has_area && list_length(shape.parts) > 1;
	MemoryContextSwitchTo(caller);

	copy_parts(region, shape.parts);
	edges = HOST_ARRAY(Edge, shape.edge_count);
	memcpy(edges, shape.edges, sizeof(Edge) * shape.edge_count);
	region->outline = outline_create(edges, shape.edge_count, shape.has_area);
	MemoryContextReset(region->scratch);

	region->bounds = outline_bounds(region->outline);
	if (cell_size == 0)
		cell_size = own_cell_size(region->bounds);
	region->least_cells = shape.longest_span / cell_size;
	region->tree =
		quadtree_create(region->outline, cell_size, point_test(region), region, MAX_QUADTREE_BYTES);
	return region;
}

Region *
region_create(Datum geometry, double cell_size)
{
	return build_region(geometry, cell_size);
}

static bool
grid_to_region(void *context, double *x, double *y)
{
	const Projection *way = context;

	return way->transform(way->context, way->grid_srid, way->source_srid, x, y) &&
		   way->transform(way->context, way->source_srid, way->region_srid, x, y);
}

static bool
region_to_grid(void *context, double *x, double *y)
{
	const Projection *way = context;

	return way->transform(way->context, way->region_srid, way->source_srid, x, y) &&
		   way->transform(way->context, way->source_srid, way->grid_srid, x, y);
}

Region *
region_create_projected(Datum geometry, double cell_size, Projection projection)
{
	bool	is_mapped = projection.region_srid != projection.grid_srid;
	Region *region = build_region(geometry, is_mapped ? 0 : cell_size);
	Mapping mapping = {grid_to_region,
					   region_to_grid,
					   &region->projection,
					   projection.grid_is_in_degrees,
					   projection.region_is_in_degrees,
					   projection.may_have_seams};

	region->projection = projection;
	if (is_mapped)
		region->mapped = mapped_grid_create(region->tree, mapping, cell_size,
											projection.may_be_unwrapped, MAX_QUADTREE_BYTES);
	return region;
}

Box
region_bounds(const Region *region)
{
	return region->mapped != NULL ? mapped_grid_bounds(region->mapped) : region->bounds;
}

bool
region_is_box(const Region *region)
{
	return region->is_rectangle && region->mapped == NULL;
}

CellRange
region_extent(const Region *region)
{
	return region->mapped != NULL ? mapped_grid_extent(region->mapped)
								  : quadtree_extent(region->tree);
}

CellRelation
region_relate_cell(Region *region, CellId cell)
{
	return region->mapped != NULL ? mapped_grid_relate_cell(region->mapped, cell)
								  : quadtree_relate_cell(region->tree, cell);
}

CellRelation
region_relate_square(Region *region, int level, CellId square)
{
	if (level == 0)
		return region_relate_cell(region, square);
	return region->mapped != NULL
			   ? mapped_grid_relate_range(region->mapped, cells_of_square(level, square))
			   : quadtree_relate_range(region->tree, cells_of_square(level, square));
}

static void
draw_cell(void *context, CellId cell, Raster *raster)
{
	Region *region = context;

	if (region->mapped != NULL)
		mapped_grid_draw_cell(region->mapped, cell, raster);
	else
		quadtree_draw_cell(region->tree, cell, raster);
}

void
region_classify_pixels(Region *region, CellId cell, const uint32 *pixels, size_t count,
					   uint8 *relations)
{
	if (region->rasters == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(region));

		region->rasters = raster_cache_create(draw_cell, region, MAX_RASTER_BYTES);
		MemoryContextSwitchTo(caller);
	}
	raster_cache_classify(region->rasters, cell, pixels, count, relations);
}

static inline bool
holds_own_point(Region *region, double x, double y)
{
	if (region->is_rectangle)
		return bounds_contain(&region->bounds, x, y);

	/* Only PostGIS can judge these, so its verdicts are worth remembering. */
	if (region->may_overlap)
		return quadtree_contains(region->tree, x, y);
	CHECK_FOR_INTERRUPTS();
	return outline_holds_point(region, x, y);
}

bool
region_contains(Region *region, double x, double y)
{
	if (region->mapped != NULL && !grid_to_region(&region->projection, &x, &y))
		return false;
	return holds_own_point(region, x, y);
}

/*
 * Cells cannot tell 263 degrees from -97. Unless the region reaches the first, they
 * take it for the second, and a border must agree with them.
 */
static double
longitude_as_cells_have_it(Region *region, SourcePoint point, double longitude)
{
	Projection *way = &region->projection;

	if ((longitude < region->bounds.x_min || longitude > region->bounds.x_max) &&
		way->transform(way->context, point.srid, way->grid_srid, &point.x, &point.y) &&
		grid_to_region(way, &point.x, &point.y))
		return longitude + circles_towards(longitude, point.x);
	return longitude;
}

/* False if it has no image there. */
static inline bool
carry_to_region(Region *region, const SourcePoint *source, SourcePoint *own)
{
	const Projection *way = &region->projection;
	int32			  srid = source->srid != 0 ? source->srid : way->grid_srid;
	double			  x = source->x;
	double			  y = source->y;

	if (srid != way->region_srid)
	{
		if (way->transform == NULL)
			elog(ERROR, "region has no projection for a point in SRID %d", srid);
		if (!way->transform(way->context, srid, way->region_srid, &x, &y))
			return false;
	}
	if (region->mapped != NULL && way->may_be_unwrapped && way->region_is_in_degrees &&
		fabs(x) > HALF_CIRCLE)
		x = longitude_as_cells_have_it(region, (SourcePoint){source->x, source->y, srid}, x);
	*own = (SourcePoint){x, y, way->region_srid};
	return true;
}

bool
region_contains_position(Region *region, const SourcePoint *source)
{
	SourcePoint own;

	return carry_to_region(region, source, &own) && holds_own_point(region, own.x, own.y);
}

bool
region_is_clear_of(Region *region, const SourcePoint *source)
{
	SourcePoint own;

	return carry_to_region(region, source, &own) &&
		   outline_locate(region->outline, own.x, own.y) == LOCATION_OUTSIDE;
}

bool
region_walk(Region *region, int64 limit, CellVisitor visit, void *context)
{
	Assert(region->mapped == NULL);
	return region->least_cells <= limit && quadtree_walk(region->tree, limit, visit, context);
}
