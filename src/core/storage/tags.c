/* The stored form of tags. docs/formats/stream.md has the layout. */
#include "core/storage/tags.h"

/* Such a stream stores its one label as it is. */
static bool
is_narrow(Arity arity)
{
	return arity.measures == 1 && arity.dimensions <= 1;
}

Label
tags_encode(Arity arity, int measure, const Label *labels, unsigned mask, TagBuffer *buffer)
{
	size_t	 room = 1;
	int		 end = 0;
	uint8_t *out;

	for (int d = 0; d < arity.dimensions; d++)
		if ((mask >> d & 1) && labels[d].text != NULL)
		{
			end = d + 1;
			room += labels[d].length;
		}
	if (end == 0 && measure == 0)
		return NO_LABEL;
	if (is_narrow(arity))
		return labels[0];

	room += (size_t) end * VARINT_MAX_BYTES;
	if (room > buffer->capacity)
	{
		buffer->bytes =
			buffer->bytes ? host_realloc(buffer->bytes, 2 * room) : host_alloc(2 * room);
		buffer->capacity = 2 * room;
	}
	out = put_varint(buffer->bytes, measure);
	for (int d = 0; d < end; d++)
	{
		bool is_kept = (mask >> d & 1) && labels[d].text != NULL;

		out = put_varint(out, is_kept ? labels[d].length + 1 : 0);
		if (is_kept)
			out = (uint8_t *) memcpy(out, labels[d].text, labels[d].length) + labels[d].length;
	}
	return (Label){(const char *) buffer->bytes, (size_t) (out - buffer->bytes)};
}

void
tags_decode(Arity arity, Label stored, Tags *tags)
{
	ByteReader bytes;

	tags->measure = 0;
	for (int d = 0; d < arity.dimensions; d++)
		tags->labels[d] = is_narrow(arity) ? stored : NO_LABEL;
	if (is_narrow(arity) || stored.text == NULL)
		return;

	bytes = (ByteReader){(const uint8_t *) stored.text,
						 (const uint8_t *) stored.text + stored.length, "sketch pack"};
	tags->measure = take_byte(&bytes);
	for (int d = 0; d < arity.dimensions && bytes_left(&bytes) > 0; d++)
	{
		uint64_t length = take_varint(&bytes);

		if (length > 0)
			tags->labels[d] = (Label){(const char *) take_bytes(&bytes, length - 1), length - 1};
	}
	if (tags->measure >= arity.measures || bytes_left(&bytes) > 0)
		host_fail(FAIL_CORRUPT, "invalid sketch pack: an entry has other columns than its stream");
}
