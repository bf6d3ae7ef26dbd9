/*
 * A coding turns values into integers, which are then packed. Values that it cannot hold are listed
 * apart as exceptions, so that one NaN does not spoil a column of decimals. That is the scheme of
 * ALP (Afroozeh, Kuffo and Boncz), with one exponent.
 *
 * A sample picks the codings worth trying. Each is then written in full, and the shortest stays.
 */
#include "core/detail/reals.h"
#include "core/detail/coding.h"
#include "core/detail/distinct.h"
#include "core/detail/unpack.h"

/* The head byte. */
#define CODING_MASK 0x1F
#define HAS_EXCEPTIONS 0x20
#define HAS_DICTIONARY 0x40
#define IS_RELATIVE 0x80

/* Its row, and then its bits. */
#define EXCEPTION_ROW_BYTES 2
#define EXCEPTION_BYTES (EXCEPTION_ROW_BYTES + sizeof(double))

#define DICTIONARY_MAX_SIZE 256

#define SAMPLE_SIZE 16
#define BITS_PER_DIGIT 3.32

/* With more digits than this, a decimal saves next to nothing, and most values pass for one. */
#define LONGEST_USEFUL_DECIMAL 1e14

/* Sampling stops when misses lead by this many. */
#define HOPELESS_LEAD 4

/* The decimal coding with the fewest places that holds a value, or REAL_PLAIN. */
static unsigned
shortest_decimal(double value)
{
	for (unsigned coding = REAL_DECIMAL;
		 coding <= LAST_CODING && fabs(value) * coding_scale(coding) < LONGEST_USEFUL_DECIMAL;
		 coding++)
		if (coding_holds(value, coding))
			return coding;
	return REAL_PLAIN;
}

/* Weighs more places for every value against more exceptions. REAL_PLAIN if few are decimals. */
static unsigned
likely_decimal(const double *values, size_t count)
{
	int		 sampled = count < SAMPLE_SIZE ? (int) count : SAMPLE_SIZE;
	uint8_t	 needing[LAST_CODING + 1] = {0};
	int		 held = 0;
	unsigned best = REAL_PLAIN;
	double	 best_saving = -INFINITY;

	for (int i = 0; i < sampled; i++)
	{
		needing[shortest_decimal(values[i * count / sampled])]++;
		if (2 * needing[REAL_PLAIN] - (i + 1) >= HOPELESS_LEAD)
			return REAL_PLAIN;
	}
	for (unsigned coding = REAL_DECIMAL; held + needing[REAL_PLAIN] < sampled; coding++)
	{
		double saving;

		held += needing[coding];
		saving = 8.0 * EXCEPTION_BYTES * held - BITS_PER_DIGIT * coding * sampled;
		if (2 * held > sampled && saving > best_saving)
		{
			best = coding;
			best_saving = saving;
		}
	}
	return best;
}

static bool
likely_float4(const double *values, size_t count)
{
	size_t sampled = count < SAMPLE_SIZE ? count : SAMPLE_SIZE;
	size_t held = 0;

	for (size_t i = 0; i < sampled; i++)
		held += coding_holds(values[i * count / sampled], REAL_FLOAT4);
	return 4 * held > 3 * sampled;
}

/*
 * List the values that the coding does not hold, and give each the number of one that it does, so
 * that they do not widen the column. The sample has shown that there is such a value.
 */
static void
write_exceptions(ByteWriter *writer, const double *values, size_t count, unsigned coding,
				 int64_t *numbers)
{
	uint16_t rows[COLUMN_MAX_VALUES];
	size_t	 exception_count = 0;
	int64_t	 filler = 0;
	uint8_t *out;

	for (size_t i = 0; i < count; i++)
		if (coding_holds(values[i], coding))
			filler = numbers[i];
		else
			rows[exception_count++] = (uint16_t) i;
	write_varint(writer, exception_count);
	out = writer_reserve(writer, exception_count * EXCEPTION_BYTES);
	for (size_t i = 0; i < exception_count; i++)
	{
		*out++ = (uint8_t) rows[i];
		*out++ = (uint8_t) (rows[i] >> 8);
		out = put_double(out, values[rows[i]]);
		numbers[rows[i]] = filler;
	}
	writer_advance(writer, out);
}

/* Replaces what was written from "start" on, if it is shorter. */
static void
try_coding(ByteWriter *writer, size_t start, const double *values, const double *anchors,
		   size_t count, unsigned coding)
{
	int64_t numbers[COLUMN_MAX_VALUES];
	size_t	attempt = writer->length;
	bool	holds_all = numbers_of_values(values, count, coding, numbers);

	for (size_t i = 0; anchors != NULL && i < count; i++)
		numbers[i] = (int64_t) ((uint64_t) numbers[i] - number_of_value(anchors[i], coding));
	write_byte(writer, coding | (holds_all ? 0 : HAS_EXCEPTIONS) | (anchors ? IS_RELATIVE : 0));
	if (!holds_all)
		write_exceptions(writer, values, count, coding, numbers);
	integers_write(writer, numbers, count);
	writer_keep_shorter(writer, start, attempt);
}

/* Replaces what was written from "start" on, unless that is shorter. */
static void
try_plain(ByteWriter *writer, size_t start, const double *values, size_t count)
{
	size_t	 length = 1 + count * sizeof(double);
	uint8_t *out;

	if (writer->length > start && writer->length - start < length)
		return;
	writer->length = start;
	out = writer_reserve(writer, length);
	*out++ = REAL_PLAIN;
	for (size_t i = 0; i < count; i++)
		out = put_double(out, values[i]);
	writer_advance(writer, out);
}

void
reals_write_quickly(ByteWriter *writer, const double *values, size_t count)
{
	reals_write_anchored(writer, values, NULL, count);
}

void
reals_write_anchored(ByteWriter *writer, const double *values, const double *anchors, size_t count)
{
	size_t	 start = writer->length;
	unsigned coding;

	if (count == 0)
		return;
	coding = likely_decimal(values, count);
	if (coding == REAL_PLAIN)
		coding = likely_float4(values, count) ? REAL_FLOAT4 : REAL_ORDERED;
	try_coding(writer, start, values, anchors, count, coding);
	try_plain(writer, start, values, count);
}

static void
write_shortest_coding(ByteWriter *writer, const double *values, const double *anchors, size_t count)
{
	size_t	 start = writer->length;
	unsigned codings[] = {likely_decimal(values, count),
						  likely_float4(values, count) ? REAL_FLOAT4 : REAL_PLAIN, REAL_ORDERED};

	for (size_t i = 0; i < sizeof(codings) / sizeof(codings[0]); i++)
	{
		if (codings[i] == REAL_PLAIN)
			continue;
		try_coding(writer, start, values, NULL, count, codings[i]);
		if (anchors != NULL)
			try_coding(writer, start, values, anchors, count, codings[i]);
	}
	try_plain(writer, start, values, count);
}

static void
try_dictionary(ByteWriter *writer, size_t start, const double *values, size_t count)
{
	Distinct distinct;
	double	 entries[DICTIONARY_MAX_SIZE];
	size_t	 most = count * 3 / 4 < DICTIONARY_MAX_SIZE ? count * 3 / 4 : DICTIONARY_MAX_SIZE;
	size_t	 attempt = writer->length;

	if (!find_distinct(&distinct, values, count, most))
		return;
	for (size_t i = 0; i < distinct.count; i++)
		entries[i] = values[distinct.first_rows[i]];
	write_byte(writer, HAS_DICTIONARY);
	write_byte(writer, distinct.count - 1);
	write_shortest_coding(writer, entries, NULL, distinct.count);
	integers_write(writer, distinct.numbers, count);
	writer_keep_shorter(writer, start, attempt);
}

void
reals_write(ByteWriter *writer, const double *values, const double *anchors, size_t count)
{
	size_t start = writer->length;

	if (count == 0)
		return;
	write_shortest_coding(writer, values, anchors, count);
	try_dictionary(writer, start, values, count);
}

static inline size_t
exception_row(const Reals *column, size_t exception)
{
	const uint8_t *bytes = column->exceptions + exception * EXCEPTION_BYTES;

	return bytes[0] | (size_t) bytes[1] << 8;
}

static inline double
exception_value(const Reals *column, size_t exception)
{
	return double_of_bits(
		load_uint64(column->exceptions + exception * EXCEPTION_BYTES + EXCEPTION_ROW_BYTES));
}

/* The first at or past a row. */
static size_t
seek_exception(const Reals *column, size_t row)
{
	size_t low = 0;

	for (size_t high = column->exception_count; low < high;)
	{
		size_t middle = (low + high) / 2;

		if (exception_row(column, middle) < row)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
open_exceptions(Reals *column, ByteReader *reader, size_t count)
{
	size_t next = 0;

	column->exception_count = take_count(reader, 1, count);
	column->exceptions = take_bytes(reader, column->exception_count * EXCEPTION_BYTES);
	for (size_t i = 0; i < column->exception_count; i++)
	{
		if (exception_row(column, i) < next || exception_row(column, i) >= count)
			detail_corrupt("an exception is out of place");
		next = exception_row(column, i) + 1;
	}
}

void
reals_open(Reals *column, ByteReader *reader, size_t count, bool has_anchors)
{
	uint8_t head = count > 0 ? take_byte(reader) : REAL_PLAIN;
	size_t	stored = count;

	column->dictionary_size = 0;
	if (head == HAS_DICTIONARY)
	{
		stored = column->dictionary_size = (size_t) take_byte(reader) + 1;
		head = take_byte(reader);
		has_anchors = false;
	}
	column->coding = head & CODING_MASK;
	column->is_relative = head & IS_RELATIVE;
	if (column->coding > LAST_CODING || head & HAS_DICTIONARY ||
		(column->is_relative && !has_anchors))
		detail_corrupt("a column has an unknown coding");

	column->exception_count = 0;
	if (head & HAS_EXCEPTIONS)
		open_exceptions(column, reader, stored);
	if (column->coding == REAL_PLAIN)
		integers_open_plain(&column->numbers, reader, stored);
	else
		integers_open(&column->numbers, reader, stored);
	if (column->dictionary_size > 0)
		integers_open(&column->indexes, reader, count);
}

static inline int64_t
plus_anchor(int64_t number, double anchor, unsigned coding)
{
	return (int64_t) ((uint64_t) number + number_of_value(anchor, coding));
}

/* A range of the values as they are stored: with a dictionary, of its entries. */
static void
read_stored(const Reals *column, size_t first, size_t count, const double *anchors, double *values)
{
	unpack_integers(&column->numbers, first, count, values);
	for (size_t i = 0; column->is_relative && i < count; i++)
		values[i] = double_of_bits(plus_anchor(bits_of(values[i]), anchors[i], column->coding));
	values_of_numbers(values, count, column->coding);
	for (size_t i = seek_exception(column, first);
		 i < column->exception_count && exception_row(column, i) < first + count; i++)
		values[exception_row(column, i) - first] = exception_value(column, i);
}

void
reals_read(const Reals *column, size_t first, size_t count, const double *anchors, double *values)
{
	if (column->dictionary_size == 0)
		read_stored(column, first, count, anchors, values);
	else if (8 * count < column->dictionary_size)
		for (size_t i = 0; i < count; i++)
			values[i] = real_at(column, first + i, 0);
	else
	{
		double entries[DICTIONARY_MAX_SIZE];

		read_stored(column, 0, column->dictionary_size, anchors, entries);
		unpack_integers(&column->indexes, first, count, values);
		for (size_t i = 0; i < count; i++)
			values[i] = entries[checked_index(bits_of(values[i]), column->dictionary_size)];
	}
}

double
real_at(const Reals *column, size_t index, double anchor)
{
	size_t	exception;
	int64_t number;

	if (column->dictionary_size > 0)
		index = index_at(&column->indexes, index, column->dictionary_size);
	exception = seek_exception(column, index);
	if (exception < column->exception_count && exception_row(column, exception) == index)
		return exception_value(column, exception);
	number = integer_at(&column->numbers, index);
	if (column->is_relative)
		number = plus_anchor(number, anchor, column->coding);
	return value_of_number(number, column->coding);
}
