/*
 * A spatial predicate as an area. Two plain areas enclose it: nothing beyond the outer meets it,
 * and all within the inner does. The query's own expression judges the points between them.
 */
#include "postgres.h"

#include <float.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "api/geometry/postgis.h"
#include "core/detail/chunk.h"
#include "stream/planner/run.h"

/* GEOS draws a circle as a polygon, and first simplifies other shapes by up to 1% of the distance.
 */
#define POINT_SEGMENTS 64
#define POINT_MARGIN 0.001
#define SHAPE_SEGMENTS 16
#define SHAPE_MARGIN 0.025

typedef struct PredicateArea
{
	Area			 area;
	const Run		*run;
	const Condition *condition;
	const Binding	*binding;
	int32			 srid; /* of the source's points */
	Area			*outer;
	Area			*inner; /* NULL is nowhere */
	Area			*edge;	/* if set, what the inner one has in excess */
	MemoryContext	 scratch;
} PredicateArea;

static CellRange
extent_of_predicate(Area *area)
{
	return area_extent(((PredicateArea *) area)->outer);
}

static CellRelation
relate_to_predicate(Area *area, int level, CellId square)
{
	const PredicateArea *own = (PredicateArea *) area;
	CellRelation		 outer = area_relate(own->outer, level, square);

	if (outer != CELL_COVERED)
		return outer;
	return own->inner != NULL && area_relate(own->inner, level, square) == CELL_COVERED &&
				   (own->edge == NULL || area_relate(own->edge, level, square) == CELL_OUTSIDE)
			   ? CELL_COVERED
			   : CELL_BORDER;
}

static void
classify_in(Area *area, CellId cell, const uint32 *pixels, size_t count, uint8 *relations)
{
	CellRelation relation = area != NULL ? area_relate(area, 0, cell) : CELL_OUTSIDE;

	if (relation == CELL_BORDER)
		area->methods->classify(area, cell, pixels, count, relations);
	else
		memset(relations, relation, count);
}

static void
classify_by_predicate(Area *area, CellId cell, const uint32 *pixels, size_t count, uint8 *relations)
{
	const PredicateArea *own = (PredicateArea *) area;
	uint8				 inner[CHUNK_MAX_READINGS];
	uint8				 edge[CHUNK_MAX_READINGS];

	classify_in(own->outer, cell, pixels, count, relations);
	if (own->inner == own->outer)
		memcpy(inner, relations, count);
	else
		classify_in(own->inner, cell, pixels, count, inner);
	classify_in(own->edge, cell, pixels, count, edge);
	for (size_t i = 0; i < count; i++)
		if (relations[i] == CELL_COVERED && (inner[i] != CELL_COVERED || edge[i] != CELL_OUTSIDE))
			relations[i] = CELL_BORDER;
}

static bool
expression_holds(const PredicateArea *own, const SourcePoint *position)
{
	MemoryContext caller = MemoryContextSwitchTo(own->scratch);
	Datum		  point = geometry_point(position->x, position->y, own->srid);
	bool		  holds;

	CHECK_FOR_INTERRUPTS();
	if (own->condition->type == geography_type())
		point = geography_from_geometry(point);
	holds = template_holds(own->run, own->condition->template, own->binding, point);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(own->scratch);
	return holds;
}

/* On a plane the two areas settle a point far sooner than PostGIS does. */
static bool
predicate_holds(Area *area, CellId cell, const SourcePoint *position)
{
	const PredicateArea *own = (PredicateArea *) area;

	if (own->condition->is_geography)
		return expression_holds(own, position);
	if (!area_holds(own->outer, cell, position))
		return false;
	if (own->edge != NULL ? region_is_clear_of(area_region(own->edge), position)
						  : own->inner != NULL && area_holds(own->inner, cell, position))
		return true;
	return expression_holds(own, position);
}

static bool
is_shaped(Datum geometry, const char *shape)
{
	const char *name = geometry_type_name(geometry);

	return strcmp(name + (strncmp(name, "Multi", strlen("Multi")) == 0 ? strlen("Multi") : 0),
				  shape) == 0;
}

static Datum
grown_box(Box box, double margin, int32 srid)
{
	return geometry_box(box.x_min - margin, box.y_min - margin, box.x_max + margin,
						box.y_max + margin, srid);
}

/* An index's boxes are rounded outwards to float4, a point's too. */
static void
enclose_boxes(PredicateArea *own, Box box, double rounding, int32 srid)
{
	own->outer = area_of_geometry(own->run->stream, grown_box(box, rounding, srid));
	if (box.x_min < box.x_max && box.y_min < box.y_max)
		own->inner = area_of_geometry(own->run->stream, grown_box(box, 0, srid));
}

static void
enclose_near(PredicateArea *own, Datum geometry, double distance)
{
	bool   is_point = is_shaped(geometry, "Point");
	double margin = is_point ? POINT_MARGIN : SHAPE_MARGIN;
	int	   segments = is_point ? POINT_SEGMENTS : SHAPE_SEGMENTS;
	Datum  outer = geometry_buffer(geometry, distance * (1 + margin), segments);
	Datum  inner = geometry_buffer(geometry, distance * (1 - margin), segments);

	region_check(outer);
	region_check(inner);
	own->outer = area_of_geometry(own->run->stream, outer);
	own->inner = area_of_geometry(own->run->stream, inner);
}

/* In the grid's units, which a projected column's need not be. */
static void
check_is_wide_enough(const Run *run, Box box, double distance, int32 srid)
{
	double size = run->stream->cell_size;

	if (run->shape->may_be_few_rows && (run->stream->srid == 0 || run->stream->srid == srid) &&
		fmin(1, (box.x_max - box.x_min + 2 * distance) / size) *
				fmin(1, (box.y_max - box.y_min + 2 * distance) / size) * MAX_WIDENING <
			1)
		decline(INDEX_IS_SOONER);
}

static void
enclose_on_plane(PredicateArea *own, Datum geometry, double distance)
{
	const Stream *stream = own->run->stream;
	ConditionKind kind = own->condition->kind;
	int32		  srid = own->condition->srid != 0 ? own->condition->srid : own->srid;
	Box			  box = region_check(geometry);
	bool		  is_polygon = is_shaped(geometry, "Polygon");
	double		  reach =
		fmax(fmax(fabs(box.x_min), fabs(box.x_max)), fmax(fabs(box.y_min), fabs(box.y_max)));

	if (kind != CONDITION_BOXES && geometry_srid(geometry) != srid)
		decline("the region is in SRID %d and the points are in %d, so transform it",
				geometry_srid(geometry), srid);
	if (kind != CONDITION_INTERSECTS && !is_polygon && !is_shaped(geometry, "LineString") &&
		!is_shaped(geometry, "Point"))
		decline("the region is a %s, so make it polygons, lines or points",
				geometry_type_name(geometry));
	check_is_wide_enough(own->run, box, distance, srid);

	if (kind == CONDITION_BOXES)
		enclose_boxes(own, box, 4 * FLT_EPSILON * reach + FLT_MIN, srid);
	else if (kind == CONDITION_NEAR && !(distance > reach * 1e-10 && isfinite(distance)))
		decline("the distance is next to nothing or not finite, so use ST_Intersects");
	else if (kind == CONDITION_NEAR)
		enclose_near(own, geometry, distance);
	else
		own->outer = area_of_geometry(stream, geometry);
	if (kind == CONDITION_INSIDE && is_polygon)
	{
		own->inner = own->outer;
		own->edge = area_of_geometry(stream, geometry_boundary(geometry));
	}
}

/* A vicinity's covered squares lie well inside it, and ST_DWithin's distances are the spheroid's.
 */
static void
enclose_on_globe(PredicateArea *own, Datum geography, double distance)
{
	Datum geometry = geometry_from_geography(geography);
	int	  on_spheroid = own->condition->on_spheroid;

	if (geometry_is_empty(geometry) || geometry_srid(geometry) != own->srid ||
		!(distance >= 0 && isfinite(distance)))
		decline(
			"the geography is empty or in another SRID, or the distance is out of range, so correct it");
	if (on_spheroid != NO_OPERAND &&
		(operand_value(own->binding, on_spheroid).isnull ||
		 !DatumGetBool(operand_value(own->binding, on_spheroid).value)))
		decline("the distance is on a sphere, so leave use_spheroid out");
	own->outer = area_near(own->run->stream, geography, distance);
	own->inner = own->condition->kind == CONDITION_TOUCHES ? NULL : own->outer;
}

/* Where a column declares none, the query would fail on any row that differed from the first. */
static int32
srid_of_points(Run *run)
{
	int32	  declared = layout_srid(run->layout, run->stream);
	SavedRole saved;

	if (declared != 0 || run->layout->names[COLUMN_GEOM] == NULL)
		return declared;
	if (run->stored_srid < 0)
	{
		saved = role_assume(run->stream->owner);
		stored_srid(run->stream->source, run->layout->names[COLUMN_GEOM], &run->stored_srid);
		role_restore(saved);
	}
	return run->stored_srid;
}

bool
narrow_area(Run *run, const Condition *condition, const Binding *binding, Area **area)
{
	static const AreaMethods methods = {extent_of_predicate, relate_to_predicate,
										classify_by_predicate, predicate_holds};
	NullableDatum			 operand = operand_value(binding, condition->operand);
	NullableDatum			 distance = {Float8GetDatum(0), false};
	PredicateArea			*own;

	if (condition->distance != NO_OPERAND)
		distance = operand_value(binding, condition->distance);
	if (operand.isnull || distance.isnull)
		return false;
	own = palloc(sizeof(PredicateArea));
	*own = (PredicateArea){.area = {&methods}, run, condition, binding, srid_of_points(run)};
	(condition->is_geography ? enclose_on_globe : enclose_on_plane)(
		own, PointerGetDatum(PG_DETOAST_DATUM(operand.value)), DatumGetFloat8(distance.value));

	/* A region already means what ST_Intersects does. */
	if (condition->kind == CONDITION_INTERSECTS && !condition->is_geography)
	{
		*area = area_intersection(*area, own->outer);
		return true;
	}
	own->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "sqm predicate", ALLOCSET_SMALL_SIZES);
	*area = area_intersection(*area, &own->area);
	return true;
}
