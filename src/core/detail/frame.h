/* What a chunk begins and ends with, and the buffer in which it is written. */
#ifndef SQM_CORE_DETAIL_FRAME_H
#define SQM_CORE_DETAIL_FRAME_H

#include "core/bytes.h"
#include "core/detail/readings.h"

#define FRAME_CHECKSUM_BYTES 4

/* Start from zeroes. */
typedef struct ByteWriter
{
	uint8_t *bytes;
	size_t	 length;
	size_t	 capacity;
} ByteWriter;

/* Where to write up to "more" bytes. Then tell writer_advance() where they ended. */
extern uint8_t *writer_reserve(ByteWriter *writer, size_t more);

static inline void
writer_advance(ByteWriter *writer, const uint8_t *end)
{
	writer->length = (size_t) (end - writer->bytes);
}

static inline void
write_byte(ByteWriter *writer, unsigned byte)
{
	*writer_reserve(writer, 1) = (uint8_t) byte;
	writer->length++;
}

static inline void
write_varint(ByteWriter *writer, uint64_t number)
{
	writer_advance(writer, put_varint(writer_reserve(writer, VARINT_MAX_BYTES), number));
}

/*
 * Two encodings of the same thing lie at the end, from "first" and from "second". Keep the shorter,
 * or the first in a tie. An empty first is no encoding.
 */
extern void writer_keep_shorter(ByteWriter *writer, size_t first, size_t second);

static inline uint64_t
load_uint64(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return little_endian(word);
}

static inline uint32_t
load_uint32(const uint8_t *bytes)
{
	return bytes[0] | (uint32_t) bytes[1] << 8 | (uint32_t) bytes[2] << 16 |
		   (uint32_t) bytes[3] << 24;
}

static inline uint8_t *
put_uint32(uint8_t *out, uint32_t number)
{
	uint64_t word = little_endian(number);

	memcpy(out, &word, sizeof(number));
	return out + sizeof(number);
}

extern _Noreturn void detail_corrupt(const char *reason);

/* A varint that must lie between two bounds, both included. */
static inline size_t
take_count(ByteReader *reader, size_t least, size_t most)
{
	uint64_t count = take_varint(reader);

	if (count < least || count > most)
		detail_corrupt("a count is out of range");
	return count;
}

typedef struct Frame
{
	int32_t	   srid;
	int		   measure_count;
	int		   dimension_count;
	size_t	   count;
	ByteReader body; /* ends before the checksum */
} Frame;

/* The writer must be empty. */
extern void frame_begin(ByteWriter *writer, uint8_t format, const Readings *readings, size_t count);
extern void frame_end(ByteWriter *writer);

/* Verifies the checksum. */
extern void frame_open(Frame *frame, uint8_t format, const uint8_t *bytes, size_t length);
extern void frame_expect_end(const Frame *frame);

#endif
