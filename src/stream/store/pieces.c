/* Cutting the long rows of _sqm_blocks into pieces, and joining them. */
#include "postgres.h"

#include "common/hashfn.h"

#include "core/detail/frame.h"
#include "core/random.h"
#include "stream/store/pieces.h"
#include "stream/store/queue.h"

/* The first byte of a list of pieces. No pack starts with it. */
#define PIECES_FORMAT 0x20

#define BLOCK_LAYER 1

/* Up to this length a row is cheap enough to write again. */
#define LONGEST_UNCUT_ROW (3 * ROW_BYTES)

/* Past the least length, one byte in 2^CUT_BITS ends a piece. Short pieces fill pages well. */
#define LEAST_PIECE_BYTES 1024
#define CUT_BITS 10
#define CUT_CONTEXT 64

typedef struct Piece
{
	int64  id;
	size_t offset;
	size_t length;
	bool   is_kept;
} Piece;

static MapKey
piece_hash(const uint8 *bytes, size_t length)
{
	return (MapKey){.window = (int64) hash_bytes_extended(bytes, (int) length, 0)};
}

static TableCursor
open_pieces(const WholeRow *row)
{
	return cursor_open_range(BLOCKS_TABLE,
							 (int64[]){row->key[0], row->key[1], row->key[2], row->key[3], 0},
							 BLOCK_KEY_COLUMNS + 1, 0);
}

static void
find_piece(TableCursor *cursor, const WholeRow *row, int64 id)
{
	cursor_seek_range(cursor, (int64[]){row->key[0], row->key[1], row->key[2], row->key[3], id},
					  BLOCK_KEY_COLUMNS + 1, id);
	if (!cursor_next(cursor))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("a piece of a stream's stored sketches is missing"),
				errhint("sqm_rebuild reads unsealed windows from the source again, and sqm_reload "
						"with force does so for sealed ones."));
}

static void
join_pieces(WholeRow *row, ByteReader list)
{
	TableCursor cursor = open_pieces(row);
	ByteWriter	joined = {0};

	while (bytes_left(&list) > 0)
	{
		Piece  piece = {.id = (int64) load_uint64(take_bytes(&list, sizeof(int64))),
						.offset = joined.length};
		bytea *stored;

		find_piece(&cursor, row, piece.id);
		stored = cursor_payload(&cursor);
		piece.length = VARSIZE(stored) - VARHDRSZ;
		memcpy(writer_reserve(&joined, piece.length), VARDATA(stored), piece.length);
		joined.length += piece.length;
		if (row->pieces != NULL)
		{
			MapKey	  hash = piece_hash(joined.bytes + piece.offset, piece.length);
			MapEntry *alike = map_entry(row->pieces, &hash);

			alike->payload =
				lappend(alike->payload, memcpy(palloc(sizeof(Piece)), &piece, sizeof(Piece)));
		}
	}
	cursor_close(&cursor);
	row->bytes = row->joined = joined.bytes;
	row->length = joined.length;
}

WholeRow
whole_row_open(TableCursor *cursor, bool is_to_be_rewritten)
{
	bytea	*stored = cursor_payload(cursor);
	WholeRow row = {.bytes = (const uint8 *) VARDATA(stored), .length = VARSIZE(stored) - VARHDRSZ};

	if (row.length == 0 || row.bytes[0] != PIECES_FORMAT)
		return row;
	memcpy(row.key, cursor->numbers, sizeof(row.key));
	row.key[BLOCK_LAYER] += PIECE_LAYERS;
	if (is_to_be_rewritten)
		row.pieces = map_create(SKETCH_DEFAULT_EPSILON);
	join_pieces(&row, (ByteReader){row.bytes + 1, row.bytes + row.length, "list of pieces"});
	return row;
}

void
whole_row_close(WholeRow *row)
{
	TableCursor cursor;
	MapEntry  **alike;

	host_free(row->joined);
	if (row->pieces == NULL)
		return;
	cursor = open_pieces(row);
	alike = map_sorted(row->pieces);
	for (size_t i = 0; i < map_size(row->pieces); i++)
		foreach_ptr (const Piece, piece, (List *) alike[i]->payload)
			if (!piece->is_kept)
			{
				find_piece(&cursor, row, piece->id);
				cursor_delete(&cursor);
			}
	cursor_close(&cursor);
}

/* A rolling hash: each byte has shifted out of it after CUT_CONTEXT more. */
static size_t
piece_length(const uint8 *bytes, size_t length)
{
	size_t most = Min(length, ROW_BYTES);
	uint64 hash = 0;

	for (size_t i = LEAST_PIECE_BYTES - CUT_CONTEXT; i < most; i++)
	{
		hash = (hash << 1) + random_mix(bytes[i] + 1);
		if (i >= LEAST_PIECE_BYTES && hash >> (64 - CUT_BITS) == 0)
			return i + 1;
	}
	return most;
}

static Piece *
find_same(const WholeRow *former, const uint8 *bytes, size_t length)
{
	MapKey	  hash;
	MapEntry *alike;

	if (former == NULL || former->pieces == NULL)
		return NULL;
	hash = piece_hash(bytes, length);
	alike = map_find(former->pieces, &hash);
	foreach_ptr (Piece, piece, alike != NULL ? (List *) alike->payload : NIL)
		if (!piece->is_kept && piece->length == length &&
			memcmp(former->bytes + piece->offset, bytes, length) == 0)
			return piece;
	return NULL;
}

static int64
store_piece(const int64 *block, const uint8 *bytes, size_t length, WholeRow *former)
{
	Piece *same = find_same(former, bytes, length);
	int64  id;

	if (same != NULL)
	{
		same->is_kept = true;
		return same->id;
	}
	id = next_row_id();
	table_append_bytes(
		BLOCKS_TABLE,
		(int64[]){block[0], block[BLOCK_LAYER] + PIECE_LAYERS, block[2], block[3], id, 0}, bytes,
		length);
	return id;
}

void
whole_row_append(const int64 *numbers, const uint8 *bytes, size_t length, WholeRow *former)
{
	ByteWriter list = {0};

	if (length <= LONGEST_UNCUT_ROW)
	{
		table_append_bytes(BLOCKS_TABLE, numbers, bytes, length);
		return;
	}
	write_byte(&list, PIECES_FORMAT);
	for (size_t done = 0, piece; done < length; done += piece)
	{
		int64 id;

		piece = piece_length(bytes + done, length - done);
		id = store_piece(numbers, bytes + done, piece, former);
		writer_advance(&list, put_uint64(writer_reserve(&list, sizeof(id)), (uint64) id));
	}
	table_append_bytes(BLOCKS_TABLE, numbers, list.bytes, list.length);
	host_free(list.bytes);
}
