/* Little-endian numbers and variable-length integers, shared by every stored format. */
#ifndef SQM_CORE_BYTES_H
#define SQM_CORE_BYTES_H

#include <string.h>

#include "core/host.h"

#define VARINT_MAX_BYTES 10

/* The writers need room at "out", and return the position after what they wrote. */
static inline uint8_t *
put_varint(uint8_t *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*out++ = (uint8_t) (number | 0x80);
	*out++ = (uint8_t) number;
	return out;
}

/* Zigzag: numbers near zero are short, whatever their sign. */
static inline uint8_t *
put_signed_varint(uint8_t *out, int64_t number)
{
	return put_varint(out, ((uint64_t) number << 1) ^ (number < 0 ? UINT64_MAX : 0));
}

static inline uint64_t
little_endian(uint64_t bits)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	return __builtin_bswap64(bits);
#else
	return bits;
#endif
}

static inline uint8_t *
put_uint64(uint8_t *out, uint64_t bits)
{
	bits = little_endian(bits);
	memcpy(out, &bits, sizeof(bits));
	return out + sizeof(bits);
}

static inline uint8_t *
put_double(uint8_t *out, double number)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return put_uint64(out, bits);
}

/* Reads untrusted bytes, and fails rather than pass their end. */
typedef struct ByteReader
{
	const uint8_t *next;
	const uint8_t *end;
	const char	  *subject; /* what is being read, for messages */
} ByteReader;

static inline size_t
bytes_left(const ByteReader *reader)
{
	return (size_t) (reader->end - reader->next);
}

static inline const uint8_t *
take_bytes(ByteReader *reader, uint64_t length)
{
	const uint8_t *start = reader->next;

	if (length > bytes_left(reader))
		host_fail(FAIL_CORRUPT, "invalid %s: it is truncated", reader->subject);
	reader->next += length;
	return start;
}

static inline uint8_t
take_byte(ByteReader *reader)
{
	return *take_bytes(reader, 1);
}

static inline uint64_t
take_varint(ByteReader *reader)
{
	uint64_t number = 0;

	for (int shift = 0;; shift += 7)
	{
		uint8_t byte = take_byte(reader);

		if (shift == 63 && byte > 1)
			host_fail(FAIL_CORRUPT, "invalid %s: an integer is too long", reader->subject);
		number |= (uint64_t) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return number;
	}
}

static inline int64_t
take_signed_varint(ByteReader *reader)
{
	uint64_t zigzag = take_varint(reader);

	return (int64_t) ((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

static inline uint64_t
take_uint64(ByteReader *reader)
{
	uint64_t bits;

	memcpy(&bits, take_bytes(reader, sizeof(bits)), sizeof(bits));
	return little_endian(bits);
}

static inline double
take_double(ByteReader *reader)
{
	uint64_t bits = take_uint64(reader);
	double	 number;

	memcpy(&number, &bits, sizeof(number));
	return number;
}

#endif
