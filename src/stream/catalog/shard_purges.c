/* The witnesses and the records of purges in a shard's store. */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "stream/catalog/rewrite.h"
#include "stream/catalog/shard_purges.h"
#include "stream/catalog/shard_stream.h"

typedef struct Records
{
	int			count;
	WindowRange hull;
} Records;

static TableCursor
open_kind(Oid store, ShardRowKind kind)
{
	return cursor_open_shard(store, (int64[]){kind, PG_INT64_MIN}, 2);
}

static Records
read_records(Oid store, ShardRowKind kind)
{
	Records		records = {0, NO_WINDOWS};
	TableCursor cursor;

	if (!OidIsValid(store))
		return records;
	for (cursor = open_kind(store, kind); cursor_next(&cursor); records.count++)
		records.hull = range_span(
			records.hull,
			range_intersection((WindowRange){cursor.numbers[1], cursor.numbers[2]}, ALL_WINDOWS));
	cursor_close(&cursor);
	return records;
}

WindowRange
shard_purged_windows(const Stream *stream)
{
	Oid store = find_shard_store(stream->id);

	return range_span(read_records(store, SHARD_WITNESS).hull,
					  read_records(store, SHARD_PURGE).hull);
}

bool
shard_knows_purges(const Stream *stream)
{
	return !stream->shard->is_blank ||
		   read_records(find_shard_store(stream->id), SHARD_WITNESS).count > 0;
}

/* While Citus's metadata does not show the shard, it may have. */
bool
shard_has_siblings(const Stream *stream)
{
	return list_length(
			   CATALOG_SQL("SELECT FROM pg_dist_shard own JOIN pg_dist_shard USING (logicalrelid) "
						   "WHERE own.shardid = $1 LIMIT 2",
						   SQL_INT8(stream->shard->shard))) != 1;
}

static void
append_records(Oid store, WindowRange windows)
{
	int64		numbers[] = {SHARD_PURGE, windows.first, windows.end, new_object_id(), 0};
	bytea	   *nothing = bytes_as_payload(NULL, 0);
	TableCursor cursor;

	if (range_is_empty(windows))
		return;
	shard_store_append(store, numbers, lengthof(numbers), nothing);

	/* The stream may be younger than the transaction's snapshot. */
	PushActiveSnapshot(latest_snapshot());
	for (cursor = open_kind(store, SHARD_WITNESS); cursor_next(&cursor);)
	{
		numbers[lengthof(numbers) - 1]++;
		shard_store_append_with_key(store, numbers, lengthof(numbers), nothing,
									shard_row_key(&cursor));
	}
	cursor_close(&cursor);
	PopActiveSnapshot();
}

void
shard_note_purge(const Stream *stream, WindowRange windows)
{
	Oid store = find_shard_store(stream->id);

	if (OidIsValid(store) && !range_covers(shard_purged_windows(stream), windows))
		append_records(store, windows);
}

/* The new records also take the key that the state has now. */
static void
replace_records(Oid store, WindowRange more)
{
	WindowRange hull = range_span(read_records(store, SHARD_PURGE).hull, more);
	TableCursor cursor;

	for (cursor = open_kind(store, SHARD_PURGE); cursor_next(&cursor);)
		cursor_delete(&cursor);
	cursor_close(&cursor);
	append_records(store, hull);
}

void
shard_inherit_purges(const Stream *stream, WindowRange windows)
{
	replace_records(shard_store(stream->id),
					shard_knows_purges(stream) || range_is_empty(windows) ? NO_WINDOWS : windows);
}

void
shard_condense_purges(const Stream *stream)
{
	Oid store = find_shard_store(stream->id);
	int count = read_records(store, SHARD_PURGE).count;

	if (count > 1 && count > read_records(store, SHARD_WITNESS).count + 1)
		replace_records(store, NO_WINDOWS);
}
