/*
 * The area within a distance of a geography. But for some slack, a distance changes no faster than
 * the point moves. So the distance of a square's center settles all of it, unless that is nearer to
 * the limit than the square is wide. Such a square is split, to below the cell, and what is left
 * gets ST_DWithin.
 */
#include "postgres.h"

#include "utils/float.h"
#include "utils/memutils.h"

#include "api/geometry/globe.h"
#include "api/geometry/postgis.h"
#include "api/sketch/sketch_map.h"
#include "core/detail/readings.h"
#include "stream/source/area.h"
#include "stream/source/layout.h"
#include "stream/source/projector.h"

/* A square's reach is measured to its corners and the middles of its sides, on a sphere. */
#define REACH_MARGIN 1.1

/* Past this many degrees, a projection may bend a square too much for those samples. */
#define MAX_REACH 2.7

/* Two ways between datums can differ by this much. */
#define DATUM_SLACK 300

#define WIDEST_LEVEL 12
#define DEEPEST_LEVEL (-6)
#define READINGS_FOR_SPLIT 8
#define MAX_KNOWN_SQUARES 20000

typedef struct Vicinity
{
	Area		  area;
	const Stream *stream;
	Landmark	 *landmark;
	double		  distance;
	double		  slack;
	bool		  may_drift; /* readings came to the grid from the landmark's SRID */
	Projector	 *projector;
	CellRange	  extent;
	MemoryContext memory; /* of "known" */

	/* Each count is a relation plus one, or less than 1 while readings are counted. */
	SketchMap *known;
} Vicinity;

static bool
to_globe(Vicinity *vicinity, int32 srid, double *x, double *y)
{
	return projector_transform(vicinity->projector, srid != 0 ? srid : vicinity->stream->srid,
							   landmark_srid(vicinity->landmark), x, y);
}

/*
 * In degrees, how far a reading at a point of the grid can be from where to_globe() puts it. PROJ
 * chooses among ways between datums by place, and need not choose the same one there and back.
 */
static double
drift_at(Vicinity *vicinity, double longitude, double latitude)
{
	double x = longitude;
	double y = latitude;

	if (!projector_transform(vicinity->projector, landmark_srid(vicinity->landmark),
							 vicinity->stream->srid, &x, &y) ||
		!to_globe(vicinity, 0, &x, &y))
		return INFINITY;
	return degrees_apart(longitude, latitude, x, y);
}

/* The corner and the width are in cells. */
static CellRelation
measure_square(Vicinity *vicinity, double column, double row, double width)
{
	double size = vicinity->stream->cell_size;
	double longitude = (column + width / 2) * size;
	double latitude = (row + width / 2) * size;
	double reach = 0;
	double drift = 0;
	double beyond;

	if (!to_globe(vicinity, 0, &longitude, &latitude) || fabs(latitude) > 90)
		return CELL_BORDER;
	for (int across = 0; across <= 2; across++)
		for (int up = 0; up <= 2; up++)
		{
			double x = (column + width * across / 2) * size;
			double y = (row + width * up / 2) * size;

			if (!to_globe(vicinity, 0, &x, &y) || fabs(y) > 90)
				return CELL_BORDER;
			reach = fmax(reach, degrees_apart(longitude, latitude, x, y));

			/* A way ends at a meridian or a parallel, which would part two opposite corners. */
			if (vicinity->may_drift && across == up && across != 1)
				drift = fmax(drift, drift_at(vicinity, x, y));
		}

	/* A square that is a whole turn wide comes back to itself. */
	if (reach > MAX_REACH || (width * size > 45 && srid_is_in_degrees(vicinity->stream->srid)))
		return CELL_BORDER;
	beyond = landmark_distance(vicinity->landmark, longitude, latitude) - vicinity->distance;
	if (fabs(beyond) <=
		(reach + drift) * REACH_MARGIN * landmark_metres_per_degree(vicinity->landmark).high +
			vicinity->slack)
		return CELL_BORDER;
	return beyond > 0 ? CELL_OUTSIDE : CELL_COVERED;
}

/* Below the cell, "part" numbers the square within it. The result is good until the next call. */
static int64 *
known_relation(Vicinity *vicinity, int level, CellId square, int64 part)
{
	MemoryContext caller = MemoryContextSwitchTo(vicinity->memory);
	MapEntry	 *entry;

	if (vicinity->known == NULL || map_size(vicinity->known) >= MAX_KNOWN_SQUARES)
	{
		MemoryContextReset(vicinity->memory);
		vicinity->known = map_create(SKETCH_DEFAULT_EPSILON);
	}
	entry = map_entry(vicinity->known, &(MapKey){.window = part, .cell = square, .group = level});
	MemoryContextSwitchTo(caller);
	return &entry->count;
}

static CellRelation
relate_to_vicinity(Area *area, int level, CellId square)
{
	Vicinity	*vicinity = (Vicinity *) area;
	CellRange	 cells = cells_of_square(level, square);
	CellRelation relation = CELL_BORDER;

	if (!ranges_meet(&vicinity->extent, &cells))
		return CELL_OUTSIDE;
	for (int above = WIDEST_LEVEL; above >= level && relation == CELL_BORDER; above -= LEVEL_STEP)
	{
		CellId around = square_above(square, above - level);
		int64 *known = known_relation(vicinity, above, around, 0);

		if (*known == 0)
			*known = 1 + measure_square(vicinity, ldexp(cell_column(around), above),
										ldexp(cell_row(around), above), ldexp(1, above));
		relation = *known - 1;
	}
	return relation;
}

static CellRelation
relate_pixel(Vicinity *vicinity, CellId cell, uint32 pixel)
{
	CellRelation relation = CELL_BORDER;

	for (int level = -LEVEL_STEP; level >= DEEPEST_LEVEL && relation == CELL_BORDER;
		 level -= LEVEL_STEP)
	{
		int	   across = pixel_x(pixel) >> (PIXEL_BITS + level);
		int	   up = pixel_y(pixel) >> (PIXEL_BITS + level);
		int64 *known = known_relation(vicinity, level, cell, across << PIXEL_BITS | up);

		if (*known <= 0 && --*known > -READINGS_FOR_SPLIT)
			return CELL_BORDER;
		if (*known <= 0)
			*known = 1 + measure_square(vicinity, cell_column(cell) + ldexp(across, level),
										cell_row(cell) + ldexp(up, level), ldexp(1, level));
		relation = *known - 1;
	}
	return relation;
}

static void
classify_by_vicinity(Area *area, CellId cell, const uint32 *pixels, size_t count, uint8 *relations)
{
	for (size_t i = 0; i < count; i++)
		relations[i] = i > 0 && pixels[i] == pixels[i - 1]
						   ? relations[i - 1]
						   : relate_pixel((Vicinity *) area, cell, pixels[i]);
}

static bool
vicinity_holds(Area *area, CellId cell, const SourcePoint *position)
{
	Vicinity *vicinity = (Vicinity *) area;
	double	  x = position->x;
	double	  y = position->y;

	return to_globe(vicinity, position->srid, &x, &y) &&
		   landmark_is_within(vicinity->landmark, x, y, vicinity->distance);
}

static CellRange
extent_of_vicinity(Area *area)
{
	return ((Vicinity *) area)->extent;
}

/* Only for what is small, and far from the poles and 180 degrees. Its edges then bulge little. */
static CellRange
find_extent(const Vicinity *vicinity)
{
	const Stream *stream = vicinity->stream;
	Box			  box = landmark_bounds(vicinity->landmark);
	double		  width = box.x_max - box.x_min;
	double		  degree = landmark_metres_per_degree(vicinity->landmark).low;
	double		  up = (vicinity->distance + DATUM_SLACK) / degree + width / 20;
	double		  latitude = fmax(fabs(box.y_min), fabs(box.y_max)) + up;
	double		  across = up / cos(latitude * RADIANS_PER_DEGREE);

	box = (Box){box.x_min - across, box.y_min - up, box.x_max + across, box.y_max + up};
	if (width > 10 || latitude > 80 || box.x_min <= -180 || box.x_max >= 180)
		return WHOLE_GRID;

	/* A grid in degrees keeps longitudes as the source has them, which may be in any turn. */
	if (srid_is_in_degrees(stream->srid))
	{
		CellRange rows = cells_of_box(box, stream->cell_size);

		return stream->srid != landmark_srid(vicinity->landmark)
				   ? WHOLE_GRID
				   : (CellRange){-GRID_MAX_INDEX, rows.min_row, GRID_MAX_INDEX, rows.max_row};
	}
	return region_extent(
		stream_region(stream, geometry_box(box.x_min, box.y_min, box.x_max, box.y_max,
										   landmark_srid(vicinity->landmark))));
}

Area *
area_near(const Stream *stream, Datum geography, double distance)
{
	static const AreaMethods methods = {extent_of_vicinity, relate_to_vicinity,
										classify_by_vicinity, vicinity_holds};
	Vicinity				*vicinity = palloc(sizeof(Vicinity));
	int32					 source_srid;

	if (stream->srid == 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("near must be NULL, because stream \"%s\" has no SRID", stream->name),
			errhint("Ask about a region made with ST_Buffer, or create the stream with an srid."));
	*vicinity = (Vicinity){.area = {&methods},
						   .stream = stream,
						   .landmark = landmark_create(geography),
						   .distance = distance,
						   .projector = projector_create(stream->owner),
						   .memory = AllocSetContextCreate(CurrentMemoryContext, "sqm vicinity",
														   ALLOCSET_DEFAULT_SIZES)};
	source_srid =
		OidIsValid(stream->source) ? layout_srid(stream_layout(stream), stream) : stream->srid;
	vicinity->may_drift =
		source_srid != stream->srid && source_srid == landmark_srid(vicinity->landmark);
	vicinity->slack = (source_srid == stream->srid || vicinity->may_drift ? 0.1 : DATUM_SLACK) +
					  distance * 1e-4 + landmark_jump(vicinity->landmark, distance);
	vicinity->extent = find_extent(vicinity);
	return &vicinity->area;
}
