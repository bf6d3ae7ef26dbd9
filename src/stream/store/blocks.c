/* The rows of _sqm_blocks. */
#include "postgres.h"

#include "stream/store/blocks.h"
#include "stream/store/pieces.h"

enum
{
	BLOCK_LAYER = 1,
	BLOCK_WIDTH,
	BLOCK_FIRST_WINDOW,
	BLOCK_LAST_CELL,
	BLOCK_RETRY_AFTER,
};

/* A row holds the cells up to its last_cell. That of a block's last row is BEYOND_ALL_CELLS. */

static int64
block_width(const TierBlock *block)
{
	return block->windows.end - block->windows.first;
}

static TableCursor
open_block(const TierBlock *block, CellId from)
{
	int64 key[] = {block->stream->store, block->layer, block_width(block), block->windows.first,
				   from};

	return cursor_open(BLOCKS_TABLE, key, lengthof(key));
}

static TableCursor
open_tier(const Stream *stream, int64 layer, int64 width, WindowRange starts)
{
	return cursor_open_range(BLOCKS_TABLE, (int64[]){stream->store, layer, width, starts.first},
							 BLOCK_FIRST_WINDOW + 1, starts.end - 1);
}

static TierBlock
block_of_row(const Stream *stream, const TableCursor *cursor)
{
	const int64 *row = cursor->numbers;

	return (TierBlock){stream, (Layer) row[BLOCK_LAYER],
					   block_around(row[BLOCK_FIRST_WINDOW], row[BLOCK_WIDTH]),
					   row[BLOCK_RETRY_AFTER]};
}

static bool
find_block(const Stream *stream, Layer layer, int64 width, WindowRange starts, bool may_be_declined,
		   TierBlock *block)
{
	TableCursor cursor;
	bool		found = false;

	if (range_is_empty(starts))
		return false;
	cursor = open_tier(stream, layer, width, starts);
	while (!found && cursor_next(&cursor))
		found = may_be_declined || cursor.numbers[BLOCK_RETRY_AFTER] == 0;
	if (found)
		*block = block_of_row(stream, &cursor);
	cursor_close(&cursor);
	return found;
}

bool
block_find(const Stream *stream, Layer layer, int64 width, WindowRange starts, TierBlock *block)
{
	return find_block(stream, layer, width, starts, true, block);
}

int64
first_leaf_block(const Stream *stream, Layer layer, WindowRange windows)
{
	WindowRange coarsened = range_intersection(windows, windows_before(stream->coarsened_before));
	TierBlock	leaf;

	if (block_find(stream, layer, stream->coarse_width, coarsened, &leaf) ||
		block_find(stream, layer, 1, windows, &leaf))
		return leaf.windows.first;
	return windows.end;
}

List *
blocks_before(const Stream *stream, Layer first_layer, Layer last_layer, int64 window)
{
	TableCursor cursor = cursor_open(BLOCKS_TABLE, (int64[]){stream->store, first_layer}, 2);
	List	   *blocks = NIL;

	while (cursor_next(&cursor) && cursor.numbers[BLOCK_LAYER] <= last_layer)
		if (cursor.numbers[BLOCK_LAST_CELL] == BEYOND_ALL_CELLS &&
			cursor.numbers[BLOCK_RETRY_AFTER] == 0 && cursor.numbers[BLOCK_FIRST_WINDOW] < window)
		{
			blocks = lappend(blocks, palloc(sizeof(TierBlock)));
			*(TierBlock *) llast(blocks) = block_of_row(stream, &cursor);
		}
	cursor_close(&cursor);
	return blocks;
}

static void
read_row(BlockRead *read, TableCursor *cursor, WindowRange windows, bool has_dirty_keys)
{
	WholeRow   row = whole_row_open(cursor, false);
	PackReader pack = pack_open(row.bytes, row.length);

	read->cost += ROW_COST;
	for (const PackEntry *entry; (entry = pack_next(&pack)) != NULL;)
		if (filter_relate(&read->filter, entry->cell) != CELL_OUTSIDE &&
			!(has_dirty_keys && dirty_has(read->dirty, windows.first, entry->cell)))
		{
			read->cost += ENTRY_COST + entry->label.length + entry->sketch_length;
			read->visit(read->context, windows, entry);
		}
	whole_row_close(&row);
}

/* The cursor is at the block's first row. Returns whether it is left at the last. */
static bool
read_rows(BlockRead *read, TableCursor *cursor, CellId wanted)
{
	int64		key[BLOCK_LAST_CELL + 1];
	WindowRange windows =
		block_around(cursor->numbers[BLOCK_FIRST_WINDOW], cursor->numbers[BLOCK_WIDTH]);
	bool is_dirty = read->dirty != NULL && dirty_touches(read->dirty, windows);
	bool has_sought = false;

	memcpy(key, cursor->numbers, sizeof(key));
	if (is_dirty && layer_kind((Layer) key[BLOCK_LAYER]) == LAYER_ROLLUP)
		wanted = BEYOND_ALL_CELLS;
	while (wanted != BEYOND_ALL_CELLS)
	{
		CellId last = cursor->numbers[BLOCK_LAST_CELL];

		if (wanted > last)
		{
			key[BLOCK_LAST_CELL] = wanted;
			cursor_seek(cursor, key, lengthof(key));
			has_sought = true;
		}
		else
		{
			read_row(read, cursor, windows, is_dirty);
			wanted = last == BEYOND_ALL_CELLS ? last : filter_next(&read->filter, last + 1);
		}
		if (wanted != BEYOND_ALL_CELLS && !cursor_next(cursor))
			return false;
	}
	return !has_sought && cursor->numbers[BLOCK_LAST_CELL] == BEYOND_ALL_CELLS;
}

/* The blocks of one width that start within "starts", with one cursor. */
static void
read_blocks(BlockRead *read, const Stream *stream, Layer layer, int64 width, WindowRange starts)
{
	CellId		first = PG_INT64_MIN;
	TableCursor cursor;

	if (range_is_empty(starts))
		return;
	cursor = open_tier(stream, layer, width, starts);
	while (!range_is_empty(starts) && cursor_next(&cursor))
	{
		starts.first = cursor.numbers[BLOCK_FIRST_WINDOW] + width;
		if (first == PG_INT64_MIN)
			first = filter_next(&read->filter, first);
		if (!read_rows(read, &cursor, first) && !range_is_empty(starts))
			cursor_seek_range(&cursor, (int64[]){stream->store, layer, width, starts.first},
							  BLOCK_FIRST_WINDOW + 1, starts.end - 1);
	}
	cursor_close(&cursor);
}

void
block_read(BlockRead *read, const TierBlock *block)
{
	read_blocks(read, block->stream, block->layer, block_width(block), block->windows);
}

void
leaves_read(BlockRead *read, const Stream *stream, Layer layer, WindowRange leaves)
{
	read_blocks(read, stream, layer, stream->coarse_width,
				range_intersection(leaves, windows_before(stream->coarsened_before)));
	read_blocks(read, stream, layer, 1,
				range_intersection(leaves, windows_from(stream->coarsened_before)));
}

WindowRange
tier_windows(const Stream *stream, Layer layer, int64 width)
{
	if (width > stream->coarse_width ||
		(width == stream->coarse_width && layer_kind(layer) == LAYER_SQUARES))
		return ALL_WINDOWS;
	return windows_from(stream->coarsened_before);
}

/* Take the tier's blocks that fit, and fill the gaps between them from the tiers below. */
static void
walk_tier(const TierWalk *walk, int tier, WindowRange windows)
{
	int64		width = walk->stream->tiers.widths[tier];
	WindowRange starts = range_intersection(
		(WindowRange){block_around(windows.first - 1, width).end, windows.end - width + 1},
		tier_windows(walk->stream, walk->layer, width));
	TierBlock block;

	if (range_is_empty(windows))
		return;
	if (tier == 0)
	{
		walk->take_gap(walk->context, windows);
		return;
	}
	if (walk->narrower_than != 0 && width >= walk->narrower_than)
		starts = NO_WINDOWS;
	for (; find_block(walk->stream, walk->layer, width, starts, false, &block);
		 starts.first = block.windows.end)
	{
		if (walk->dirty != NULL && dirty_touches(walk->dirty, block.windows))
			continue;
		walk_tier(walk, tier - 1, (WindowRange){windows.first, block.windows.first});
		walk->take_block(walk->context, &block);
		windows.first = block.windows.end;
	}
	walk_tier(walk, tier - 1, windows);
}

void
tiers_walk(const TierWalk *walk, WindowRange leaves)
{
	walk_tier(walk, walk->stream->tiers.count - 1, leaves);
}

typedef struct LayerRead
{
	BlockRead	 *read;
	const Stream *stream;
	Layer		  layer;
} LayerRead;

static void
read_wide_block(void *context, const TierBlock *block)
{
	block_read(((LayerRead *) context)->read, block);
}

static void
read_gap(void *context, WindowRange leaves)
{
	const LayerRead *layer = context;

	leaves_read(layer->read, layer->stream, layer->layer, leaves);
}

void
layer_read(BlockRead *read, const Stream *stream, Layer layer, WindowRange leaves,
		   int64 narrower_than)
{
	tiers_walk(&(TierWalk){stream, layer, read->dirty, narrower_than, read_wide_block, read_gap,
						   &(LayerRead){read, stream, layer}},
			   leaves);
}

/* Writes entries in order, starting a new row when one is full. */
typedef struct RowWriter
{
	const TierBlock *block;
	PackWriter		 pack;
	PackWriter		 scratch;
	CellFilter		 erased;
	WholeRow		*former; /* the row that is being written again, if any */
} RowWriter;

static void
write_row(RowWriter *rows, CellId last_cell, int64 retry_after)
{
	const TierBlock *block = rows->block;
	int64			 numbers[] = {block->stream->store, block->layer, block_width(block),
								  block->windows.first, last_cell,	  retry_after};

	whole_row_append(numbers, rows->pack.bytes, rows->pack.length, rows->former);
	rows->pack.length = 0;
}

static void
write_entry(RowWriter *rows, const PackEntry *entry)
{
	PackWriter *pack = &rows->pack;

	/* The labels of a cell stay together, however many there are. */
	if (pack->length > 0 && entry->cell != pack->cell &&
		pack->length + entry->label.length + entry->sketch_length > ROW_BYTES)
		write_row(rows, pack->cell, 0);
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
	int order;

	if (entry->key.cell != stored->cell)
		return entry->key.cell < stored->cell ? -1 : 1;
	order = label_compare(entry->key.label, stored->label);
	if (order != 0)
		return order;
	return entry->key.place != stored->place ? entry->key.place - stored->place
											 : entry->key.counts_nulls - stored->counts_nulls;
}

static const PackEntry *
next_kept(const RowWriter *rows, PackReader *pack)
{
	const PackEntry *stored = pack_next(pack);

	while (stored != NULL && filter_relate(&rows->erased, stored->cell) != CELL_OUTSIDE)
		stored = pack_next(pack);
	return stored;
}

/* Write a stored row again, with the entries that belong in it. Returns how many those were. */
static size_t
merge_row(RowWriter *rows, PackReader pack, CellId last_cell, MapEntry *const *entries,
		  size_t count)
{
	const PackEntry *stored = next_kept(rows, &pack);
	size_t			 taken = 0;

	for (; taken < count && entries[taken]->key.cell <= last_cell; taken++)
	{
		const MapEntry *entry = entries[taken];

		for (; stored != NULL && compare_to_stored(entry, stored) > 0;
			 stored = next_kept(rows, &pack))
			write_entry(rows, stored);
		if (stored != NULL && compare_to_stored(entry, stored) == 0)
		{
			write_merged(rows, stored, entry);
			stored = next_kept(rows, &pack);
		}
		else
			write_sketch(rows, entry);
	}
	for (; stored != NULL; stored = next_kept(rows, &pack))
		write_entry(rows, stored);
	write_row(rows, last_cell, 0);
	return taken;
}

static CellId
next_changed(const RowWriter *rows, CellId from, MapEntry *const *entries, size_t count)
{
	CellId erased = filter_next(&rows->erased, from);

	return count > 0 ? Min(erased, entries[0]->key.cell) : erased;
}

void
block_update(const TierBlock *block, CellList erased, MapEntry *const *entries, size_t count)
{
	RowWriter	rows = {.block = block, .erased = filter_of_list(&erased)};
	CellId		changed = next_changed(&rows, PG_INT64_MIN, entries, count);
	size_t		done = 0;
	TableCursor cursor;

	if (changed == BEYOND_ALL_CELLS)
		return;
	cursor = open_block(block, changed);
	while (changed != BEYOND_ALL_CELLS && cursor_next(&cursor))
	{
		CellId	 last_cell = cursor.numbers[BLOCK_LAST_CELL];
		WholeRow row;

		if (changed > last_cell)
			continue;
		row = whole_row_open(&cursor, true);
		cursor_delete(&cursor);
		rows.former = &row;
		done += merge_row(&rows, pack_open(row.bytes, row.length), last_cell, entries + done,
						  count - done);
		rows.former = NULL;
		whole_row_close(&row);
		changed = last_cell == BEYOND_ALL_CELLS
					  ? last_cell
					  : next_changed(&rows, last_cell + 1, entries + done, count - done);
	}
	cursor_close(&cursor);
	if (done < count)
		merge_row(&rows, pack_open(NULL, 0), BEYOND_ALL_CELLS, entries + done, count - done);
	free_rows(&rows);
}

void
block_decline(const TierBlock *block, int64 retry_after)
{
	write_row(&(RowWriter){.block = block}, BEYOND_ALL_CELLS, retry_after);
}

/* Returns whether there were any. */
static bool
delete_rows(const Stream *stream, int64 layer, int64 width, WindowRange starts)
{
	TableCursor cursor = open_tier(stream, layer, width, starts);
	bool		found = false;

	for (; cursor_next(&cursor); found = true)
		cursor_delete(&cursor);
	cursor_close(&cursor);
	return found;
}

void
blocks_delete(const Stream *stream, Layer layer, int64 width, WindowRange windows)
{
	WindowRange starts = {windows.first - width + 1, windows.end};

	if (!range_is_empty(windows) && delete_rows(stream, layer, width, starts))
		delete_rows(stream, layer + PIECE_LAYERS, width, starts);
}

void
monitor_layers_delete(const Stream *stream, const Monitor *monitor)
{
	for (int64 offset = 0; offset <= PIECE_LAYERS; offset += PIECE_LAYERS)
		table_delete_from(BLOCKS_TABLE,
						  (int64[]){stream->store, ROLLUP_LAYER(monitor) + offset, PG_INT64_MIN},
						  3);
}

void
border_layers_delete(const Stream *stream)
{
	TableCursor cursor = cursor_open(BLOCKS_TABLE, (int64[]){stream->store, PG_INT64_MIN}, 2);

	while (cursor_next(&cursor) && layer_kind((Layer) cursor.numbers[BLOCK_LAYER]) == LAYER_BORDER)
		cursor_delete(&cursor);
	cursor_close(&cursor);
}
