/* The monitors of a shard's stream. They are rows of its store, beside their rollups. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "stream/catalog/shard_stream.h"

enum
{
	MONITOR_NUMBER = 1,
	MONITOR_HASH,
};

enum
{
	REGION_SLOT = 2,
	REGION_LOW_CELL,
	REGION_HIGH_CELL,
};

/* Slots are hashes of their regions. */
#define WITH_DEFINITIONS                                                                           \
	"WITH definitions AS ("                                                                        \
	"    SELECT id, layer, definition, hashtextextended(definition, "                              \
	"        (SELECT coalesce(bit_xor(slot), 0) FROM @._sqm_regions WHERE monitor = id)) AS hash " \
	"    FROM @._sqm_monitors, CAST(jsonb_build_object("                                           \
	"        'id', id, 'layer', layer, 'region', region::text, 'label', label, "                   \
	"        'measure', measure, 'group_by', group_by, 'matched', matched, 'matches', matches) "   \
	"        AS text) definition WHERE stream = $1) "

List *
monitor_hashes(const Stream *stream)
{
	return CATALOG_SQL(WITH_DEFINITIONS "SELECT hash FROM definitions", SQL_INT8(stream->id));
}

char *
monitors_for_shards(const Stream *stream, SqlArgument known_hashes)
{
	return TextDatumGetCString(first_value(linitial(CATALOG_SQL(
		WITH_DEFINITIONS
		"SELECT coalesce(jsonb_agg(jsonb_build_object('layer', layer, 'hash', hash) || "
		"    CASE WHEN hash = ANY ($2) THEN '{}' ELSE ("
		"        SELECT jsonb_build_object('definition', definition, 'slots', array_agg(slot), "
		"                                  'regions', array_agg(region::text)) "
		"        FROM @._sqm_regions WHERE monitor = id) END ORDER BY layer), '[]')::text "
		"FROM definitions",
		SQL_INT8(stream->id), known_hashes))));
}

static Datum
geometry_from_text(char *text)
{
	Oid input;
	Oid parameter;

	getTypeInputInfo(geometry_type(), &input, &parameter);
	return OidInputFunctionCall(input, text, parameter, -1);
}

static List *
regions_from_row(const SqlRow *row)
{
	int			 count;
	const int64 *slots =
		int8_elements(DatumGetArrayTypeP(row_value(row, "slots")), "slots", &count);
	List *regions = string_elements(DatumGetArrayTypeP(row_value(row, "regions")), "regions");

	check_same_length(list_length(regions), "regions", count, "slots");
	for (int i = 0; i < count; i++)
	{
		RolledRegion *region = palloc(sizeof(RolledRegion));

		*region =
			(RolledRegion){.slot = slots[i], .geometry = geometry_from_text(list_nth(regions, i))};
		lfirst(list_nth_cell(regions, i)) = region;
	}
	return regions;
}

static void *
sent_monitor_from_row(const SqlRow *row)
{
	ShardMonitor *monitor = palloc(sizeof(ShardMonitor));

	*monitor = (ShardMonitor){DatumGetInt32(row_value(row, "layer")), row_int8(row, "hash"),
							  row_text(row, "definition"), regions_from_row(row)};
	return monitor;
}

List *
shard_monitors_parse(const char *json)
{
	return rows_as(
		CATALOG_SQL("SELECT layer, hash, definition, coalesce(slots, '{}') AS slots, "
					"       coalesce(regions, '{}') AS regions "
					"FROM jsonb_to_recordset($1::jsonb) m(layer int, hash bigint, "
					"    definition text, slots bigint[], regions text[]) WHERE layer > 0",
					SQL_TEXT(json)),
		sent_monitor_from_row);
}

static char *
payload_text(TableCursor *cursor)
{
	return text_to_cstring(cursor_payload(cursor));
}

List *
shard_monitors_stored(const Stream *stream)
{
	TableCursor cursor = cursor_open_shard(shard_store(stream->id), (int64[]){SHARD_MONITOR, 1}, 2);
	List	   *monitors = NIL;

	while (cursor_next(&cursor))
	{
		monitors = lappend(monitors, palloc(sizeof(ShardMonitor)));
		*(ShardMonitor *) llast(monitors) =
			(ShardMonitor){(int32) cursor.numbers[MONITOR_NUMBER], cursor.numbers[MONITOR_HASH],
						   payload_text(&cursor), NIL};
	}
	cursor_close(&cursor);
	return monitors;
}

Monitor *
shard_monitor_expand(const Stream *stream, const ShardMonitor *stored)
{
	Monitor *monitor = palloc(sizeof(Monitor));
	List	*rows = CATALOG_SQL(
		   "SELECT * FROM jsonb_to_record($1::jsonb) m(region text, label text, measure int, "
			  "    group_by int, matched int, matches text[]) "
			  "WHERE measure IS NULL OR (measure BETWEEN 0 AND $2 - 1 AND matches IS NOT NULL AND NOT EXISTS ("
			  "    SELECT FROM unnest(matches) match WHERE ascii(match) - ascii('0') NOT BETWEEN 0 AND $3 - 1))",
		   SQL_TEXT(stored->definition), SQL_INT4(stream->arity.measures),
		   SQL_INT4(stream->arity.dimensions));
	char *region;

	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("a monitor of stream \"%s\" names a column that it lacks", stream->name));
	region = row_text(linitial(rows), "region");

	/* With the name of a mirror, it leaves the renaming of its labels to the coordinator. */
	*monitor = (Monitor){.id = stored->number,
						 .name = psprintf("_sqm_%d", stored->number),
						 .stream_id = stream->id,
						 .number = stored->number,
						 .geometry = region != NULL ? geometry_from_text(region) : 0,
						 .criteria = criteria_from_row(linitial(rows)),
						 .is_group = !row_is_null(linitial(rows), "measure")};
	return monitor;
}

List *
shard_monitors(const Stream *stream)
{
	List *monitors = NIL;

	foreach_ptr (const ShardMonitor, stored, shard_monitors_stored(stream))
		monitors = lappend(monitors, shard_monitor_expand(stream, stored));
	return monitors;
}

static TableCursor
open_monitor(int64 stream_id, ShardRowKind kind, int32 number, int64 from)
{
	return cursor_open_shard(shard_store(stream_id), (int64[]){kind, number, from}, 3);
}

bool
shard_has_monitor(const Stream *stream, int32 number)
{
	TableCursor cursor = open_monitor(stream->id, SHARD_MONITOR, number, PG_INT64_MIN);
	bool		found = cursor_next(&cursor);

	cursor_close(&cursor);
	return found;
}

static void
delete_rows(const Stream *stream, ShardRowKind kind, int32 number)
{
	TableCursor cursor = open_monitor(stream->id, kind, number, PG_INT64_MIN);

	while (cursor_next(&cursor))
		cursor_delete(&cursor);
	cursor_close(&cursor);
}

void
shard_monitor_save(const Stream *stream, const ShardMonitor *monitor)
{
	delete_rows(stream, SHARD_MONITOR, monitor->number);
	shard_store_append(shard_store(stream->id),
					   (int64[]){SHARD_MONITOR, monitor->number, monitor->hash}, MONITOR_HASH + 1,
					   cstring_to_text(monitor->definition));
}

void
shard_monitor_delete(const Stream *stream, int32 number)
{
	delete_rows(stream, SHARD_MONITOR, number);
	delete_rows(stream, SHARD_REGION, number);
}

List *
shard_regions(const Monitor *group, const CellId *slot)
{
	TableCursor	 cursor = open_monitor(group->stream_id, SHARD_REGION, group->number,
									   slot != NULL ? *slot : PG_INT64_MIN);
	const int64 *row = cursor.numbers;
	List		*regions = NIL;

	while (cursor_next(&cursor) && (slot == NULL || row[REGION_SLOT] == *slot))
		regions = lappend(regions, rolled_region_between(row[REGION_SLOT], row[REGION_LOW_CELL],
														 row[REGION_HIGH_CELL]));
	cursor_close(&cursor);
	return regions;
}

static TableCursor
open_region(const Monitor *group, CellId slot)
{
	TableCursor cursor = open_monitor(group->stream_id, SHARD_REGION, group->number, slot);

	if (!cursor_next(&cursor) || cursor.numbers[REGION_SLOT] != slot)
		elog(ERROR, "a shard has lost a region of a monitor group");
	return cursor;
}

Datum
shard_region_geometry(const Monitor *group, CellId slot)
{
	TableCursor cursor = open_region(group, slot);
	char	   *text = payload_text(&cursor);

	cursor_close(&cursor);
	return geometry_from_text(text);
}

void
shard_region_insert(const Monitor *group, const RolledRegion *region)
{
	const CellRange *extent = &region->extent;
	int64			 numbers[] = {SHARD_REGION, group->number, region->slot,
								  cell_at(extent->min_column, extent->min_row),
								  cell_at(extent->max_column, extent->max_row)};

	shard_store_append(shard_store(group->stream_id), numbers, lengthof(numbers),
					   cstring_to_text(datum_text(geometry_type(), region->geometry)));
}

void
shard_region_delete(const Monitor *group, CellId slot)
{
	TableCursor cursor = open_region(group, slot);

	cursor_delete(&cursor);
	cursor_close(&cursor);
}
