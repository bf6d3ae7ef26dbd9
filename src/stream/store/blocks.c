/* The rows of _sqm_blocks. */
#include "postgres.h"

#include "stream/store/blocks.h"

enum
{
	BLOCK_FIRST_WINDOW = 3,
	BLOCK_LAST_CELL,
	BLOCK_RETRY_AFTER,
};

/* A row holds the cells up to its last_cell. That of a block's last row is this. */
#define BEYOND_ALL_CELLS PG_INT64_MAX

/* The most that stays on one page, out of TOAST. */
#define ROW_BYTES 8000

static int64
block_width(const TierBlock *block)
{
	return block->windows.end - block->windows.first;
}

static TableCursor
open_block(const TierBlock *block, CellId from)
{
	int64 key[] = {block->stream->id, block->layer, block_width(block), block->windows.first, from};

	return cursor_open(BLOCKS_TABLE, key, lengthof(key));
}

static TableCursor
open_tier(const Stream *stream, Layer layer, int64 width, int64 from)
{
	return cursor_open(BLOCKS_TABLE, (int64[]){stream->id, layer, width, from}, 4);
}

static PackReader
open_row(TableCursor *cursor)
{
	bytea *pack = cursor_payload(cursor);

	return pack_open((const uint8 *) VARDATA(pack), VARSIZE(pack) - VARHDRSZ);
}

bool
block_find(const Stream *stream, Layer layer, int64 width, WindowRange starts, TierBlock *block)
{
	TableCursor cursor;
	bool		found;

	if (range_is_empty(starts))
		return false;
	cursor = open_tier(stream, layer, width, starts.first);
	found = cursor_next(&cursor) && cursor.numbers[BLOCK_FIRST_WINDOW] < starts.end;
	if (found)
		*block = (TierBlock){stream, layer, block_around(cursor.numbers[BLOCK_FIRST_WINDOW], width),
							 cursor.numbers[BLOCK_RETRY_AFTER]};
	cursor_close(&cursor);
	return found;
}

int64
first_stored_window(const Stream *stream, Layer layer, WindowRange windows)
{
	WindowRange coarsened = range_intersection(windows, windows_before(stream->coarsened_before));
	TierBlock	leaf;

	if (block_find(stream, layer, stream->coarse_width, coarsened, &leaf) ||
		block_find(stream, layer, 1, windows, &leaf))
		return leaf.windows.first;
	return windows.end;
}

static size_t
read_block(const BlockRead *read, const TierBlock *block, bool has_dirty_keys)
{
	TableCursor cursor = open_block(block, read->cells.first);
	size_t		cost = 0;

	while (cursor_next(&cursor))
	{
		PackReader		 pack = open_row(&cursor);
		const PackEntry *entry;

		cost += ROW_COST + bytes_left(&pack.bytes);
		while ((entry = pack_next(&pack)) != NULL && entry->cell <= read->cells.last)
			if (entry->cell >= read->cells.first &&
				!(has_dirty_keys && dirty_has(read->dirty, block->windows.first, entry->cell)))
				read->visit(read->context, block->windows, entry);
		if (cursor.numbers[BLOCK_LAST_CELL] >= read->cells.last)
			break;
	}
	cursor_close(&cursor);
	return cost;
}

/* Take the tier's blocks that fit, and fill the gaps between them from the tiers below. */
static size_t
read_tier(const BlockRead *read, int tier, WindowRange windows)
{
	const Stream *stream = read->stream;
	WindowRange	  starts;
	TierBlock	  block;
	size_t		  cost = 0;

	if (tier < 0 || range_is_empty(windows))
		return 0;

	starts = (WindowRange){windows.first, windows.end - stream->tiers.widths[tier] + 1};
	for (; block_find(stream, read->layer, stream->tiers.widths[tier], starts, &block);
		 starts.first = block.windows.end)
	{
		bool is_leaf = stream_leaf(stream, block.windows.first).end == block.windows.end;
		bool is_dirty = read->dirty != NULL && dirty_touches(read->dirty, block.windows);

		if (!is_leaf && (is_dirty || read->leaves_only || block.retry_after > 0))
			continue;
		cost += read_tier(read, tier - 1, (WindowRange){windows.first, block.windows.first});
		if (!is_dirty || layer_kind(read->layer) != LAYER_ROLLUP)
			cost += read_block(read, &block, is_dirty);
		windows.first = block.windows.end;
	}
	return cost + read_tier(read, tier - 1, windows);
}

size_t
blocks_read(const BlockRead *read, WindowRange leaves)
{
	return read_tier(read, read->stream->tiers.count - 1, leaves);
}

/* Writes entries in order, starting a new row when one is full. */
typedef struct RowWriter
{
	const TierBlock *block;
	PackWriter		 pack;
	PackWriter		 scratch;
} RowWriter;

static void
write_row(const TierBlock *block, CellId last_cell, int64 retry_after, PackWriter *pack)
{
	int64 numbers[] = {block->stream->id,	 block->layer, block_width(block),
					   block->windows.first, last_cell,	   retry_after};

	table_append_bytes(BLOCKS_TABLE, numbers, pack->bytes, pack->length);
	pack->length = 0;
}

static void
write_entry(RowWriter *rows, const PackEntry *entry)
{
	PackWriter *pack = &rows->pack;

	/* The labels of a cell stay together, however many there are. */
	if (pack->length > 0 && entry->cell != pack->cell &&
		pack->length + entry->label.length + entry->sketch_length > ROW_BYTES)
		write_row(rows->block, pack->cell, 0, pack);
	pack_append(pack, entry);
}

static void
write_sketch(RowWriter *rows, const MapEntry *entry)
{
	PackReader encoded;

	rows->scratch.length = 0;
	map_entry_pack(entry, &rows->scratch);
	encoded = pack_open(rows->scratch.bytes, rows->scratch.length);
	write_entry(rows, pack_next(&encoded));
}

static void
write_merged(RowWriter *rows, const PackEntry *stored, const MapEntry *entry)
{
	MapEntry merged = {.key = entry->key,
					   .sketch = sketch_decode(stored->sketch, stored->sketch_length),
					   .checksum = entry->checksum};
	Checksum stored_checksum =
		stored->layer == CELL_LAYER ? pack_entry_checksum(stored, merged.sketch) : (Checksum){0};

	sketch_merge(merged.sketch, entry->sketch);
	checksum_add(&merged.checksum, stored_checksum);
	write_sketch(rows, &merged);
	sketch_free(merged.sketch);
}

static void
free_rows(RowWriter *rows)
{
	host_free(rows->pack.bytes);
	host_free(rows->scratch.bytes);
}

static int
compare_to_stored(const MapEntry *entry, const PackEntry *stored)
{
	if (entry->key.cell != stored->cell)
		return entry->key.cell < stored->cell ? -1 : 1;
	return label_compare(entry->key.label, stored->label);
}

/* Write a stored row again, with the entries that belong in it. Returns how many those were. */
static size_t
merge_row(RowWriter *rows, PackReader pack, CellId last_cell, MapEntry *const *entries,
		  size_t count)
{
	const PackEntry *stored = pack_next(&pack);
	size_t			 taken = 0;

	for (; taken < count && entries[taken]->key.cell <= last_cell; taken++)
	{
		const MapEntry *entry = entries[taken];

		for (; stored != NULL && compare_to_stored(entry, stored) > 0; stored = pack_next(&pack))
			write_entry(rows, stored);
		if (stored != NULL && compare_to_stored(entry, stored) == 0)
		{
			write_merged(rows, stored, entry);
			stored = pack_next(&pack);
		}
		else
			write_sketch(rows, entry);
	}
	for (; stored != NULL; stored = pack_next(&pack))
		write_entry(rows, stored);
	write_row(rows->block, last_cell, 0, &rows->pack);
	return taken;
}

void
block_merge(const TierBlock *block, MapEntry *const *entries, size_t count)
{
	RowWriter	rows = {.block = block};
	size_t		done = 0;
	TableCursor cursor;

	if (count == 0)
		return;
	cursor = open_block(block, entries[0]->key.cell);
	while (done < count && cursor_next(&cursor))
	{
		CellId	   last_cell = cursor.numbers[BLOCK_LAST_CELL];
		PackReader pack;

		if (entries[done]->key.cell > last_cell)
			continue;
		pack = open_row(&cursor);
		cursor_delete(&cursor);
		done += merge_row(&rows, pack, last_cell, entries + done, count - done);
	}
	cursor_close(&cursor);
	if (done < count)
		merge_row(&rows, pack_open(NULL, 0), BEYOND_ALL_CELLS, entries + done, count - done);
	free_rows(&rows);
}

void
block_erase_dirty(const TierBlock *block, const DirtySet *dirty)
{
	RowWriter	rows = {.block = block};
	TableCursor cursor = open_block(block, PG_INT64_MIN);

	while (cursor_next(&cursor))
	{
		PackReader		 pack = open_row(&cursor);
		const PackEntry *entry;
		bool			 changed = false;

		rows.pack.length = 0;
		while ((entry = pack_next(&pack)) != NULL)
			if (dirty_has(dirty, block->windows.first, entry->cell))
				changed = true;
			else
				pack_append(&rows.pack, entry);
		if (changed)
		{
			cursor_delete(&cursor);
			write_row(block, cursor.numbers[BLOCK_LAST_CELL], 0, &rows.pack);
		}
	}
	cursor_close(&cursor);
	free_rows(&rows);
}

void
block_decline(const TierBlock *block, int64 retry_after)
{
	write_row(block, BEYOND_ALL_CELLS, retry_after, &(PackWriter){0});
}

void
blocks_delete(const Stream *stream, Layer layer, int64 width, WindowRange windows)
{
	TableCursor cursor;

	if (range_is_empty(windows))
		return;
	cursor = open_tier(stream, layer, width, windows.first - width + 1);
	while (cursor_next(&cursor) && cursor.numbers[BLOCK_FIRST_WINDOW] < windows.end)
		cursor_delete(&cursor);
	cursor_close(&cursor);
}

void
monitor_layers_delete(const Monitor *monitor)
{
	table_delete_from(BLOCKS_TABLE,
					  (int64[]){monitor->stream_id, ROLLUP_LAYER(monitor), PG_INT64_MIN}, 3);
	table_delete_from(BLOCKS_TABLE,
					  (int64[]){monitor->stream_id, BORDER_LAYER(monitor), PG_INT64_MIN}, 3);
}
