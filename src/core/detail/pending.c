/* The pending form of detail. */
#include "core/detail/pending.h"

static void
append_chunk(void *context, CellId first_cell, CellId last_cell, size_t count, const uint8_t *bytes,
			 size_t length)
{
	ByteWriter *pending = context;
	uint8_t	   *start = writer_reserve(pending, VARINT_MAX_BYTES + length);
	uint8_t	   *out = put_varint(start, length);

	memcpy(out, bytes, length);
	pending->length += (size_t) (out - start) + length;
}

ByteWriter
pending_encode(const Readings *readings, double cell_size, bool positions_are_in_grid)
{
	ByteWriter pending = {0};

	write_byte(&pending, PENDING_FORMAT);
	chunks_write_hastily(readings, cell_size, positions_are_in_grid, append_chunk, &pending);

	/* A length of zero ends it, so that the loss of whole chunks shows. */
	write_byte(&pending, 0);
	return pending;
}

ByteWriter
pending_of_chunk(const uint8_t *bytes, size_t length)
{
	ByteWriter pending = {0};

	write_byte(&pending, PENDING_FORMAT);
	append_chunk(&pending, 0, 0, 0, bytes, length);
	write_byte(&pending, 0);
	return pending;
}

ByteReader
pending_open(const uint8_t *bytes, size_t length)
{
	ByteReader pending = {bytes, bytes + length, "detail"};

	if (take_byte(&pending) != PENDING_FORMAT)
		host_fail(FAIL_CORRUPT, "invalid detail: its format is %d, not %d", bytes[0],
				  PENDING_FORMAT);
	return pending;
}

bool
pending_next_chunk(ByteReader *pending, Chunk *chunk)
{
	uint64_t length = take_varint(pending);

	host_check_cancel();
	if (length == 0 && bytes_left(pending) > 0)
		host_fail(FAIL_CORRUPT, "invalid detail: there are bytes after its end");
	if (length > 0)
		chunk_open(chunk, take_bytes(pending, length), length);
	return length > 0;
}
