/* Reading the stored form. Whatever passes here is a summary that the rest can trust. */
#include "core/sketch/checksum.h"
#include "core/sketch/format.h"

static _Noreturn void
corrupt(const char *reason)
{
	host_fail(FAIL_CORRUPT, "invalid sketch: %s", reason);
}

/* take_varint(), without a branch on each byte: most distances between codes take six or seven. */
static inline uint64_t
take_long_varint(ByteReader *reader)
{
	uint64_t word;
	uint64_t stops;

	if (bytes_left(reader) < sizeof(word))
		return take_varint(reader);
	memcpy(&word, reader->next, sizeof(word));
	word = little_endian(word);
	stops = ~word & UINT64_C(0x8080808080808080);
	if (stops == 0)
		return take_varint(reader);
	reader->next += __builtin_ctzll(stops) / 8 + 1;
	word &= stops ^ (stops - 1);
	word = (word & UINT64_C(0x007F007F007F007F)) | (word & UINT64_C(0x7F007F007F007F00)) >> 1;
	word = (word & UINT64_C(0x00003FFF00003FFF)) | (word & UINT64_C(0x3FFF00003FFF0000)) >> 2;
	return (word & UINT64_C(0x000000000FFFFFFF)) | (word & UINT64_C(0x0FFFFFFF00000000)) >> 4;
}

static int64_t
take_count(ByteReader *reader)
{
	uint64_t count = take_varint(reader);

	if (count > INT64_MAX)
		corrupt("a count is too large");
	return (int64_t) count;
}

static double
take_epsilon(ByteReader *reader)
{
	uint64_t units = take_varint(reader);
	double	 epsilon = units > 0 ? (double) units / EPSILON_UNITS : take_double(reader);

	if (!(epsilon >= SKETCH_MIN_EPSILON && epsilon <= SKETCH_MAX_EPSILON))
		corrupt("its epsilon is out of range");
	return epsilon;
}

/* Returns the flags. */
static int
take_header(ByteReader *reader, Part *part)
{
	int		flags;
	int64_t entries;

	if (take_byte(reader) != VERSION_PLAIN)
		corrupt("one of its summaries is not in version 1");
	flags = take_byte(reader);
	*part = (Part){.count = take_count(reader), .epsilon = SKETCH_DEFAULT_EPSILON};
	entries = (flags & SHAPE_MASK) == SHAPE_DISTINCT ? part->count : take_count(reader);
	if (flags & FLAG_EPSILON)
		part->epsilon = take_epsilon(reader);
	if (flags & FLAG_WITHHELD)
	{
		part->withheld = take_double(reader);
		if (!(part->withheld >= 0 && part->withheld <= part->epsilon * (double) part->count))
			corrupt("its mean epsilon is out of range");
	}
	if (flags & FLAG_LOSS)
	{
		part->loss.extra = take_count(reader);
		part->loss.missing = take_count(reader);
		part->loss.variance = take_double(reader);
		if (!(part->loss.variance >= 0 && isfinite(part->loss.variance)))
			corrupt("its variance is out of range");
	}
	if ((flags & SHAPE_MASK) >= SHAPE_SUMMARY)
		part->sum = (Sum){take_double(reader), (flags & SHAPE_MASK) == SHAPE_SCALED_SUM};

	if ((uint64_t) entries > bytes_left(reader))
		corrupt("it is truncated");
	if (entries > SKETCH_MAX_ENTRIES)
		host_fail(FAIL_LIMIT, "a sketch holds at most %d entries, not %lld", SKETCH_MAX_ENTRIES,
				  (long long) entries);
	part->entry_count = entries;
	return flags;
}

static inline Key
key_from_code(int64_t code, int coding)
{
	int32_t bits;
	float	value;

	if (coding == CODING_FLOAT8)
	{
		if (code > KEY_INFINITY && code != KEY_NAN)
			corrupt("a value is out of range");
		return code;
	}
	if (coding != CODING_FLOAT4)
	{
		if (code < -MAX_DECIMAL_CODE || code > MAX_DECIMAL_CODE)
			corrupt("a value is out of range");
		return key_from_value((double) code / decimal_units[coding]);
	}
	if (code < ~FLOAT4_CODE_INFINITY || (code > FLOAT4_CODE_INFINITY && code != FLOAT4_CODE_NAN))
		corrupt("a value is out of range");
	bits = flip_negative_float4((int32_t) code);
	memcpy(&value, &bits, sizeof(value));
	return key_from_value(value);
}

static inline int64_t
take_next_code(ByteReader *reader, int64_t previous)
{
	int64_t code = (int64_t) ((uint64_t) previous + take_long_varint(reader));

	if (code <= previous)
		corrupt("its values are out of order");
	return code;
}

/* The reader is a copy, so that it can stay in registers. It is returned, past the steps. */
static ByteReader
take_steps(ByteReader reader, int flags, Part *part, Step *steps)
{
	int		 coding = flags & CODING_MASK;
	int		 shape = flags & SHAPE_MASK;
	uint64_t count = part->count;
	uint64_t least = 0;
	uint64_t most = 0;
	int64_t	 code = 0;

	for (size_t i = 0, entries = part->entry_count; i < entries; i++)
	{
		uint64_t lower = 1;
		uint64_t upper;

		if (i > 0)
			code = take_next_code(&reader, code);
		else if (coding == CODING_FLOAT8)
			code = key_from_value(take_double(&reader));
		else
			code = take_signed_varint(&reader);
		if (shape >= SHAPE_EXACT)
			lower = take_varint(&reader);
		upper = shape >= SHAPE_SUMMARY ? lower + (uint64_t) take_signed_varint(&reader) : lower;

		/* Each step is from one up to what is left of the count, and the staircases do not cross.
		 */
		if (lower - 1 >= count - least || upper - 1 >= count - most || least + lower > most + upper)
			corrupt("its counts disagree");
		least += lower;
		most += upper;
		steps[i] = (Step){key_from_code(code, coding), (int64_t) lower, (int64_t) upper};
		if (shape < SHAPE_SUMMARY)
			sum_add(&part->sum, key_value(steps[i].key), (double) (int64_t) lower);
		check_cancel_at(i);
	}
	if (least != count)
		corrupt("its counts disagree");
	return reader;
}

static ByteReader
reader_for(const uint8_t *bytes, size_t length)
{
	return (ByteReader){bytes, bytes + length, "sketch"};
}

static void
require_end(ByteReader reader)
{
	if (bytes_left(&reader) > 0)
		corrupt("there are bytes after its end");
}

/* Reads up to the header of the sure readings. */
static int64_t
take_doubtful_count(ByteReader *reader)
{
	ByteReader ahead = *reader;
	int		   version = take_byte(&ahead);
	int64_t	   count;

	if (version == VERSION_PLAIN)
		return 0;
	if (version != VERSION_WITH_DOUBT)
		host_fail(FAIL_CORRUPT, "invalid sketch: its version is %d, and only %d and %d are known",
				  version, VERSION_PLAIN, VERSION_WITH_DOUBT);
	count = take_count(&ahead);
	if (count == 0)
		corrupt("it is in version 2, but has no doubtful readings");
	*reader = ahead;
	return count;
}

/* A count or an extra of the sure readings, with the doubtful ones. */
static int64_t
with_doubtful(int64_t count, int64_t doubtful)
{
	if (doubtful > INT64_MAX - count)
		corrupt("a count is too large");
	return count + doubtful;
}

static Sketch *
take_summary(ByteReader *reader)
{
	Part	part;
	int		flags = take_header(reader, &part);
	Sketch *sketch = sketch_create(part.epsilon);
	Entry  *entries = HOST_ARRAY(Entry, part.entry_count);

	*reader = take_steps(*reader, flags, &part, entries);
	for (size_t i = 1; i < part.entry_count; i++)
	{
		entries[i].least += entries[i - 1].least;
		entries[i].most += entries[i - 1].most;
	}
	sketch->entries = entries;
	sketch->entry_count = sketch->entry_capacity = part.entry_count;
	sketch->count = part.count;
	sketch->withheld = part.withheld;
	sketch->sum = part.sum;
	sketch->loss = part.loss;
	return sketch;
}

Sketch *
sketch_decode(const uint8_t *bytes, size_t length)
{
	ByteReader reader = reader_for(bytes, length);
	int64_t	   doubtful = take_doubtful_count(&reader);
	Sketch	  *sketch = take_summary(&reader);

	if (doubtful > 0)
	{
		SketchLoss loss;

		sketch->doubtful = take_summary(&reader);
		loss = sketch->doubtful->loss;
		if (sketch->doubtful->count != doubtful)
			corrupt("its counts disagree");
		if (loss.extra != 0 || loss.missing != 0 || loss.variance != 0)
			corrupt("its doubtful readings have a loss of their own");
		sketch->count = with_doubtful(sketch->count, doubtful);
		sketch->loss.extra = with_doubtful(sketch->loss.extra, doubtful);
	}
	require_end(reader);
	return sketch;
}

/* Such a sketch is decoded before it is merged, so that damage to its second half changes nothing.
 */
static bool
stored_has_doubt(ByteReader reader)
{
	return take_doubtful_count(&reader) > 0;
}

static void
merge_decoded(Sketch *into, const uint8_t *bytes, size_t length, void (*merge)(Sketch *, Sketch *))
{
	Sketch *sketch = sketch_decode(bytes, length);

	merge(into, sketch);
	sketch_free(sketch);
}

void
sketch_merge_encoded(Sketch *into, const uint8_t *bytes, size_t length)
{
	ByteReader reader = reader_for(bytes, length);
	Part	   part;
	int		   flags;

	if (stored_has_doubt(reader))
	{
		merge_decoded(into, bytes, length, sketch_merge);
		return;
	}
	flags = take_header(&reader, &part);
	require_end(take_steps(reader, flags, &part, sketch_reserve_steps(into, part.entry_count)));
	sketch_accept_part(into, &part);
}

void
sketch_merge_encoded_doubtful(Sketch *into, const uint8_t *bytes, size_t length)
{
	ByteReader reader = reader_for(bytes, length);
	Part	   part;
	int		   flags;

	if (stored_has_doubt(reader))
	{
		merge_decoded(into, bytes, length, sketch_merge_doubtful);
		return;
	}
	flags = take_header(&reader, &part);
	require_end(
		take_steps(reader, flags, &part, sketch_reserve_doubtful_steps(into, part.entry_count)));
	sketch_accept_doubtful_part(into, &part);
}

Checksum
sketch_merge_checksummed(Sketch *into, const uint8_t *bytes, size_t length)
{
	ByteReader reader = reader_for(bytes, length);
	Part	   part;
	int		   flags;
	Step	  *steps;
	Checksum   checksum = {0};

	if (stored_has_doubt(reader))
	{
		Sketch *sketch = sketch_decode(bytes, length);

		checksum = sketch_checksum(sketch);
		sketch_merge(into, sketch);
		sketch_free(sketch);
		return checksum;
	}
	flags = take_header(&reader, &part);
	steps = sketch_reserve_steps(into, part.entry_count);
	require_end(take_steps(reader, flags, &part, steps));
	if ((flags & SHAPE_MASK) < SHAPE_SUMMARY)
		for (size_t i = 0; i < part.entry_count; i++)
			checksum_add(&checksum, checksum_of_key(steps[i].key, steps[i].least));
	sketch_accept_part(into, &part);
	return checksum;
}

int64_t
sketch_encoded_count(const uint8_t *bytes, size_t length, SketchLoss *loss)
{
	ByteReader reader = reader_for(bytes, length);
	int64_t	   doubtful = take_doubtful_count(&reader);
	Part	   part;

	take_header(&reader, &part);
	part.loss.extra = with_doubtful(part.loss.extra, doubtful);
	if (loss != NULL)
		*loss = part.loss;
	return with_doubtful(part.count, doubtful);
}
