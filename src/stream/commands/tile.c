/* sqm_tile: which squares a tile shows, and what it says of each. */
#include "postgres.h"

#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/geometry/tile.h"
#include "stream/commands/commands.h"
#include "stream/source/projector.h"

#define WGS_84 4326
#define WEB_MERCATOR 3857
#define METRES_PER_FOOT 0.3048

#define MAX_ZOOM 30
#define MOST_SQUARES_ACROSS 64

enum
{
	TILE_Z,
	TILE_X,
	TILE_Y,
	TILE_STREAM,
	TILE_DURING,
	TILE_PHI,
	TILE_MEASURE,
	TILE_MATCHING,
};

enum
{
	KEY_VALUE,
	KEY_LOW,
	KEY_HIGH,
	KEY_READINGS,
};

static const char *const keys[] = {"value", "low", "high", "readings"};

typedef struct Square
{
	CellId		   id;
	QuantileAnswer answer;
} Square;

typedef struct Drawing
{
	const Stream *stream;
	bool		  is_in_degrees;
	Projector	 *projector;
	double		  phi;
	Square		 *squares;
	size_t		  count;
} Drawing;

static int
index_argument(FunctionCallInfo fcinfo, int position, const char *name, int z)
{
	int index = DatumGetInt32(required_argument(fcinfo, position, name));

	if (index < 0 || index >= 1 << z)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be from 0 to %d at zoom %d, not %d", name, (1 << z) - 1, z, index),
				errdetail("The tile is outside the world."));
	return index;
}

static Tile
tile_argument(FunctionCallInfo fcinfo)
{
	Tile tile = {.z = DatumGetInt32(required_argument(fcinfo, TILE_Z, "z"))};

	if (tile.z < 0 || tile.z > MAX_ZOOM)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("z must be from 0 to %d, not %d", MAX_ZOOM, tile.z));
	tile.x = index_argument(fcinfo, TILE_X, "x", tile.z);
	tile.y = index_argument(fcinfo, TILE_Y, "y", tile.z);
	return tile;
}

static double
phi_argument(FunctionCallInfo fcinfo)
{
	double phi = DatumGetFloat8(required_argument(fcinfo, TILE_PHI, "phi"));

	if (!(phi >= 0 && phi <= 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("phi must be from 0 to 1, not %s", float8out_internal(phi)));
	return phi;
}

/* A grid without an SRID is taken to be in the tiles' own. */
static GridPlane
plane_of(const Stream *stream)
{
	if (stream->srid == 0 || stream->srid == WEB_MERCATOR)
		return PLANE_MERCATOR;
	return stream->srid == WGS_84 ? PLANE_DEGREES : PLANE_OTHER;
}

static bool
srid_is_in_feet(int32 srid)
{
	return CATALOG_SQL(psprintf("SELECT FROM %s.spatial_ref_sys WHERE srid = $1 "
								"AND proj4text LIKE '%%+units=%%ft%%'",
								quote_identifier(get_namespace_name(postgis_schema()))),
					   SQL_INT4(srid)) != NIL;
}

/*
 * Roughly, in the grid's units. So that neighbours show the same squares, the ground's scale is
 * followed only in halves, the first of them at 60 degrees.
 */
static double
tile_width(const Drawing *drawing, Tile tile)
{
	Box	   box = tile_in_degrees(tile);
	double latitude = Max(0, Max(box.y_min, -box.y_max));
	double metres = ldexp(EQUATOR_METRES, -tile.z);

	if (plane_of(drawing->stream) == PLANE_MERCATOR)
		return metres;
	if (drawing->is_in_degrees)
		return ldexp(FULL_CIRCLE, -tile.z);
	metres = ldexp(metres, -ilogb(1 / cos(latitude * M_PI / HALF_CIRCLE)));
	return srid_is_in_feet(drawing->stream->srid) ? metres / METRES_PER_FOOT : metres;
}

/* As far as they go, only the levels that are stored. */
static int
level_of_tile(const Drawing *drawing, Tile tile)
{
	double least = tile_width(drawing, tile) / MOST_SQUARES_ACROSS;
	int	   level = 0;

	while (level < MAX_LEVEL && ldexp(drawing->stream->cell_size, level) < least)
		level += level < TOP_LEVEL ? LEVEL_STEP : 1;
	return level;
}

static bool
to_degrees(void *context, double *x, double *y)
{
	const Drawing *drawing = context;

	return projector_transform(drawing->projector, drawing->stream->srid, WGS_84, x, y);
}

static void
keep_squares(void *context, const StepAnswer *step)
{
	Drawing	  *drawing = context;
	MapEntry **entries = map_sorted(step->sketches);
	size_t	   count = map_size(step->sketches);

	drawing->squares = repalloc(drawing->squares, (drawing->count + count + 1) * sizeof(Square));
	for (size_t i = 0; i < count; i++)
	{
		Answer answer = {.sketch = entries[i]->sketch, .missing_nodes = step->missing_nodes};

		CHECK_FOR_INTERRUPTS();
		if (sketch_count(answer.sketch) > 0)
			drawing->squares[drawing->count++] =
				(Square){entries[i]->key.cell, answer_quantile(&answer, drawing->phi)};
	}
}

static void
ask_box(Drawing *drawing, Question question, Box box, int32 srid)
{
	question.geometry = geometry_box(box.x_min, box.y_min, box.x_max, box.y_max, srid);
	answer_steps(&question, (Times){&question.period, 1}, keep_squares, drawing);
}

/* Longitudes may run as far as 360 degrees either way, so each place has two. */
static void
ask_degrees(Drawing *drawing, Question question, Tile tile)
{
	Box	   box = tile_in_degrees(tile);
	double turn = box.x_min < 0 ? FULL_CIRCLE : -FULL_CIRCLE;

	if (tile.z == 0)
	{
		ask_box(drawing, question, (Box){-FULL_CIRCLE, box.y_min, FULL_CIRCLE, box.y_max}, WGS_84);
		return;
	}
	ask_box(drawing, question, box, WGS_84);
	ask_box(drawing, question, (Box){box.x_min + turn, box.y_min, box.x_max + turn, box.y_max},
			WGS_84);
}

static int
compare_squares(const void *a, const void *b)
{
	CellId left = ((const Square *) a)->id;
	CellId right = ((const Square *) b)->id;

	return (left > right) - (left < right);
}

/* The square across 180 degrees east and that across 180 west would be drawn over each other. */
static bool
has_twin(const Drawing *drawing, CellId square, double size)
{
	int32  column = cell_column(square);
	int32  mirrored = -1 - column;
	double west = Max(column, mirrored) * size;

	return drawing->stream->srid == WGS_84 && west < HALF_CIRCLE && west + size > HALF_CIRCLE &&
		   bsearch(&(Square){.id = cell_at(mirrored, cell_row(square))}, drawing->squares,
				   drawing->count, sizeof(Square), compare_squares) != NULL;
}

static bytea *
draw_squares(Drawing *drawing, Tile tile, double size)
{
	Canvas	 *canvas = canvas_create(tile, size, plane_of(drawing->stream), to_degrees, drawing);
	MvtLayer *layer = mvt_begin(drawing->stream->name, keys, lengthof(keys));

	qsort(drawing->squares, drawing->count, sizeof(Square), compare_squares);
	drawing->count = qunique(drawing->squares, drawing->count, sizeof(Square), compare_squares);
	for (size_t i = 0; i < drawing->count; i++)
	{
		const Square *square = &drawing->squares[i];

		CHECK_FOR_INTERRUPTS();
		if (!canvas_draw(canvas, square->id, !has_twin(drawing, square->id, size), layer))
			continue;
		mvt_add_double(layer, KEY_VALUE, square->answer.value);
		mvt_add_double(layer, KEY_LOW, square->answer.bounds.low);
		mvt_add_double(layer, KEY_HIGH, square->answer.bounds.high);
		mvt_add_count(layer, KEY_READINGS, square->answer.readings);
		mvt_end_feature(layer);
	}
	return mvt_end(layer);
}

PG_FUNCTION_INFO_V1(sqm_tile);

Datum
sqm_tile(PG_FUNCTION_ARGS)
{
	Tile		  tile = tile_argument(fcinfo);
	const Stream *stream = stream_argument(fcinfo, TILE_STREAM, "stream");
	GridPlane	  plane = plane_of(stream);
	Question	  question = {.stream = stream, .by_square = true};
	Drawing		  drawing = {.stream = stream, .phi = phi_argument(fcinfo)};

	question.criteria = readable_criteria(fcinfo, stream, TILE_MEASURE, 0, TILE_MATCHING);
	question.period = period_argument(fcinfo, TILE_DURING, "during");
	take_effort(fcinfo, 0, 0, 0, &question);

	drawing.projector = plane == PLANE_OTHER ? projector_create(stream->owner) : NULL;
	drawing.is_in_degrees =
		plane == PLANE_DEGREES || (plane == PLANE_OTHER && srid_is_in_degrees(stream->srid));
	drawing.squares = palloc(sizeof(Square));
	question.level = level_of_tile(&drawing, tile);
	if (drawing.is_in_degrees)
		ask_degrees(&drawing, question, tile);
	else if (plane == PLANE_MERCATOR)
		ask_box(&drawing, question, tile_in_metres(tile), stream->srid);
	else
		ask_box(&drawing, question, tile_in_degrees(tile), WGS_84);
	PG_RETURN_BYTEA_P(draw_squares(&drawing, tile, ldexp(stream->cell_size, question.level)));
}
