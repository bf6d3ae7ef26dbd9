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

/* A square's reach is measured on a sphere. */
#define REACH_MARGIN 1.1

/* Within so many degrees of longitude, a box's corners are its farthest points from its center. */
#define MAX_WIDTH 90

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
	Projector	 *projector;
	Mapping		  to_globe; /* from the grid */
	CellRange	  extent;
	MemoryContext memory; /* of "known" */

	/* Each count is a relation plus one, or less than 1 while readings are counted. */
	SketchMap *known;

	/* The latest square of whole cells that was carried to the globe. */
	Box	  carried;
	bool  has_patch;
	Patch patch;
} Vicinity;

static bool
to_globe(Vicinity *vicinity, int32 srid, double *x, double *y)
{
	return projector_transform(vicinity->projector, srid != 0 ? srid : vicinity->stream->srid,
							   landmark_srid(vicinity->landmark), x, y);
}

static bool
grid_to_globe(void *context, double *x, double *y)
{
	return to_globe(context, 0, x, y);
}

static bool
globe_to_grid(void *context, double *x, double *y)
{
	Vicinity *vicinity = context;

	return projector_transform(vicinity->projector, landmark_srid(vicinity->landmark),
							   vicinity->stream->srid, x, y);
}

/* The corner and the width are in cells. */
static Box
square_box(const Vicinity *vicinity, double column, double row, double width)
{
	double size = vicinity->stream->cell_size;

	return (Box){column * size, row * size, (column + width) * size, (row + width) * size};
}

/* The parts of a cell share its patch. NULL if it has none. */
static const Patch *
patch_around(Vicinity *vicinity, double column, double row, double width)
{
	Box box = square_box(vicinity, floor(column), floor(row), fmax(width, 1));

	if (box.x_min != vicinity->carried.x_min || box.y_min != vicinity->carried.y_min ||
		box.x_max != vicinity->carried.x_max)
	{
		vicinity->has_patch = mapping_patch(&vicinity->to_globe, &box, &vicinity->patch);
		vicinity->carried = box;
	}
	return vicinity->has_patch ? &vicinity->patch : NULL;
}

static CellRelation
measure_square(Vicinity *vicinity, double column, double row, double width)
{
	const Patch *patch = patch_around(vicinity, column, row, width);
	Box			 image = square_box(vicinity, column, row, width);
	double		 longitude;
	double		 latitude;
	double		 reach;
	double		 beyond;

	if (patch == NULL)
		return CELL_BORDER;
	image = patch_image(patch, &image);
	if (image.y_min < -90 || image.y_max > 90 || image.x_max - image.x_min > MAX_WIDTH)
		return CELL_BORDER;
	longitude = (image.x_min + image.x_max) / 2;
	latitude = (image.y_min + image.y_max) / 2;
	reach = fmax(degrees_apart(longitude, latitude, image.x_max, image.y_min),
				 degrees_apart(longitude, latitude, image.x_max, image.y_max));
	beyond = landmark_distance(vicinity->landmark, longitude, latitude) - vicinity->distance;
	if (fabs(beyond) <= reach * REACH_MARGIN * landmark_metres_per_degree(vicinity->landmark).high +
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
	if (vicinity->to_globe.from_degrees)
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
	bool					 has_third_srid;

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
	vicinity->to_globe =
		(Mapping){.forward = grid_to_globe,
				  .backward = globe_to_grid,
				  .context = vicinity,
				  .from_degrees = srid_is_in_degrees(stream->srid),
				  .to_degrees = true,
				  .may_have_seams = !OidIsValid(stream->source) || source_srid != stream->srid};
	has_third_srid =
		source_srid != stream->srid && source_srid != landmark_srid(vicinity->landmark);
	vicinity->slack = (has_third_srid ? DATUM_SLACK : 0.1) + distance * 1e-4 +
					  landmark_jump(vicinity->landmark, distance);
	vicinity->extent = find_extent(vicinity);
	return &vicinity->area;
}
