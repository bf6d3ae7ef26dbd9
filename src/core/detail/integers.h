/* A stored column of integers: each is base + step * offset, and the offsets are packed bits. */
#ifndef SQM_CORE_DETAIL_INTEGERS_H
#define SQM_CORE_DETAIL_INTEGERS_H

#include "core/detail/frame.h"

/* No column is longer. So scratch space fits the stack, and a loop over one needs no cancel check.
 */
#define COLUMN_MAX_VALUES 2048

/* Arithmetic wraps, so every int64_t can be stored. */
typedef struct Integers
{
	const uint8_t *bits;
	size_t		   readable; /* the bytes from there that may be loaded, even past the column */
	uint64_t	   base;
	uint64_t	   step;
	unsigned	   width; /* at most 57, so that one load holds an offset; or else 64 */
} Integers;

extern void integers_write(ByteWriter *writer, const int64_t *numbers, size_t count);
extern void integers_open(Integers *column, ByteReader *reader, size_t count);

/* Whole words, with no header. */
extern void integers_open_plain(Integers *column, ByteReader *reader, size_t count);

static inline uint64_t
low_bits(unsigned width)
{
	return width == 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
}

static inline int64_t
integer_at(const Integers *column, size_t index)
{
	size_t	 bit = index * column->width;
	size_t	 byte = bit / 8;
	uint64_t word = 0;

	if (byte + sizeof(word) <= column->readable)
		word = load_uint64(column->bits + byte);
	else
		for (size_t i = column->readable; i > byte; i--)
			word = word << 8 | column->bits[i - 1];
	return (int64_t) (column->base + column->step * (word >> bit % 8 & low_bits(column->width)));
}

/* For a column of indexes: these fail on one that is not below the limit. */
static inline uint32_t
checked_index(int64_t number, size_t limit)
{
	if ((uint64_t) number >= limit)
		detail_corrupt("an index is out of range");
	return (uint32_t) number;
}

static inline uint32_t
index_at(const Integers *column, size_t index, size_t limit)
{
	return checked_index(integer_at(column, index), limit);
}

extern void indexes_read(const Integers *column, size_t first, size_t count, size_t limit,
						 uint32_t *indexes);

#endif
