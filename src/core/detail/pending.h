/* The pending form of detail: all the chunks that one writer has for one window, in a row. */
#ifndef SQM_CORE_DETAIL_PENDING_H
#define SQM_CORE_DETAIL_PENDING_H

#include "core/detail/chunk.h"

/* The first byte. No pack of sketches starts with it. */
#define PENDING_FORMAT 0x10

static inline bool
is_pending_detail(const uint8_t *bytes, size_t length)
{
	return length > 0 && bytes[0] == PENDING_FORMAT;
}

/* The arguments are those of chunks_write(). */
extern ByteWriter pending_encode(const Readings *readings, double cell_size,
								 bool positions_are_in_grid);

/* The same for one stored chunk. */
extern ByteWriter pending_of_chunk(const uint8_t *bytes, size_t length);

/* A chunk points into the bytes. False at the end. */
extern ByteReader pending_open(const uint8_t *bytes, size_t length);
extern bool		  pending_next_chunk(ByteReader *pending, Chunk *chunk);

#endif
