/*
 * A block's row can be far longer than a page, since the labels of a cell stay together. It is then
 * kept as a list of pieces, each a row of its own. They are cut where the bytes themselves say, so
 * a change to one label's sketch leaves nearly all of them as they are. TOAST would write them all.
 */
#ifndef SQM_STREAM_STORE_PIECES_H
#define SQM_STREAM_STORE_PIECES_H

#include "api/sketch/sketch_map.h"
#include "stream/catalog/catalog.h"

/* The most that stays on one page, out of TOAST. */
#define ROW_BYTES 8000

/* A piece has the key of its block, with this added to the layer, and then an id. */
#define PIECE_LAYERS (INT64_C(1) << 32)
#define BLOCK_KEY_COLUMNS 4

/* One row of a block, put together. */
typedef struct WholeRow
{
	const uint8 *bytes;
	size_t		 length;
	int64		 key[BLOCK_KEY_COLUMNS];
	SketchMap	*pieces; /* by hash, if it is to be rewritten and had any */
	uint8		*joined;
} WholeRow;

/* The row that a cursor is at. It is good until the cursor moves. */
extern WholeRow whole_row_open(TableCursor *cursor, bool is_to_be_rewritten);

/* If it was to be rewritten, this deletes the pieces that no new row has taken over. */
extern void whole_row_close(WholeRow *row);

/* "numbers" are all its bigint columns. It takes over what it can of a former row, or of NULL. */
extern void whole_row_append(const int64 *numbers, const uint8 *bytes, size_t length,
							 WholeRow *former);

#endif
