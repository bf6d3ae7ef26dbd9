/*
 * The edges of a geometry, indexed to tell which come near a box, and on which side
 * of them a point lies. Where none comes near, all of a box lies on the same side.
 */
#ifndef SQM_CORE_GRID_OUTLINE_H
#define SQM_CORE_GRID_OUTLINE_H

#include "core/host.h"

/* Closed on all sides. */
typedef struct Box
{
	double x_min;
	double y_min;
	double x_max;
	double y_max;
} Box;

/* A lone point is an edge of no length. */
typedef struct Edge
{
	double x0;
	double y0;
	double x1;
	double y1;
} Edge;

typedef enum Contact
{
	CONTACT_NONE,
	CONTACT_RIM,	/* only horizontal and vertical edges, and only on the box's rim */
	CONTACT_INSIDE, /* an edge enters the box, or comes within rounding error of it */
} Contact;

typedef enum Location
{
	LOCATION_OUTSIDE,
	LOCATION_UNSURE, /* within rounding error of a slanted edge */
	LOCATION_INSIDE,
} Location;

typedef struct Outline Outline;

typedef void (*EdgeVisitor)(void *context, const Edge *edge);

/*
 * There is at least one edge, and all are finite. Those of a line or ring come in
 * its order. The outline keeps the array.
 */
extern Outline *outline_create(const Edge *edges, size_t count, bool has_area);

/* False for lines and points, which hold nothing but their edges. */
extern bool outline_has_area(const Outline *outline);

/* Any box beyond these has no contact. */
extern Box outline_bounds(const Outline *outline);

extern Contact outline_contact(const Outline *outline, const Box *box);

/* Visit each edge that has contact with the box. */
extern void outline_visit(const Outline *outline, const Box *box, EdgeVisitor visit, void *context);

/*
 * A point on an edge is inside, and one that is not finite is outside. An outline with
 * area must have only rings, of polygons that do not overlap.
 */
extern Location outline_locate(const Outline *outline, double x, double y);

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

static inline bool
edge_is_slanted(const Edge *edge)
{
	return edge->x0 != edge->x1 && edge->y0 != edge->y1;
}

static inline bool
bounds_contain(const Box *bounds, double x, double y)
{
	return (x >= bounds->x_min) & (x <= bounds->x_max) & (y >= bounds->y_min) &
		   (y <= bounds->y_max);
}

#endif
