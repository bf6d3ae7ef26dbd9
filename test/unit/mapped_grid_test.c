/* Cells related to a region in another plane, against carrying each point there by itself. */
#include "core/grid/mapped_grid.h"
#include "core/random.h"
#include "harness.h"

#define DEGREE (M_PI / 180)
#define POINTS 2000
#define AMPLE_BYTES (1 << 22)
#define SCANT_BYTES (1 << 14)

/* The world as a disc around the north pole, turned so that its seam is on no grid line. */
#define POLE_X 3.3
#define POLE_Y (-1.7)
#define TURN 20

static bool
disc_to_degrees(void *unused, double *x, double *y)
{
	double distance = hypot(*x - POLE_X, *y - POLE_Y);

	*x = remainder(atan2(*y - POLE_Y, *x - POLE_X) / DEGREE + TURN, FULL_CIRCLE);
	*y = 90 - distance;
	return distance <= HALF_CIRCLE;
}

static bool
degrees_to_disc(void *unused, double *x, double *y)
{
	double distance = 90 - *y;
	double angle = (*x - TURN) * DEGREE;

	*x = POLE_X + distance * cos(angle);
	*y = POLE_Y + distance * sin(angle);
	return distance >= 0 && distance <= HALF_CIRCLE;
}

static const Mapping to_degrees = {disc_to_degrees, degrees_to_disc, NULL, false, true, false};
static const Mapping to_disc = {degrees_to_disc, disc_to_degrees, NULL, true, false, false};

static bool
box_holds(void *box, double x, double y)
{
	return bounds_contain(box, x, y);
}

static MappedGrid *
grid_for(Box *box, Mapping mapping, double cell_size, size_t max_bytes)
{
	Edge *edges = HOST_ARRAY(Edge, 4);

	edges[0] = (Edge){box->x_min, box->y_min, box->x_max, box->y_min};
	edges[1] = (Edge){box->x_max, box->y_min, box->x_max, box->y_max};
	edges[2] = (Edge){box->x_max, box->y_max, box->x_min, box->y_max};
	edges[3] = (Edge){box->x_min, box->y_max, box->x_min, box->y_min};
	return mapped_grid_create(
		quadtree_create(outline_create(edges, 4, true), 1, box_holds, box, AMPLE_BYTES), mapping,
		cell_size, false, max_bytes);
}

/* Every other point is put just beside an edge of the region, where a wrong margin shows. */
static bool
pick_point(Random *random, const Box *box, Mapping mapping, double cell_size, bool by_edge,
		   double *x, double *y)
{
	double aside = random_between(random, -0.1, 0.1) * cell_size;
	double side = random_between(random, 0, 4);

	if (!by_edge)
	{
		*x = random_between(random, -180, mapping.from_degrees ? 360 : 180);
		*y = random_between(random, -90, 90);
		return true;
	}
	*x = random_between(random, box->x_min, box->x_max);
	*y = random_between(random, box->y_min, box->y_max);
	if (side < 2)
		*x = (side < 1 ? box->x_min : box->x_max) + aside;
	else
		*y = (side < 3 ? box->y_min : box->y_max) + aside;
	return mapping.backward(NULL, x, y);
}

static CellRelation
relate_pixel(MappedGrid *grid, CellId cell, uint32_t pixel)
{
	Raster	raster;
	uint8_t relation;

	mapped_grid_draw_cell(grid, cell, &raster);
	raster_classify(&raster, &pixel, 1, &relation);
	return (CellRelation) relation;
}

static CellRelation
relate_square(MappedGrid *grid, CellId cell, int level)
{
	return mapped_grid_relate_range(
		grid, cells_of_square(level, cell_at(cell_column(cell) >> level, cell_row(cell) >> level)));
}

/* Of the points in border cells and in covered cells, how many a pixel or a square settles. */
static struct
{
	int in_border_cells;
	int by_pixel;
	int in_covered_cells;
	int by_square;
} settled;

static void
check_region(Random *random, Box box, Mapping mapping, double cell_size)
{
	MappedGrid *grid = grid_for(&box, mapping, cell_size, AMPLE_BYTES);
	MappedGrid *forgetful = grid_for(&box, mapping, cell_size, SCANT_BYTES);
	int			stray_borders = 0;

	for (int i = 0; i < POINTS; i++)
	{
		double		 x;
		double		 y;
		CellId		 cell;
		CellRelation relation;
		CellRelation of_pixel;
		CellRelation of_square;
		bool		 is_inside;

		if (!pick_point(random, &box, mapping, cell_size, i % 2, &x, &y) ||
			!cell_of_point(x, y, cell_size, &cell))
			continue;
		relation = mapped_grid_relate_cell(grid, cell);
		of_pixel = relate_pixel(grid, cell, pixel_of_point(x, y, cell_size));
		of_square = relate_square(i % 16 > 1 ? grid : forgetful, cell, 1 + i % 7);
		is_inside = mapping.forward(NULL, &x, &y) && bounds_contain(&box, x, y);
		CHECK(relation == CELL_BORDER || (relation == CELL_COVERED) == is_inside,
			  "%g %g at size %g is in a cell of relation %d", x, y, cell_size, relation);
		CHECK(of_pixel == CELL_BORDER || (of_pixel == CELL_COVERED) == is_inside,
			  "%g %g at size %g is in a pixel of relation %d", x, y, cell_size, of_pixel);
		CHECK(of_square == CELL_BORDER || of_square == relation,
			  "%g %g at size %g is in a square of relation %d", x, y, cell_size, of_square);
		settled.in_border_cells += relation == CELL_BORDER;
		settled.by_pixel += relation == CELL_BORDER && of_pixel != CELL_BORDER;
		settled.in_covered_cells += relation == CELL_COVERED;
		settled.by_square += of_square == CELL_COVERED;
		CHECK(i % 8 > 1 || mapped_grid_relate_cell(forgetful, cell) == relation,
			  "the relation of %g %g depends on what is remembered", x, y);
		stray_borders += i % 2 == 0 && relation == CELL_BORDER && y > -89;
	}
	CHECK(cell_size > 0.1 || stray_borders < POINTS / 100, "%d points are on a border at size %g",
		  stray_borders, cell_size);
	free_all_allocations();
}

static void
cells_agree_with_their_points(void)
{
	static const double sizes[] = {0.001, 0.1, 3, 45};
	static const Box	boxes[] = {{-180, -90, 180, 90},  {-180, 80, 180, 90}, {170, 10, 180, 60},
								   {-180, -5, -179, 5},	  {-10, -10, 10, 10},  {-70, -30, -20, 1},
								   {30, 40, 30.01, 40.01}};
	Random				random = {1};

	for (size_t size = 0; size < sizeof(sizes) / sizeof(*sizes); size++)
		for (size_t box = 0; box < sizeof(boxes) / sizeof(*boxes); box++)
		{
			check_region(&random, boxes[box], to_degrees, sizes[size]);
			check_region(&random, boxes[box], to_disc, sizes[size]);
		}

	/* Half of all points are within a tenth of a cell of an edge. */
	CHECK(settled.by_pixel > settled.in_border_cells / 4, "pixels settle %d of %d",
		  settled.by_pixel, settled.in_border_cells);
	CHECK(settled.by_square > settled.in_covered_cells / 4, "squares settle %d of %d",
		  settled.by_square, settled.in_covered_cells);
}

int
main(void)
{
	RUN(cells_agree_with_their_points);
	return 0;
}
