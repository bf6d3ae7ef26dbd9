/* The protocol buffer of a vector tile. */
#include "postgres.h"

#include <math.h>

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"

#include "api/geometry/mvt.h"
#include "core/bytes.h"

#define VARINT_FIELD(number) ((number) << 3)
#define DOUBLE_FIELD(number) ((number) << 3 | 1)
#define BYTES_FIELD(number) ((number) << 3 | 2)

enum
{
	TILE_LAYER = BYTES_FIELD(3),
	LAYER_NAME = BYTES_FIELD(1),
	LAYER_FEATURE = BYTES_FIELD(2),
	LAYER_KEY = BYTES_FIELD(3),
	LAYER_VALUE = BYTES_FIELD(4),
	LAYER_EXTENT = VARINT_FIELD(5),
	LAYER_VERSION = VARINT_FIELD(15),
	FEATURE_TAGS = BYTES_FIELD(2),
	FEATURE_TYPE = VARINT_FIELD(3),
	FEATURE_GEOMETRY = BYTES_FIELD(4),
	VALUE_DOUBLE = DOUBLE_FIELD(3),
	VALUE_INTEGER = VARINT_FIELD(4),
};

#define TYPE_POLYGON 3
#define MOVE_TO 1
#define LINE_TO 2
#define CLOSE_PATH 7
#define COMMAND(command, count) ((command) | (uint64) (count) << 3)

struct MvtLayer
{
	StringInfoData body;
	int			   value_count;
	double		   last_double; /* an exact answer repeats it */
	int			   last_double_at;

	/* The next feature. */
	StringInfoData tags;
	StringInfoData geometry;
	StringInfoData feature;
	Point		   cursor;
};

static void
append_varint(StringInfo out, uint64 number)
{
	if (out->maxlen - out->len <= VARINT_MAX_BYTES)
		enlargeStringInfo(out, VARINT_MAX_BYTES);
	out->len = (int) ((char *) put_varint((uint8 *) out->data + out->len, number) - out->data);
}

static void
append_number(StringInfo out, int field, uint64 number)
{
	append_varint(out, field);
	append_varint(out, number);
}

static void
append_bytes(StringInfo out, int field, const void *bytes, size_t length)
{
	append_number(out, field, length);
	appendBinaryStringInfo(out, bytes, (int) length);
}

MvtLayer *
mvt_begin(const char *name, const char *const *keys, int key_count)
{
	MvtLayer   *layer = palloc0(sizeof(MvtLayer));
	const char *in_utf8 = pg_server_to_any(name, (int) strlen(name), PG_UTF8);

	layer->last_double = NAN;
	initStringInfo(&layer->body);
	initStringInfo(&layer->tags);
	initStringInfo(&layer->geometry);
	initStringInfo(&layer->feature);
	append_number(&layer->body, LAYER_VERSION, 2);
	append_bytes(&layer->body, LAYER_NAME, in_utf8, strlen(in_utf8));
	append_number(&layer->body, LAYER_EXTENT, MVT_EXTENT);
	for (int i = 0; i < key_count; i++)
		append_bytes(&layer->body, LAYER_KEY, keys[i], strlen(keys[i]));
	return layer;
}

static bool
is_same_point(Point a, Point b)
{
	return a.x == b.x && a.y == b.y;
}

/* Returns how many are left, none of them the same as the next. */
static int
round_ring(Point *points, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		points[kept] = (Point){rint(points[i].x), rint(points[i].y)};
		kept += kept == 0 || !is_same_point(points[kept], points[kept - 1]);
	}
	return kept - (kept > 1 && is_same_point(points[0], points[kept - 1]));
}

static void
append_step(MvtLayer *layer, Point to)
{
	uint8  bytes[2 * VARINT_MAX_BYTES];
	uint8 *end = put_signed_varint(bytes, (int64) (to.x - layer->cursor.x));

	end = put_signed_varint(end, (int64) (to.y - layer->cursor.y));
	appendBinaryStringInfo(&layer->geometry, (char *) bytes, (int) (end - bytes));
	layer->cursor = to;
}

bool
mvt_add_ring(MvtLayer *layer, Point *points, int count)
{
	double area = 0;

	count = round_ring(points, count);
	for (int i = 0, before = count - 1; i < count; before = i++)
		area += points[before].x * points[i].y - points[i].x * points[before].y;
	if (area == 0)
		return false;

	/* A shell is told from a hole by its positive area. */
	append_varint(&layer->geometry, COMMAND(MOVE_TO, 1));
	append_step(layer, points[0]);
	append_varint(&layer->geometry, COMMAND(LINE_TO, count - 1));
	for (int i = 1; i < count; i++)
		append_step(layer, points[area > 0 ? i : count - i]);
	append_varint(&layer->geometry, COMMAND(CLOSE_PATH, 1));
	return true;
}

static int
add_value(MvtLayer *layer, const uint8 *start, const uint8 *end)
{
	append_bytes(&layer->body, LAYER_VALUE, start, end - start);
	return layer->value_count++;
}

void
mvt_add_double(MvtLayer *layer, int key, double value)
{
	uint8 bytes[1 + sizeof(double)] = {VALUE_DOUBLE};

	if (value != layer->last_double)
		layer->last_double_at = add_value(layer, bytes, put_double(bytes + 1, value));
	layer->last_double = value;
	append_number(&layer->tags, key, layer->last_double_at);
}

void
mvt_add_count(MvtLayer *layer, int key, int64 count)
{
	uint8 bytes[1 + VARINT_MAX_BYTES] = {VALUE_INTEGER};

	append_number(&layer->tags, key, add_value(layer, bytes, put_varint(bytes + 1, count)));
}

void
mvt_end_feature(MvtLayer *layer)
{
	append_bytes(&layer->feature, FEATURE_TAGS, layer->tags.data, layer->tags.len);
	append_number(&layer->feature, FEATURE_TYPE, TYPE_POLYGON);
	append_bytes(&layer->feature, FEATURE_GEOMETRY, layer->geometry.data, layer->geometry.len);
	append_bytes(&layer->body, LAYER_FEATURE, layer->feature.data, layer->feature.len);
	resetStringInfo(&layer->tags);
	resetStringInfo(&layer->geometry);
	resetStringInfo(&layer->feature);
	layer->cursor = (Point){0, 0};
}

bytea *
mvt_end(MvtLayer *layer)
{
	StringInfoData tile;

	pq_begintypsend(&tile);
	if (layer->value_count > 0)
		append_bytes(&tile, TILE_LAYER, layer->body.data, layer->body.len);
	return pq_endtypsend(&tile);
}
