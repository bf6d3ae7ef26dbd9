/* Grid lines and the quadtree, against testing each point by itself. */
#include "core/grid/quadtree.h"
#include "core/random.h"
#include "harness.h"

#define VERTICES 64
#define AMPLE_BYTES (1 << 22)

typedef struct Polygon
{
	Edge   edges[VERTICES];
	size_t tests; /* the points that it was asked about */
} Polygon;

static const double sizes[] = {1, 0.1, 0.0025, 250, 1.0 / 3, 1e-9, 1e12};

/* The winding number in plain floating point, whose rounding the tree must reproduce. */
static bool
polygon_holds(void *region, double x, double y)
{
	Polygon *polygon = region;
	int		 winding = 0;

	polygon->tests++;
	for (const Edge *e = polygon->edges; e < polygon->edges + VERTICES; e++)
	{
		double side = (e->x1 - e->x0) * (y - e->y0) - (x - e->x0) * (e->y1 - e->y0);

		if (side == 0 && x >= fmin(e->x0, e->x1) && x <= fmax(e->x0, e->x1) &&
			y >= fmin(e->y0, e->y1) && y <= fmax(e->y0, e->y1))
			return true;
		winding += (e->y0 <= y && y < e->y1 && side > 0) - (e->y1 <= y && y < e->y0 && side < 0);
	}
	return winding != 0;
}

/* A star some 100 cells wide. Snapped to the grid, its edges run along lines and through corners.
 */
static Polygon
random_star(Random *random, double size, bool snapped)
{
	Polygon polygon = {0};
	double	center = floor(random_between(random, -100, 100));

	for (int i = 0; i < VERTICES; i++)
	{
		double radius = random_between(random, 44, 50);
		double x = center + radius * cos(2 * M_PI * i / VERTICES);
		double y = radius * sin(2 * M_PI * i / VERTICES);
		Edge  *previous = &polygon.edges[(i + VERTICES - 1) % VERTICES];

		polygon.edges[i].x0 = previous->x1 = (snapped ? round(x) : x) * size;
		polygon.edges[i].y0 = previous->y1 = (snapped ? round(y) : y) * size;
	}
	return polygon;
}

static Quadtree *
tree_of(Polygon *polygon, double size, size_t max_bytes)
{
	Edge *edges = HOST_ARRAY(Edge, VERTICES);

	for (int i = 0; i < VERTICES; i++)
		edges[i] = polygon->edges[i];
	return quadtree_create(outline_create(edges, VERTICES, true), size, polygon_holds, polygon,
						   max_bytes);
}

static double
nudge(Random *random, double coordinate)
{
	double direction = random_below(random, 2) ? INFINITY : -INFINITY;

	for (uint64_t steps = random_below(random, 3); steps > 0; steps--)
		coordinate = nextafter(coordinate, direction);
	return coordinate;
}

/* A point beside a vertex, an edge or a corner of the grid, or else anywhere. */
static void
check_awkward_point(Random *random, Polygon *polygon, Quadtree *tree, double size)
{
	const Edge	*edge = &polygon->edges[random_below(random, VERTICES)];
	uint64_t	 kind = random_below(random, 4);
	double		 along = kind == 0 ? 0 : random_uniform(random);
	double		 x = edge->x0 + along * (edge->x1 - edge->x0);
	double		 y = edge->y0 + along * (edge->y1 - edge->y0);
	CellId		 cell = 0;
	CellRelation relation;
	bool		 inside;

	if (kind == 3)
		y *= random_between(random, -1.5, 1.5);
	x = nudge(random, kind == 2 ? round(x / size) * size : x);
	y = nudge(random, kind == 2 ? round(y / size) * size : y);
	inside = polygon_holds(polygon, x, y);

	CHECK(quadtree_contains(tree, x, y) == inside, "(%a, %a), size %g", x, y, size);
	CHECK(cell_of_point(x, y, size, &cell), "(%a, %a), size %g", x, y, size);
	relation = quadtree_relate_cell(tree, cell);
	CHECK(relation != (inside ? CELL_OUTSIDE : CELL_COVERED), "(%a, %a), size %g", x, y, size);
}

static void
lines_are_where_cells_change(void)
{
	Random random = random_from_seed(1);

	for (size_t s = 0; s < sizeof(sizes) / sizeof(*sizes); s++)
		for (int i = 0; i < 5000; i++)
		{
			int32_t index = i < 100 ? i - 50 : (int32_t) random_between(&random, -2e9, 2e9);
			double	line = grid_line(index, sizes[s]);
			CellId	cell = 0;

			CHECK(cell_of_point(line, nextafter(line, -INFINITY), sizes[s], &cell) &&
					  cell_column(cell) == index && cell_row(cell) == index - 1,
				  "line %d, size %g", index, sizes[s]);
		}
}

static void
tree_agrees_with_its_region(void)
{
	Random random = random_from_seed(2);

	for (size_t s = 0; s < sizeof(sizes) / sizeof(*sizes); s++)
		for (int round = 0; round < 4; round++)
		{
			Polygon	  polygon = random_star(&random, sizes[s], round % 2);
			Quadtree *tree = tree_of(&polygon, sizes[s], round < 2 ? AMPLE_BYTES : 1024);

			for (int i = 0; i < 3000; i++)
				check_awkward_point(&random, &polygon, tree, sizes[s]);
			CHECK(!quadtree_contains(tree, NAN, 0) && !quadtree_contains(tree, 0, INFINITY),
				  "a point that is not finite is inside");
		}
}

static size_t
tests_for_many_points(size_t max_bytes)
{
	Random	  random = random_from_seed(3);
	Polygon	  polygon = random_star(&random, 1, false);
	Quadtree *tree = tree_of(&polygon, 1, max_bytes);
	size_t	  before = bytes_allocated();

	for (int i = 0; i < 300000; i++)
	{
		double x = polygon.edges[0].x0 + random_between(&random, -30, 5);

		quadtree_contains(tree, x, random_between(&random, -50, 50));
	}
	CHECK(bytes_allocated() - before <= max_bytes, "grew by %zu", bytes_allocated() - before);
	return polygon.tests;
}

static void
tests_are_few_and_memory_is_bounded(void)
{
	size_t ample = tests_for_many_points(AMPLE_BYTES);
	size_t cramped = tests_for_many_points(16384);

	CHECK(ample < 6000 && cramped > ample, "%zu and %zu tests", ample, cramped);
}

typedef struct Tally
{
	Quadtree *tree;
	int64_t	  cells;
} Tally;

static void
tally_cells(void *context, CellRange cells, CellRelation relation)
{
	Tally *tally = context;

	for (int32_t column = cells.min_column; column <= cells.max_column; column++)
		for (int32_t row = cells.min_row; row <= cells.max_row; row++, tally->cells++)
			CHECK(quadtree_relate_cell(tally->tree, cell_at(column, row)) == relation,
				  "cell (%d, %d)", column, row);
}

static void
walk_meets_each_cell_up_to_its_limit(void)
{
	Random	random = random_from_seed(4);
	Polygon polygon = random_star(&random, 0.1, true);
	Tally	tally = {tree_of(&polygon, 0.1, AMPLE_BYTES), 0};
	int64_t expected = 0;

	for (int32_t column = -160; column <= 160; column++)
		for (int32_t row = -60; row <= 60; row++)
			expected += quadtree_relate_cell(tally.tree, cell_at(column, row)) != CELL_OUTSIDE;

	CHECK(!quadtree_walk(tally.tree, expected - 1, tally_cells, &tally) && tally.cells == 0,
		  "walked past the limit");
	CHECK(quadtree_walk(tally.tree, expected, tally_cells, &tally) && tally.cells == expected,
		  "%lld cells of %lld", (long long) tally.cells, (long long) expected);
}

int
main(void)
{
	RUN(lines_are_where_cells_change);
	RUN(tree_agrees_with_its_region);
	RUN(tests_are_few_and_memory_is_bounded);
	RUN(walk_meets_each_cell_up_to_its_limit);
	return 0;
}
