/* The header and checksum of stored detail. */
#include "core/detail/frame.h"
#include "core/detail/crc32c.h"

/* Measures and dimensions are counted in one varint, which is mostly one byte. */
#define SHAPES_PER_DIMENSION 64

#define LEAST_CAPACITY 256

uint8_t *
writer_reserve(ByteWriter *writer, size_t more)
{
	if (writer->bytes == NULL || more > writer->capacity - writer->length)
	{
		size_t capacity = 2 * writer->length + more + LEAST_CAPACITY;

		writer->bytes =
			writer->bytes ? host_realloc(writer->bytes, capacity) : host_alloc(capacity);
		writer->capacity = capacity;
	}
	return writer->bytes + writer->length;
}

void
writer_keep_shorter(ByteWriter *writer, size_t first, size_t second)
{
	size_t second_length = writer->length - second;

	if (first == second)
		return;
	if (second_length < second - first)
	{
		memcpy(writer->bytes + first, writer->bytes + second, second_length);
		writer->length = first + second_length;
	}
	else
		writer->length = second;
}

void
detail_corrupt(const char *reason)
{
	host_fail(FAIL_CORRUPT, "invalid detail: %s", reason);
}

void
frame_begin(ByteWriter *writer, uint8_t format, const Readings *readings, size_t count)
{
	uint8_t *out = writer_reserve(writer, 1 + 3 * VARINT_MAX_BYTES);

	*out++ = format;
	out = put_varint(out, (uint32_t) readings->srid);
	out =
		put_varint(out, readings->measure_count + SHAPES_PER_DIMENSION * readings->dimension_count);
	writer_advance(writer, put_varint(out, count));
}

void
frame_end(ByteWriter *writer)
{
	uint8_t *out = writer_reserve(writer, FRAME_CHECKSUM_BYTES);

	writer_advance(writer, put_uint32(out, crc32c(writer->bytes, writer->length)));
}

void
frame_open(Frame *frame, uint8_t format, const uint8_t *bytes, size_t length)
{
	size_t shape;

	if (length <= FRAME_CHECKSUM_BYTES)
		detail_corrupt("it is truncated");
	length -= FRAME_CHECKSUM_BYTES;
	if (crc32c(bytes, length) != load_uint32(bytes + length))
		detail_corrupt("its checksum is wrong");
	if (bytes[0] != format)
		host_fail(FAIL_CORRUPT, "invalid detail: its format is %d, not %d", bytes[0], format);

	frame->body = (ByteReader){bytes + 1, bytes + length, "detail"};
	frame->srid = (int32_t) take_count(&frame->body, 0, UINT32_MAX);
	shape = take_count(&frame->body, 0, SHAPES_PER_DIMENSION * (MAX_DIMENSIONS + 1) - 1);
	frame->measure_count = (int) (shape % SHAPES_PER_DIMENSION);
	frame->dimension_count = (int) (shape / SHAPES_PER_DIMENSION);
	if (frame->measure_count > MAX_MEASURES)
		detail_corrupt("it has too many measures");
	frame->count = take_count(&frame->body, 0, READINGS_MAX_COUNT);
}

void
frame_expect_end(const Frame *frame)
{
	if (bytes_left(&frame->body) != 0)
		detail_corrupt("bytes follow its last column");
}
