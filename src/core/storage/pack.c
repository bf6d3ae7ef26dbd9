/* Writing and reading packs. */
#include "core/storage/pack.h"

/* A pack has the lowest version that can hold it, so any node can read those without notes. */
#define PLAIN_VERSION 1
#define NOTED_VERSION 2

/* Notes on the next entry. No entry has such a head, since no sketch is empty. */
#define CHECKSUM_NOTE 0
#define PLACE_NOTE 1
#define NULLS_NOTE 2

/* An entry's head is its sketch's length, above two flags for what follows. */
#define HAS_NEW_LAYER 1
#define HAS_LABEL 2
#define FLAG_BITS 2

int
label_compare(Label a, Label b)
{
	if (a.text == NULL || b.text == NULL)
		return (a.text != NULL) - (b.text != NULL);
	if (a.length != b.length)
		return a.length < b.length ? -1 : 1;
	return memcmp(a.text, b.text, a.length);
}

static size_t
header_limit(Label label)
{
	return 5 + sizeof(uint64_t) + 5 * VARINT_MAX_BYTES + label.length;
}

static void
reserve(PackWriter *pack, size_t room)
{
	if (pack->length + room <= pack->capacity)
		return;
	pack->capacity = 2 * (pack->length + room);
	pack->bytes =
		pack->bytes ? host_realloc(pack->bytes, pack->capacity) : host_alloc(pack->capacity);
}

/* The entry's sketch may lie in the reserved room, past the header. */
static void
put_entry(PackWriter *pack, const PackEntry *entry)
{
	uint8_t *out = pack->bytes + pack->length;
	int		 flags;

	if (pack->length == 0)
	{
		*out++ = PLAIN_VERSION;
		pack->layer = CELL_LAYER;
		pack->cell = 0;
	}
	if (entry->has_checksum || entry->place > 0 || entry->counts_nulls)
		pack->bytes[0] = NOTED_VERSION;
	if (entry->has_checksum)
		out = put_uint64(put_varint(out, CHECKSUM_NOTE), entry->checksum);
	if (entry->place > 0)
		out = put_varint(put_varint(out, PLACE_NOTE), entry->place);
	if (entry->counts_nulls)
		out = put_varint(out, NULLS_NOTE);
	flags = (entry->layer != pack->layer ? HAS_NEW_LAYER : 0) | (entry->label.text ? HAS_LABEL : 0);
	out = put_varint(out, (uint64_t) entry->sketch_length << FLAG_BITS | flags);
	if (flags & HAS_NEW_LAYER)
		out = put_signed_varint(out, entry->layer);
	out = put_signed_varint(out, (int64_t) cell_column(entry->cell) - cell_column(pack->cell));
	out = put_signed_varint(out, (int64_t) cell_row(entry->cell) - cell_row(pack->cell));
	if (entry->label.text != NULL)
	{
		out = put_varint(out, entry->label.length);
		memcpy(out, entry->label.text, entry->label.length);
		out += entry->label.length;
	}
	memmove(out, entry->sketch, entry->sketch_length);
	pack->length = (size_t) (out - pack->bytes) + entry->sketch_length;
	pack->layer = entry->layer;
	pack->cell = entry->cell;
}

void
pack_append(PackWriter *pack, const PackEntry *entry)
{
	reserve(pack, header_limit(entry->label) + entry->sketch_length);
	put_entry(pack, entry);
}

void
pack_append_checksummed(PackWriter *pack, PackEntry entry, Sketch *sketch, Checksum checksum)
{
	uint8_t *scratch;

	host_check_cancel();
	entry.has_checksum = checksum.readings == sketch_count(sketch) && !sketch_is_exact(sketch);
	entry.checksum = checksum.sum;
	reserve(pack, header_limit(entry.label) + sketch_encoded_limit(sketch));
	entry.sketch = scratch = pack->bytes + pack->length + header_limit(entry.label);
	entry.sketch_length = sketch_encode(sketch, scratch);
	put_entry(pack, &entry);
}

void
pack_append_sketch(PackWriter *pack, Layer layer, CellId cell, Label label, Sketch *sketch)
{
	pack_append_checksummed(pack, (PackEntry){.layer = layer, .cell = cell, .label = label}, sketch,
							(Checksum){0});
}

PackReader
pack_open(const uint8_t *bytes, size_t length)
{
	PackReader reader = {.bytes = {bytes, length > 0 ? bytes + length : bytes, "sketch pack"}};

	reader.version = length > 0 ? take_byte(&reader.bytes) : PLAIN_VERSION;
	if (reader.version != PLAIN_VERSION && reader.version != NOTED_VERSION)
		host_fail(FAIL_CORRUPT, "invalid sketch pack: version %d is unknown", reader.version);
	return reader;
}

static int32_t
take_step(ByteReader *bytes, int32_t from)
{
	int64_t step = take_signed_varint(bytes);

	if (step < -(int64_t) INT32_MAX - from || step > (int64_t) INT32_MAX - from)
		host_fail(FAIL_CORRUPT, "invalid sketch pack: a layer or a cell is out of range");
	return (int32_t) (from + step);
}

/* Returns the entry's head, which follows them. */
static uint64_t
take_notes(ByteReader *bytes, uint64_t head, PackEntry *entry)
{
	if (head == CHECKSUM_NOTE)
	{
		entry->has_checksum = true;
		entry->checksum = take_uint64(bytes);
		head = take_varint(bytes);
	}
	if (head == PLACE_NOTE)
	{
		entry->place = take_byte(bytes);
		if (entry->place < 1 || entry->place > MAX_PLACES)
			host_fail(FAIL_CORRUPT, "invalid sketch pack: a place is out of range");
		head = take_varint(bytes);
	}
	entry->counts_nulls = head == NULLS_NOTE;
	return entry->counts_nulls ? take_varint(bytes) : head;
}

const PackEntry *
pack_next(PackReader *reader)
{
	ByteReader *bytes = &reader->bytes;
	PackEntry  *entry = &reader->entry;
	uint64_t	head;
	int32_t		column;

	if (bytes_left(bytes) == 0)
		return NULL;

	/* One cell, and so one pack, may have millions of labels. */
	host_check_cancel();
	head = take_varint(bytes);
	entry->has_checksum = entry->counts_nulls = false;
	entry->place = 0;
	if (reader->version == NOTED_VERSION)
		head = take_notes(bytes, head, entry);
	if (head >> FLAG_BITS == 0)
		host_fail(FAIL_CORRUPT, "invalid sketch pack: an entry has no sketch");
	if (head & HAS_NEW_LAYER)
		entry->layer = take_step(bytes, 0);
	column = take_step(bytes, cell_column(entry->cell));
	entry->cell = cell_at(column, take_step(bytes, cell_row(entry->cell)));
	entry->label = NO_LABEL;
	if (head & HAS_LABEL)
	{
		entry->label.length = take_varint(bytes);
		entry->label.text = (const char *) take_bytes(bytes, entry->label.length);
	}
	entry->sketch_length = head >> FLAG_BITS;
	entry->sketch = take_bytes(bytes, entry->sketch_length);
	return entry;
}

Checksum
pack_entry_checksum(const PackEntry *entry, Sketch *sketch)
{
	return entry->has_checksum ? (Checksum){entry->checksum, sketch_count(sketch)}
							   : sketch_checksum(sketch);
}
