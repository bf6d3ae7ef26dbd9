/*
 * A square's outline is traced on the world, which is 1 wide and has its origin in the north-west.
 * It is then laid on the tile once for each turn of the globe that brings it there.
 */
#include "postgres.h"

#include "api/geometry/tile.h"

/* Outlines are cut this far outside the tile, so that a stroke does not show the cut. */
#define BUFFER 64

/* The poles are infinitely far. This is well off every tile. */
#define MAX_LATITUDE 89.9

#define MAX_HALVINGS 8
#define BLIND_HALVINGS 3 /* of a side with neither end on the globe */
#define KNOWN_CORNERS 256

typedef struct Ring
{
	Point *points;
	int	   count;
	int	   room;
} Ring;

/* A point of the grid, in squares, and its place on the world, which is NaN if it has none. */
typedef struct Vertex
{
	Point grid;
	Point world;
} Vertex;

struct Canvas
{
	Tile	  tile;
	double	  scale; /* the world's width in the tile's units */
	double	  square_size;
	GridPlane plane;
	PointMove to_degrees;
	void	 *context;
	Ring	  outline;
	Ring	  placed;
	Ring	  spare;
	Vertex	  corners[KNOWN_CORNERS]; /* neighbours share them */
};

static double
latitude_at(double world_y)
{
	return atan(sinh(M_PI * (1 - 2 * world_y))) * HALF_CIRCLE / M_PI;
}

static Box
tile_on_world(Tile tile)
{
	double side = ldexp(1, -tile.z);

	return (Box){tile.x * side, tile.y * side, (tile.x + 1) * side, (tile.y + 1) * side};
}

Box
tile_in_degrees(Tile tile)
{
	Box box = tile_on_world(tile);

	return (Box){(box.x_min - 0.5) * FULL_CIRCLE, latitude_at(box.y_max),
				 (box.x_max - 0.5) * FULL_CIRCLE, latitude_at(box.y_min)};
}

Box
tile_in_metres(Tile tile)
{
	Box box = tile_on_world(tile);

	return (Box){(box.x_min - 0.5) * EQUATOR_METRES, (0.5 - box.y_max) * EQUATOR_METRES,
				 (box.x_max - 0.5) * EQUATOR_METRES, (0.5 - box.y_min) * EQUATOR_METRES};
}

static void
ring_add(Ring *ring, Point point)
{
	if (ring->count == ring->room)
	{
		ring->room *= 2;
		ring->points = repalloc(ring->points, ring->room * sizeof(Point));
	}
	ring->points[ring->count++] = point;
}

static Ring
ring_create(void)
{
	return (Ring){palloc(16 * sizeof(Point)), 0, 16};
}

Canvas *
canvas_create(Tile tile, double square_size, GridPlane plane, PointMove to_degrees, void *context)
{
	Canvas *canvas = palloc(sizeof(Canvas));

	*canvas = (Canvas){.tile = tile,
					   .scale = ldexp(MVT_EXTENT, tile.z),
					   .square_size = square_size,
					   .plane = plane,
					   .to_degrees = to_degrees,
					   .context = context,
					   .outline = ring_create(),
					   .placed = ring_create(),
					   .spare = ring_create()};
	for (int i = 0; i < KNOWN_CORNERS; i++)
		canvas->corners[i].grid.x = NAN;
	return canvas;
}

static Vertex
vertex_at(const Canvas *canvas, double column, double row)
{
	Vertex vertex = {{column, row}, {NAN, NAN}};
	double x = column * canvas->square_size;
	double y = row * canvas->square_size;

	if (canvas->plane == PLANE_MERCATOR)
		vertex.world = (Point){0.5 + x / EQUATOR_METRES, 0.5 - y / EQUATOR_METRES};
	else if (canvas->plane == PLANE_DEGREES || canvas->to_degrees(canvas->context, &x, &y))
	{
		double latitude = Max(-MAX_LATITUDE, Min(MAX_LATITUDE, y)) * M_PI / HALF_CIRCLE;

		vertex.world = (Point){0.5 + x / FULL_CIRCLE, 0.5 - atanh(sin(latitude)) / (2 * M_PI)};
	}
	return vertex;
}

static Vertex
corner_at(Canvas *canvas, int64 column, int64 row)
{
	Vertex *known = &canvas->corners[((uint64) row * 2 + ((uint64) column & 1)) % KNOWN_CORNERS];

	if (known->grid.x != (double) column || known->grid.y != (double) row)
		*known = vertex_at(canvas, (double) column, (double) row);
	return *known;
}

static bool
needs_halving(const Canvas *canvas, Point from, Point to, int halvings)
{
	double across = to.x - from.x - rint(to.x - from.x);
	double down = to.y - from.y;

	if (canvas->plane != PLANE_OTHER || halvings == MAX_HALVINGS)
		return false;
	if (isnan(from.x) || isnan(to.x))
		return !isnan(from.x) || !isnan(to.x) || halvings < BLIND_HALVINGS;

	/* On this world, a great circle strays from a chord by less than the square of its length. */
	return (across * across + down * down) * canvas->scale > 1;
}

/* All but the side's last point. A transform wraps longitudes, and here they run on past 180. */
static void
trace_side(Canvas *canvas, Vertex from, Vertex to, int halvings)
{
	Ring *outline = &canvas->outline;

	if (needs_halving(canvas, from.world, to.world, halvings))
	{
		Vertex middle =
			vertex_at(canvas, (from.grid.x + to.grid.x) / 2, (from.grid.y + to.grid.y) / 2);

		trace_side(canvas, from, middle, halvings + 1);
		trace_side(canvas, middle, to, halvings + 1);
	}
	else if (!isnan(from.world.x))
	{
		if (canvas->plane == PLANE_OTHER && outline->count > 0)
			from.world.x += rint(outline->points[outline->count - 1].x - from.world.x);
		ring_add(outline, from.world);
	}
}

/* An outline that has gone round the globe holds a pole, and is closed by way of it. */
static void
close_over_pole(Ring *outline)
{
	Point  first = outline->points[0];
	double turns = rint(outline->points[outline->count - 1].x - first.x);
	double pole = first.y < 0.5 ? -1 : 2;

	if (turns == 0)
		return;
	ring_add(outline, (Point){first.x + turns, first.y});
	ring_add(outline, (Point){first.x + turns, pole});
	ring_add(outline, (Point){first.x, pole});
}

static void
trace_square(Canvas *canvas, int64 column, int64 row)
{
	Vertex corners[] = {corner_at(canvas, column, row), corner_at(canvas, column, row + 1),
						corner_at(canvas, column + 1, row + 1), corner_at(canvas, column + 1, row)};

	canvas->outline.count = 0;
	for (int i = 0; i < 4; i++)
		trace_side(canvas, corners[i], corners[(i + 1) % 4], 0);
	if (canvas->plane == PLANE_OTHER && canvas->outline.count > 0)
		close_over_pole(&canvas->outline);
}

/* The line where x or y has some value. The sign is that of the side to keep. */
typedef struct Cut
{
	bool   by_y;
	double at;
	double sign;
} Cut;

static double
depth_inside(Cut cut, Point point)
{
	return cut.sign * ((cut.by_y ? point.y : point.x) - cut.at);
}

static Point
point_outside(Cut cut, double along, double distance)
{
	double across = cut.at - cut.sign * distance;

	return cut.by_y ? (Point){along, across} : (Point){across, along};
}

/*
 * One pass of Sutherland and Hodgman. A ring that leaves more than once would run over itself along
 * the cut, so each stretch there is then bent outwards, the longest the furthest.
 */
static void
cut_ring(const Ring *ring, Cut cut, Ring *kept)
{
	int	   exits = 0;
	int	   start = 0;
	double left_at = 0;

	for (int i = 0, before = ring->count - 1; i < ring->count; before = i++)
		if (depth_inside(cut, ring->points[before]) >= 0)
		{
			start = before;
			exits += depth_inside(cut, ring->points[i]) < 0;
		}
	kept->count = 0;
	for (int i = start; i < start + ring->count; i++)
	{
		Point  from = ring->points[i % ring->count];
		Point  to = ring->points[(i + 1) % ring->count];
		double from_depth = depth_inside(cut, from);
		double to_depth = depth_inside(cut, to);
		double share;
		double along;

		if (from_depth >= 0)
			ring_add(kept, from);
		if ((from_depth >= 0) == (to_depth >= 0))
			continue;
		share = from_depth / (from_depth - to_depth);
		along = cut.by_y ? from.x + share * (to.x - from.x) : from.y + share * (to.y - from.y);
		if (from_depth < 0 && exits > 1)
		{
			double length = fabs(along - left_at);

			ring_add(kept, point_outside(cut, (along + left_at) / 2,
										 BUFFER * length / (length + MVT_EXTENT)));
		}
		ring_add(kept, point_outside(cut, along, 0));
		left_at = along;
	}
}

static Box
ring_bounds(const Ring *ring)
{
	Box box = {INFINITY, INFINITY, -INFINITY, -INFINITY};

	for (const Point *point = ring->points; point < ring->points + ring->count; point++)
		box = (Box){Min(box.x_min, point->x), Min(box.y_min, point->y), Max(box.x_max, point->x),
					Max(box.y_max, point->y)};
	return box;
}

static bool
place_outline(Canvas *canvas, int turns, MvtLayer *layer)
{
	Ring *placed = &canvas->placed;
	Box	  box;

	placed->count = 0;
	for (int i = 0; i < canvas->outline.count; i++)
	{
		Point point = canvas->outline.points[i];

		ring_add(placed,
				 (Point){(point.x + turns) * canvas->scale - (double) canvas->tile.x * MVT_EXTENT,
						 point.y * canvas->scale - (double) canvas->tile.y * MVT_EXTENT});
	}
	box = ring_bounds(placed);
	if (!(box.x_max > 0.5 && box.y_max > 0.5 && box.x_min < MVT_EXTENT - 0.5 &&
		  box.y_min < MVT_EXTENT - 0.5 && isfinite(box.x_max - box.x_min + box.y_max - box.y_min)))
		return false;
	if (Min(box.x_min, box.y_min) < -BUFFER || Max(box.x_max, box.y_max) > MVT_EXTENT + BUFFER)
		for (int by_y = 0; by_y <= 1; by_y++)
		{
			cut_ring(placed, (Cut){by_y, -BUFFER, 1}, &canvas->spare);
			cut_ring(&canvas->spare, (Cut){by_y, MVT_EXTENT + BUFFER, -1}, placed);
		}
	return mvt_add_ring(layer, placed->points, placed->count);
}

bool
canvas_draw(Canvas *canvas, CellId square, bool wraps, MvtLayer *layer)
{
	int	 most_turns = wraps && canvas->plane != PLANE_MERCATOR ? 1 : 0;
	bool is_drawn = false;

	trace_square(canvas, cell_column(square), cell_row(square));
	for (int turns = -most_turns; turns <= most_turns; turns++)
		is_drawn |= place_outline(canvas, turns, layer);
	return is_drawn;
}
