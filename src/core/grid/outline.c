/* A hierarchy of bounding boxes over the edges of a geometry. */
#include <math.h>

#include "core/grid/outline.h"

/*
 * PostGIS finds a point's side of a slanted edge in plain floating point, so it
 * may err within a few units in the last place of the edge's coordinates. Boxes
 * within this many times those coordinates count as touched. Horizontal and
 * vertical edges are judged exactly, and need no margin.
 */
#define SLANT_MARGIN 0x1p-44

#define EDGES_PER_LEAF 6

/* Past this depth, split by count, which bounds the recursion whatever the spacing. */
#define MAX_SPATIAL_DEPTH 48

/* The first child follows its parent. */
typedef struct Branch
{
	Box	   bounds;
	size_t first_edge;
	size_t edge_count;
	size_t second_child;
} Branch;

struct Outline
{
	Edge   *edges;
	bool	has_area;
	Branch *branches;
	size_t	branch_count;
	size_t	branch_capacity;
};

/* Unlike fmin() and fmax(), these compile to one instruction. */
static inline double
lesser(double a, double b)
{
	return a < b ? a : b;
}

static inline double
greater(double a, double b)
{
	return a > b ? a : b;
}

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

static Box
bounds_of_edges(const Edge *edges, size_t count)
{
	Box all = edge_bounds(&edges[0]);

	for (size_t i = 1; i < count; i++)
	{
		Box one = edge_bounds(&edges[i]);

		all = (Box){lesser(all.x_min, one.x_min), lesser(all.y_min, one.y_min),
					greater(all.x_max, one.x_max), greater(all.y_max, one.y_max)};
	}
	return all;
}

/* Move the edges that start in the lower half of the longer side to the front, and count them. */
static size_t
partition_edges(Edge *edges, size_t count, const Box *bounds)
{
	bool   by_x = bounds->x_max - bounds->x_min > bounds->y_max - bounds->y_min;
	double middle =
		by_x ? (bounds->x_min + bounds->x_max) / 2 : (bounds->y_min + bounds->y_max) / 2;
	size_t lower = 0;

	for (size_t i = 0; i < count; i++)
	{
		Edge edge = edges[i];

		if ((by_x ? edge.x0 : edge.y0) < middle)
		{
			edges[i] = edges[lower];
			edges[lower++] = edge;
		}
	}
	return lower;
}

static size_t
add_branch(Outline *outline, size_t first, size_t count, int depth)
{
	size_t index = outline->branch_count++;
	Box	   bounds = bounds_of_edges(outline->edges + first, count);
	size_t lower = 0;
	size_t second_child;

	host_check_cancel();
	if (index == outline->branch_capacity)
	{
		outline->branch_capacity *= 2;
		outline->branches =
			host_realloc(outline->branches, sizeof(Branch) * outline->branch_capacity);
	}
	outline->branches[index] = (Branch){bounds, first, count, 0};
	if (count <= EDGES_PER_LEAF)
		return index;

	if (depth < MAX_SPATIAL_DEPTH)
		lower = partition_edges(outline->edges + first, count, &bounds);
	if (lower == 0 || lower == count)
		lower = count / 2;
	add_branch(outline, first, lower, depth + 1);
	second_child = add_branch(outline, first + lower, count - lower, depth + 1);
	outline->branches[index].second_child = second_child;
	return index;
}

Outline *
outline_create(Edge *edges, size_t count, bool has_area)
{
	Outline *outline = HOST_ARRAY_ZERO(Outline, 1);

	outline->edges = edges;
	outline->has_area = has_area;
	outline->branch_capacity = count / 2 + 1;
	outline->branches = HOST_ARRAY(Branch, outline->branch_capacity);
	add_branch(outline, 0, count, 0);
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

/* The closer of "found" and the branch's own contact. */
static Contact
branch_contact(const Outline *outline, size_t index, const Box *box, Contact found)
{
	const Branch *branch = &outline->branches[index];

	if (found == CONTACT_INSIDE || !bounds_meet(&branch->bounds, box))
		return found;
	if (branch->edge_count > EDGES_PER_LEAF)
		return branch_contact(outline, branch->second_child, box,
							  branch_contact(outline, index + 1, box, found));

	for (size_t i = 0; i < branch->edge_count && found != CONTACT_INSIDE; i++)
	{
		Contact contact = edge_contact(&outline->edges[branch->first_edge + i], box);

		if (contact > found)
			found = contact;
	}
	return found;
}

Contact
outline_contact(const Outline *outline, const Box *box)
{
	return branch_contact(outline, 0, box, CONTACT_NONE);
}
