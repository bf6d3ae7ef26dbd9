/* Locating points, rasters and squares, against testing a point on every edge. */
#include "core/grid/quadtree.h"
#include "core/grid/raster_cache.h"
#include "core/random.h"
#include "harness.h"

#define MAX_EDGES 400
#define AMPLE_BYTES (1 << 22)
#define SCANT_BYTES (1 << 14)

typedef enum Kind
{
	STAR_WITH_HOLE,
	ISLANDS,
	SLIVER,
	STAIRS,
	LINE,
	POINTS,
	KINDS
} Kind;

typedef struct Figure
{
	Edge	  edges[MAX_EDGES];
	size_t	  edge_count;
	bool	  has_area;
	double	  size;	  /* of a cell */
	double	  origin; /* in cells */
	double	  snap;	  /* vertices are multiples of this many cells, unless it is 0 */
	Outline	 *outline;
	Quadtree *tree;
	size_t	  drawings;
} Figure;

static bool
figure_holds(void *region, double x, double y)
{
	const Figure *figure = region;
	int			  winding = 0;

	for (const Edge *e = figure->edges; e < figure->edges + figure->edge_count; e++)
	{
		double side = (e->x1 - e->x0) * (y - e->y0) - (x - e->x0) * (e->y1 - e->y0);

		if (side == 0 && x >= fmin(e->x0, e->x1) && x <= fmax(e->x0, e->x1) &&
			y >= fmin(e->y0, e->y1) && y <= fmax(e->y0, e->y1))
			return true;
		winding += (e->y0 <= y && y < e->y1 && side > 0) - (e->y1 <= y && y < e->y0 && side < 0);
	}
	return figure->has_area && winding % 2 != 0;
}

static double
coordinate(const Figure *figure, double cells)
{
	return (figure->origin +
			(figure->snap > 0 ? round(cells / figure->snap) * figure->snap : cells)) *
		   figure->size;
}

static void
add_edge(Figure *figure, double x0, double y0, double x1, double y1)
{
	figure->edges[figure->edge_count++] = (Edge){coordinate(figure, x0), coordinate(figure, y0),
												 coordinate(figure, x1), coordinate(figure, y1)};
}

static void
add_star(Figure *figure, Random *random, double x, double y, double radius, int vertices)
{
	double last_x = x + radius;
	double last_y = y;

	for (int i = 1; i < vertices; i++)
	{
		double distance = radius * random_between(random, 0.6, 1);
		double next_x = x + distance * cos(2 * M_PI * i / vertices);
		double next_y = y + distance * sin(2 * M_PI * i / vertices);

		add_edge(figure, last_x, last_y, next_x, next_y);
		last_x = next_x;
		last_y = next_y;
	}
	if (figure->has_area)
		add_edge(figure, last_x, last_y, x + radius, y);
}

static void
add_kind(Figure *figure, Random *random, Kind kind)
{
	if (kind == STAR_WITH_HOLE || kind == LINE)
	{
		add_star(figure, random, 0, 0, 12, 3 + (int) random_below(random, 200));
		add_star(figure, random, 0.3, 0.1, 2, 7);
	}
	for (int i = 0; kind == ISLANDS && i < 49; i++)
		add_star(figure, random, i % 7 - 3, (i - i % 7) / 7.0 - 3, 0.5 / (1 + i % 40), 3 + i % 5);
	for (int i = 0; kind == POINTS && i < 100; i++)
	{
		double x = random_between(random, -3, 3);
		double y = random_between(random, -3, 3);

		add_edge(figure, x, y, x, y);
	}
	for (int i = 0; kind == STAIRS && i < 20; i++)
	{
		add_edge(figure, i * 0.75 - 8, i * 0.5 - 5, i * 0.75 - 7.25, i * 0.5 - 5);
		add_edge(figure, i * 0.75 - 7.25, i * 0.5 - 5, i * 0.75 - 7.25, i * 0.5 - 4.5);
	}
	if (kind == STAIRS)
	{
		add_edge(figure, 7, 5, -8, 5);
		add_edge(figure, -8, 5, -8, -5);
	}
	if (kind == SLIVER)
	{
		double y = random_between(random, -9, 9);

		add_edge(figure, -9, -y, 9, y);
		add_edge(figure, 9, y, 9, y + 0.01);
		add_edge(figure, 9, y + 0.01, -9, -y);
	}
}

static Figure *
make_figure(Random *random, Kind kind, double size, double origin, double snap)
{
	Figure *figure = HOST_ARRAY_ZERO(Figure, 1);

	figure->has_area = kind != LINE && kind != POINTS;
	figure->size = size;
	figure->origin = origin;
	figure->snap = snap;
	add_kind(figure, random, kind);
	figure->outline = outline_create(figure->edges, figure->edge_count, figure->has_area);
	figure->tree = quadtree_create(figure->outline, size, figure_holds, figure, AMPLE_BYTES);
	return figure;
}

static double
nudge(Random *random, double value)
{
	double direction = random_below(random, 2) ? INFINITY : -INFINITY;

	/* The steps beside zero would underflow in figure_holds(). */
	if (value == 0)
		return ((double) random_below(random, 3) - 1) * 0x1p-300;
	for (uint64_t steps = random_below(random, 3); steps > 0; steps--)
		value = nextafter(value, direction);
	return value;
}

/* At a vertex, on an edge, level with a vertex, at a pixel's corner, or just near an edge. */
static void
awkward_point(Random *random, const Figure *figure, double *x, double *y)
{
	const Edge *edge = &figure->edges[random_below(random, figure->edge_count)];
	uint64_t	kind = random_below(random, 5);
	double		along = kind == 0 || kind == 2 ? 0 : random_uniform(random);
	double		pixel = figure->size / RASTER_SIDE;

	*x = edge->x0 + along * (edge->x1 - edge->x0);
	*y = edge->y0 + along * (edge->y1 - edge->y0);
	if (kind == 2 || kind == 4)
		*x += random_between(random, -1, 1) * figure->size;
	if (kind == 4)
		*y += random_between(random, -3, 3) * pixel;
	*x = nudge(random, kind == 3 ? round(*x / pixel) * pixel : *x);
	*y = nudge(random, kind == 3 ? round(*y / pixel) * pixel : *y);
}

static bool
relation_allows(CellRelation relation, bool is_inside)
{
	return relation != (is_inside ? CELL_OUTSIDE : CELL_COVERED);
}

static void
check_point(Random *random, Figure *figure, double x, double y)
{
	bool	  is_inside = figure_holds(figure, x, y);
	Location  location = outline_locate(figure->outline, x, y);
	uint32_t  pixel = pixel_of_point(x, y, figure->size);
	int		  level = (int) random_below(random, random_below(random, 8) ? 4 : 32);
	CellId	  cell = 0;
	CellRange square;
	Raster	  raster;
	uint8_t	  relation;

	CHECK(location != (is_inside ? LOCATION_OUTSIDE : LOCATION_INSIDE), "(%a, %a)", x, y);
	CHECK(cell_of_point(x, y, figure->size, &cell), "(%a, %a)", x, y);

	quadtree_draw_cell(figure->tree, cell, &raster);
	raster_classify(&raster, &pixel, 1, &relation);
	CHECK(relation <= CELL_COVERED && relation_allows(relation, is_inside),
		  "(%a, %a), size %g, is in a pixel of relation %d", x, y, figure->size, relation);

	square = cells_of_square(level, cell_at(cell_column(cell) >> level, cell_row(cell) >> level));
	CHECK(range_has_cell(&square, cell) &&
			  relation_allows(quadtree_relate_range(figure->tree, square), is_inside),
		  "(%a, %a), size %g, level %d", x, y, figure->size, level);
}

static void
every_verdict_agrees_with_brute_force(void)
{
	static const double sizes[] = {1, 0.0025, 250, 1.0 / 3, 1e-9, 1e12};
	static const double origins[] = {0, -39096, 2e9};
	static const double snaps[] = {0, 1.0 / RASTER_SIDE, 1};
	Random				random = random_from_seed(1);

	for (size_t size = 0; size < sizeof(sizes) / sizeof(*sizes); size++)
		for (int variant = 0; variant < 9 * KINDS; variant++)
		{
			Figure *figure = make_figure(&random, (Kind) (variant / 9), sizes[size],
										 origins[variant % 3], snaps[variant / 3 % 3]);

			for (int i = 0; i < 250; i++)
			{
				double x;
				double y;

				awkward_point(&random, figure, &x, &y);
				check_point(&random, figure, x, y);
			}
			CHECK(outline_locate(figure->outline, NAN, 0) == LOCATION_OUTSIDE &&
					  outline_locate(figure->outline, -INFINITY, figure->edges->y0) ==
						  LOCATION_OUTSIDE,
				  "a point that is not finite is not outside");
			free_all_allocations();
		}
}

/* Calling everything a border would be true, and useless. */
static void
border_pixels_are_those_that_edges_touch(void)
{
	Random random = random_from_seed(2);

	for (Kind kind = 0; kind < KINDS; kind++)
	{
		Figure *figure = make_figure(&random, kind, 0.1, 40, 0);

		for (int i = 0; i < 6; i++)
		{
			const Edge *edge = &figure->edges[random_below(&random, figure->edge_count)];
			CellId		cell = 0;
			Raster		raster;

			CHECK(cell_of_point(edge->x0, edge->y0, 0.1, &cell), "no cell");
			quadtree_draw_cell(figure->tree, cell, &raster);
			for (uint32_t column = 0; column < RASTER_SIDE; column++)
				for (uint32_t row = 0; row < RASTER_SIDE; row++)
				{
					double	 x = (cell_column(cell) + (column + 0.5) / RASTER_SIDE) * 0.1;
					double	 y = (cell_row(cell) + (row + 0.5) / RASTER_SIDE) * 0.1;
					double	 reach = 0.500001 * 0.1 / RASTER_SIDE;
					Box		 box = {x - reach, y - reach, x + reach, y + reach};
					uint32_t pixel = pixel_of_point(x, y, 0.1);
					uint8_t	 relation;

					raster_classify(&raster, &pixel, 1, &relation);
					if (relation == CELL_BORDER)
						CHECK(outline_contact(figure->outline, &box) != CONTACT_NONE,
							  "pixel (%u, %u) is a needless border", column, row);
					else
						CHECK(outline_locate(figure->outline, x, y) == (relation == CELL_COVERED
																			? LOCATION_INSIDE
																			: LOCATION_OUTSIDE) &&
								  figure_holds(figure, x, y) == (relation == CELL_COVERED),
							  "pixel (%u, %u) has relation %d", column, row, relation);
				}
		}
	}
}

static void
squares_away_from_edges_are_settled(void)
{
	Random	random = random_from_seed(3);
	Figure *stairs = make_figure(&random, STAIRS, 1, 0, 0);

	CHECK(quadtree_relate_range(stairs->tree, cells_of_square(2, cell_at(-2, 0))) == CELL_COVERED,
		  "the square from (-8, 0) to (-4, 4)");
	CHECK(quadtree_relate_range(stairs->tree, cells_of_square(2, cell_at(1, -1))) == CELL_OUTSIDE,
		  "the square from (4, -4) to (8, 0)");
}

static void
pixels_stay_within_their_cells(void)
{
	CHECK(pixel_of_point(-0x1p-1074, 0, 250) == 0xFFFF0000, "just left of zero");
	CHECK(pixel_of_point(-0.25, 2147483647.5, 1) == 0xC0008000, "in the last row");
}

static void
draw_cell(void *context, CellId cell, Raster *raster)
{
	Figure *figure = context;

	figure->drawings++;
	quadtree_draw_cell(figure->tree, cell, raster);
}

static void
rasters_are_drawn_once_they_pay(void)
{
	Random		 random = random_from_seed(4);
	Figure		*figure = make_figure(&random, STAIRS, 1, 0, 0);
	RasterCache *cache = raster_cache_create(draw_cell, figure, AMPLE_BYTES);
	uint32_t	 middle = 0x80008000;

	for (int reading = 1; reading <= READINGS_FOR_RASTER + 2; reading++)
	{
		for (int32_t column = 100; column < 1100; column++)
		{
			uint8_t relation;

			raster_cache_classify(cache, cell_at(column, 0), &middle, 1, &relation);
			CHECK(relation == (reading < READINGS_FOR_RASTER ? CELL_BORDER : CELL_OUTSIDE),
				  "reading %d has relation %d", reading, relation);
		}
		CHECK(figure->drawings == (reading < READINGS_FOR_RASTER ? 0 : 1000),
			  "%zu drawings after %d readings", figure->drawings, reading);
	}
}

static void
a_full_cache_stays_right_and_bounded(void)
{
	Random		 random = random_from_seed(5);
	Figure		*figure = make_figure(&random, STAR_WITH_HOLE, 1, 0, 0);
	size_t		 before = bytes_allocated();
	RasterCache *cache = raster_cache_create(draw_cell, figure, SCANT_BYTES);
	uint32_t	 pixels[2 * READINGS_FOR_RASTER];
	uint8_t		 expected[2 * READINGS_FOR_RASTER];
	uint8_t		 relations[2 * READINGS_FOR_RASTER];

	for (int round = 0; round < 4000; round++)
	{
		/* In the first half it fills with cells, and in the second with rasters. */
		size_t count = 1 + random_below(&random, round < 2000 ? 2 : 2 * READINGS_FOR_RASTER);
		int	   across = round < 2000 ? 40 : 4;
		CellId cell = cell_at((int32_t) random_below(&random, across) - 2,
							  (int32_t) random_below(&random, across) - 2);
		Raster raster;

		for (size_t i = 0; i < count; i++)
			pixels[i] = (uint32_t) random_below(&random, UINT64_C(1) << 32);
		quadtree_draw_cell(figure->tree, cell, &raster);
		raster_classify(&raster, pixels, count, expected);
		raster_cache_classify(cache, cell, pixels, count, relations);
		for (size_t i = 0; i < count; i++)
			CHECK(relations[i] == expected[i] ||
					  (relations[i] == CELL_BORDER && count < READINGS_FOR_RASTER),
				  "round %d", round);
	}
	CHECK(bytes_allocated() - before <= SCANT_BYTES, "grew by %zu", bytes_allocated() - before);
}

int
main(void)
{
	RUN(every_verdict_agrees_with_brute_force);
	RUN(border_pixels_are_those_that_edges_touch);
	RUN(squares_away_from_edges_are_settled);
	RUN(pixels_stay_within_their_cells);
	RUN(rasters_are_drawn_once_they_pay);
	RUN(a_full_cache_stays_right_and_bounded);
	return 0;
}
