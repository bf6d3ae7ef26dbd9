/* Reading what ST_AsBinary writes: well formed, in two dimensions and this machine's byte order. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/compat.h"
#include "api/geometry/functions.h"
#include "api/geometry/shape.h"

#define SEGMENTS_PER_QUADRANT 32

enum
{
	WKB_POINT = 1,
	WKB_LINESTRING = 2,
	WKB_POLYGON = 3,
	WKB_COLLECTION = 7,
	WKB_POLYHEDRAL_SURFACE = 15,
	WKB_TIN = 16,
	WKB_TRIANGLE = 17,
};

typedef struct WkbReader
{
	const char *next;
	Shape		shape;
} WkbReader;

static uint32
read_integer(WkbReader *reader)
{
	uint32 integer;

	memcpy(&integer, reader->next, sizeof(integer));
	reader->next += sizeof(integer);
	return integer;
}

static double
read_coordinate(WkbReader *reader)
{
	double coordinate;

	memcpy(&coordinate, reader->next, sizeof(coordinate));
	reader->next += sizeof(coordinate);
	return coordinate;
}

static void
read_path(WkbReader *reader, uint32 vertices)
{
	Shape *shape = &reader->shape;
	Edge   edge = {0};
	double x_start = 0;
	double y_start = 0;

	for (uint32 i = 0; i < vertices; i++)
	{
		double x = read_coordinate(reader);
		double y = read_coordinate(reader);

		/* This is how an empty point is written. */
		if (isnan(x) && isnan(y))
			continue;
		if (i == 0)
		{
			edge.x1 = x_start = x;
			edge.y1 = y_start = y;
		}
		edge = (Edge){edge.x1, edge.y1, x, y};
		shape->longest_span = fmax(shape->longest_span, fmax(fabs(x - x_start), fabs(y - y_start)));
		if (i > 0 || vertices == 1)
			shape->edges[shape->edge_count++] = edge;
	}
}

static void
add_part(WkbReader *reader, const char *start)
{
	text *binary = cstring_to_text_with_len(start, reader->next - start);
	Datum part = FunctionCall1(postgis_function(ST_GEOM_FROM_WKB), PointerGetDatum(binary));

	reader->shape.parts = lappend(reader->shape.parts, DatumGetPointer(part));
}

static void
read_geometry(WkbReader *reader, bool is_part)
{
	const char *start = reader->next++; /* past the byte order */
	size_t		edges_before = reader->shape.edge_count;
	uint32		type = read_integer(reader);
	bool		is_collection =
		type == WKB_COLLECTION || type == WKB_POLYHEDRAL_SURFACE || type == WKB_TIN;
	uint32 count = type == WKB_POINT ? 1 : read_integer(reader);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (type == WKB_POINT || type == WKB_LINESTRING)
		read_path(reader, count);
	else if (type == WKB_POLYGON || type == WKB_TRIANGLE)
	{
		for (uint32 ring = 0; ring < count; ring++)
			read_path(reader, read_integer(reader));
		reader->shape.has_area |= reader->shape.edge_count > edges_before;
	}
	else
		for (uint32 member = 0; member < count; member++)
			read_geometry(reader, is_collection);

	if (is_part && !is_collection && reader->shape.edge_count > edges_before)
		add_part(reader, start);
}

Shape
shape_of_geometry(Datum geometry)
{
	Datum flat = FunctionCall1(postgis_function(ST_FORCE_2D), geometry);
	Datum straight =
		FunctionCall4(postgis_function(ST_CURVE_TO_LINE), flat,
					  Float8GetDatum(SEGMENTS_PER_QUADRANT), Int32GetDatum(0), Int32GetDatum(0));
	bytea	 *binary = DatumGetByteaP(FunctionCall1(postgis_function(ST_AS_BINARY), straight));
	WkbReader reader = {.next = VARDATA(binary)};

	reader.shape.edges = HOST_ARRAY(Edge, VARSIZE(binary) / (2 * sizeof(double)));
	read_geometry(&reader, true);
	return reader.shape;
}
