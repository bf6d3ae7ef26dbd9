/*
 * A hierarchy of bounding boxes over the edges of a geometry.
 *
 * Edges that follow on from one another form a path. The upper branches divide
 * whole paths by where they lie. The lower ones halve a path, which needs no
 * sorting, and leaves each with one unbroken stretch of it.
 */
#include <math.h>

#include "core/grid/outline.h"

/*
 * PostGIS finds a point's side of a slanted edge in plain floating point, so it
 * may err within a few units in the last place of the edge's coordinates. Boxes
 * within this many times those coordinates count as touched. Horizontal and
 * vertical edges are judged exactly, and need no margin.
 */
#define SLANT_MARGIN 0x1p-44

#define EDGES_PER_LEAF 4

/* Past this depth, split by count, which bounds the recursion whatever the spacing. */
#define MAX_SPATIAL_DEPTH 48

/* Branches are stored depth first, so a search either steps into one or skips to "after". */
typedef struct Branch
{
	Box		 bounds;
	double	 y_start; /* of its stretch of a path; both are 0 if it has several paths */
	double	 y_end;
	uint32_t after;
	uint32_t first_edge;
	uint32_t edge_count; /* 0 unless it is a leaf */
} Branch;

typedef struct Path
{
	double	 x; /* where it starts */
	double	 y;
	uint32_t first_edge;
	uint32_t edge_count;
} Path;

struct Outline
{
	const Edge *edges;
	bool		has_area;
	Branch	   *branches;
	uint32_t	branch_count;
	double		tolerance; /* well above the margin of any edge */
};

static inline double
edge_margin(const Edge *edge)
{
	if (!edge_is_slanted(edge))
		return 0;
	return SLANT_MARGIN * greater(greater(fabs(edge->x0), fabs(edge->x1)),
								  greater(fabs(edge->y0), fabs(edge->y1)));
}

/* Whether a point is level with an edge is a comparison, so only x needs the margin. */
static inline Box
edge_bounds(const Edge *edge)
{
	double margin = edge_margin(edge);

	return (Box){lesser(edge->x0, edge->x1) - margin, lesser(edge->y0, edge->y1),
				 greater(edge->x0, edge->x1) + margin, greater(edge->y0, edge->y1)};
}

static inline Box
bounds_of_both(Box a, Box b)
{
	return (Box){lesser(a.x_min, b.x_min), lesser(a.y_min, b.y_min), greater(a.x_max, b.x_max),
				 greater(a.y_max, b.y_max)};
}

static uint32_t
leaves_for(uint32_t edge_count)
{
	return (edge_count + EDGES_PER_LEAF - 1) / EDGES_PER_LEAF;
}

/* Returns the bounds of the branch that it adds. */
static Box
add_stretch(Outline *outline, uint32_t first, uint32_t count)
{
	Branch	   *branch = &outline->branches[outline->branch_count++];
	const Edge *edges = outline->edges + first;
	uint32_t	half = leaves_for(count) / 2 * EDGES_PER_LEAF;
	Box			bounds;

	if (half == 0)
	{
		bounds = edge_bounds(&edges[0]);
		for (uint32_t i = 1; i < count; i++)
			bounds = bounds_of_both(bounds, edge_bounds(&edges[i]));
	}
	else
	{
		host_check_cancel();
		bounds = add_stretch(outline, first, half);
		bounds = bounds_of_both(bounds, add_stretch(outline, first + half, count - half));
	}
	*branch = (Branch){.bounds = bounds,
					   .y_start = edges[0].y0,
					   .y_end = edges[count - 1].y1,
					   .after = outline->branch_count,
					   .first_edge = first,
					   .edge_count = half == 0 ? count : 0};
	return bounds;
}

/* Move the paths that start in the lower half of the longer side to the front, and count them. */
static size_t
partition_paths(Path *paths, size_t count)
{
	Box	   starts = {INFINITY, INFINITY, -INFINITY, -INFINITY};
	bool   by_x;
	double middle;
	size_t lower = 0;

	for (size_t i = 0; i < count; i++)
		starts = bounds_of_both(starts, (Box){paths[i].x, paths[i].y, paths[i].x, paths[i].y});
	by_x = starts.x_max - starts.x_min > starts.y_max - starts.y_min;
	middle = by_x ? (starts.x_min + starts.x_max) / 2 : (starts.y_min + starts.y_max) / 2;
	for (size_t i = 0; i < count; i++)
	{
		Path path = paths[i];

		if ((by_x ? path.x : path.y) < middle)
		{
			paths[i] = paths[lower];
			paths[lower++] = path;
		}
	}
	return lower;
}

static Box
add_paths(Outline *outline, Path *paths, size_t count, int depth)
{
	Branch *branch;
	size_t	lower;
	Box		bounds;

	if (count == 1)
		return add_stretch(outline, paths->first_edge, paths->edge_count);

	host_check_cancel();
	branch = &outline->branches[outline->branch_count++];
	lower = depth < MAX_SPATIAL_DEPTH ? partition_paths(paths, count) : 0;
	if (lower == 0 || lower == count)
		lower = count / 2;
	bounds = add_paths(outline, paths, lower, depth + 1);
	bounds = bounds_of_both(bounds, add_paths(outline, paths + lower, count - lower, depth + 1));
	*branch = (Branch){.bounds = bounds, .after = outline->branch_count};
	return bounds;
}

static inline bool
starts_path(const Edge *edges, size_t i)
{
	return i == 0 || edges[i].x0 != edges[i - 1].x1 || edges[i].y0 != edges[i - 1].y1;
}

Outline *
outline_create(const Edge *edges, size_t count, bool has_area)
{
	Outline *outline = HOST_ARRAY(Outline, 1);
	Path	*paths;
	size_t	 path_count = 0;
	size_t	 leaves = 0;
	Box		 bounds;

	if (count > INT32_MAX)
		host_fail(FAIL_LIMIT, "region must have at most %d edges, not %zu", INT32_MAX, count);
	for (size_t i = 0; i < count; i++)
		path_count += starts_path(edges, i);
	paths = HOST_ARRAY(Path, path_count);
	for (uint32_t first = 0, end = 1, path = 0; first < count; first = end++)
	{
		while (end < count && !starts_path(edges, end))
			end++;
		paths[path++] = (Path){edges[first].x0, edges[first].y0, first, end - first};
		leaves += leaves_for(end - first);
	}

	*outline =
		(Outline){.edges = edges, .has_area = has_area, .branches = HOST_ARRAY(Branch, 2 * leaves)};
	bounds = add_paths(outline, paths, path_count, 0);
	outline->tolerance =
		2 * SLANT_MARGIN *
		greater(greater(-bounds.x_min, bounds.x_max), greater(-bounds.y_min, bounds.y_max));
	host_free(paths);
	return outline;
}

bool
outline_has_area(const Outline *outline)
{
	return outline->has_area;
}

Box
outline_bounds(const Outline *outline)
{
	return outline->branches[0].bounds;
}

static inline bool
bounds_meet(const Box *a, const Box *b)
{
	return (a->x_min <= b->x_max) & (a->x_max >= b->x_min) & (a->y_min <= b->y_max) &
		   (a->y_max >= b->y_min);
}

/* Whether the box, grown by the margin, lies to one side of the edge's line. NaN says no. */
static inline bool
line_misses_box(const Edge *edge, const Box *box)
{
	double margin = edge_margin(edge);
	double width = edge->x1 - edge->x0;
	double height = edge->y1 - edge->y0;
	double bottom = width * (box->y_min - margin - edge->y0);
	double top = width * (box->y_max + margin - edge->y0);
	double left = height * (box->x_min - margin - edge->x0);
	double right = height * (box->x_max + margin - edge->x0);

	return (bottom > left && bottom > right && top > left && top > right) ||
		   (bottom < left && bottom < right && top < left && top < right);
}

static inline Contact
edge_contact(const Edge *edge, const Box *box)
{
	Box bounds = edge_bounds(edge);

	if (!bounds_meet(&bounds, box))
		return CONTACT_NONE;
	if (edge_is_slanted(edge))
		return line_misses_box(edge, box) ? CONTACT_NONE : CONTACT_INSIDE;
	if (bounds.x_min < box->x_max && bounds.x_max > box->x_min && bounds.y_min < box->y_max &&
		bounds.y_max > box->y_min)
		return CONTACT_INSIDE;
	return CONTACT_RIM;
}

/* The first leaf from "index" on whose bounds meet the box, or NULL. "index" moves past it. */
static inline const Branch *
next_leaf(const Outline *outline, const Box *box, uint32_t *index)
{
	while (*index < outline->branch_count)
	{
		const Branch *branch = &outline->branches[(*index)++];

		if (!bounds_meet(&branch->bounds, box))
			*index = branch->after;
		else if (branch->edge_count > 0)
			return branch;
	}
	return NULL;
}

Contact
outline_contact(const Outline *outline, const Box *box)
{
	Contact		  found = CONTACT_NONE;
	uint32_t	  index = 0;
	const Branch *leaf;

	while ((leaf = next_leaf(outline, box, &index)) != NULL)
		for (uint32_t i = 0; i < leaf->edge_count; i++)
		{
			Contact contact = edge_contact(&outline->edges[leaf->first_edge + i], box);

			if (contact == CONTACT_INSIDE)
				return contact;
			if (contact == CONTACT_RIM)
				found = contact;
		}
	return found;
}

void
outline_visit(const Outline *outline, const Box *box, EdgeVisitor visit, void *context)
{
	uint32_t	  index = 0;
	const Branch *leaf;

	while ((leaf = next_leaf(outline, box, &index)) != NULL)
		for (uint32_t i = 0; i < leaf->edge_count; i++)
		{
			const Edge *edge = &outline->edges[leaf->first_edge + i];

			if (edge_contact(edge, box) != CONTACT_NONE)
				visit(context, edge);
		}
}

/*
 * Count the edges that cross a ray from the point towards greater x. A stretch that
 * lies wholly ahead crosses it an odd number of times just if its ends are on
 * opposite sides, and whole rings never do. So only the branches whose bounds hold
 * the point are opened, however many edges the ray meets.
 */
Location
outline_locate(const Outline *outline, double x, double y)
{
	const Box point = {x, y, x, y};
	bool	  is_odd = false;

	for (uint32_t index = 0; index < outline->branch_count;)
	{
		const Branch *branch = &outline->branches[index++];

		if (!bounds_contain(&branch->bounds, x, y))
		{
			is_odd ^= (x < branch->bounds.x_min) & ((branch->y_start > y) != (branch->y_end > y));
			index = branch->after;
			continue;
		}
		for (uint32_t i = 0; i < branch->edge_count; i++)
		{
			const Edge *edge = &outline->edges[branch->first_edge + i];
			double		width = edge->x1 - edge->x0;
			double		height = edge->y1 - edge->y0;
			double		side;

			if (y < lesser(edge->y0, edge->y1) || y > greater(edge->y0, edge->y1))
				continue;
			side = width * (y - edge->y0) - height * (x - edge->x0);

			/* Few points are this near an edge's line, so few need its own margin. */
			if (!(fabs(side) > outline->tolerance * (fabs(width) + fabs(height)) && isnormal(side)))
			{
				if (edge_contact(edge, &point) != CONTACT_NONE)
					return edge_is_slanted(edge) ? LOCATION_UNSURE : LOCATION_INSIDE;
				if (!isnormal(side) && height != 0)
					return LOCATION_UNSURE;
			}
			is_odd ^= ((edge->y0 > y) != (edge->y1 > y)) & ((side > 0) == (height > 0));
		}
	}
	return is_odd && outline->has_area ? LOCATION_INSIDE : LOCATION_OUTSIDE;
}
