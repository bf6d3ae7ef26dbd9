/* A geometry taken apart, by way of its well-known binary. */
#ifndef SQM_API_GEOMETRY_SHAPE_H
#define SQM_API_GEOMETRY_SHAPE_H

#include "nodes/pg_list.h"

#include "core/grid/outline.h"

typedef struct Shape
{
	Edge  *edges;
	size_t edge_count;
	double longest_span; /* the furthest, in x or y, that a line or ring gets from its start */
	bool   has_area;
	List  *parts; /* geometries without SRID, none empty or a GeometryCollection */
} Shape;

/* Flat, and with arcs as the straight segments that ST_Intersects makes of them. */
extern Shape shape_of_geometry(Datum geometry);

#endif
