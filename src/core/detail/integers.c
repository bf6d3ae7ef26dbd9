/* Writing and opening columns of integers. unpack.c reads their ranges. */
#include "core/detail/integers.h"
#include "core/detail/unpack.h"

/* The head byte is the width, with this flag. */
#define HAS_STEP 0x80

#define MAX_PACKED_WIDTH 57

/*
 * Divides multiples of a number without a division: shift out its twos, and multiply by the inverse
 * of the rest modulo 2^64. Rotating instead of shifting takes any other number above "most".
 */
typedef struct Divisor
{
	unsigned twos;
	uint64_t inverse;
	uint64_t most;
} Divisor;

static Divisor
divisor_of(uint64_t number)
{
	unsigned twos = __builtin_ctzll(number);
	uint64_t odd = number >> twos;
	uint64_t inverse = odd;

	/* Newton's method: three bits are right at first, and each turn doubles them. */
	for (int i = 0; i < 5; i++)
		inverse *= 2 - odd * inverse;
	return (Divisor){twos, inverse, UINT64_MAX / number};
}

static inline uint64_t
exact_quotient(uint64_t number, Divisor divisor)
{
	uint64_t product = number * divisor.inverse;

	return product >> divisor.twos | product << (-divisor.twos & 63);
}

/* Stein's algorithm, for numbers above zero. */
static uint64_t
greatest_common_divisor(uint64_t a, uint64_t b)
{
	int twos = __builtin_ctzll(a | b);

	a >>= __builtin_ctzll(a);
	b >>= __builtin_ctzll(b);
	while (a != b && a != 1)
	{
		uint64_t difference = a > b ? a - b : b - a;

		a = a < b ? a : b;
		b = difference >> __builtin_ctzll(difference);
	}
	return a << twos;
}

/* The greatest number that divides every distance from the base. The span is one of them. */
static uint64_t
common_step(const int64_t *numbers, size_t count, uint64_t base, uint64_t span)
{
	uint64_t step = span;

	for (size_t i = 0; i < count && step > 1;)
	{
		Divisor divisor = divisor_of(step);

		while (i < count && exact_quotient(numbers[i] - base, divisor) <= divisor.most)
			i++;
		if (i < count)
			step = greatest_common_divisor(step, numbers[i] - base);
	}
	return step;
}

static unsigned
width_of(uint64_t largest)
{
	unsigned width = largest == 0 ? 0 : 64 - __builtin_clzll(largest);

	return width > MAX_PACKED_WIDTH ? 64 : width;
}

static size_t
packed_bytes(size_t count, unsigned width)
{
	return (count * width + 7) / 8;
}

/* Each turn stores a whole word, so it needs eight bytes to spare, but it never branches. */
static inline __attribute__((always_inline)) void
pack_offsets(uint8_t *out, const int64_t *numbers, size_t count, uint64_t base, Divisor step,
			 unsigned width)
{
	uint64_t word = 0;
	unsigned filled = 0;

	if (width == 64)
	{
		for (size_t i = 0; i < count; i++)
			out = put_uint64(out, exact_quotient(numbers[i] - base, step));
		return;
	}
	for (size_t i = 0; i < count; i++)
	{
		word |= exact_quotient(numbers[i] - base, step) << filled;
		put_uint64(out, word);
		filled += width;
		out += filled / 8;
		/* In two halves, since all 64 bits may go. */
		word = word >> filled / 8 * 4 >> filled / 8 * 4;
		filled %= 8;
	}
}

static void
write_several(ByteWriter *writer, const int64_t *numbers, size_t count)
{
	uint8_t *out =
		writer_reserve(writer, 1 + 2 * VARINT_MAX_BYTES + (count + 1) * sizeof(uint64_t));
	int64_t	 least;
	int64_t	 most;
	uint64_t span;
	uint64_t step;
	unsigned width;

	find_extremes(numbers, count, &least, &most);
	span = (uint64_t) most - (uint64_t) least;
	step = span == 0 ? 1 : common_step(numbers, count, least, span);
	width = width_of(span / step);

	*out++ = (uint8_t) (width | (step > 1 ? HAS_STEP : 0));
	out = put_signed_varint(out, least);
	if (step > 1)
	{
		out = put_varint(out, step);
		pack_offsets(out, numbers, count, least, divisor_of(step), width);
	}
	else if (width > 0)
		pack_offsets(out, numbers, count, least, (Divisor){0, 1, UINT64_MAX}, width);
	writer_advance(writer, out + packed_bytes(count, width));
}

void
integers_write(ByteWriter *writer, const int64_t *numbers, size_t count)
{
	if (count == 1)
		writer_advance(writer,
					   put_signed_varint(writer_reserve(writer, VARINT_MAX_BYTES), numbers[0]));
	else if (count > 1)
		write_several(writer, numbers, count);
}

static void
take_offsets(Integers *column, ByteReader *reader, size_t count)
{
	column->readable = bytes_left(reader);
	column->bits = take_bytes(reader, packed_bytes(count, column->width));
}

void
integers_open(Integers *column, ByteReader *reader, size_t count)
{
	uint8_t head = count > 1 ? take_byte(reader) : 0;

	column->width = head & ~HAS_STEP;
	if (column->width > MAX_PACKED_WIDTH && column->width != 64)
		detail_corrupt("a column has an unknown width");
	column->base = count > 0 ? take_signed_varint(reader) : 0;
	column->step = head & HAS_STEP ? take_varint(reader) : 1;
	take_offsets(column, reader, count);
}

void
integers_open_plain(Integers *column, ByteReader *reader, size_t count)
{
	*column = (Integers){.step = 1, .width = 64};
	take_offsets(column, reader, count);
}

void
indexes_read(const Integers *column, size_t first, size_t count, size_t limit, uint32_t *indexes)
{
	int64_t numbers[COLUMN_MAX_VALUES];

	unpack_integers(column, first, count, numbers);
	for (size_t i = 0; i < count; i++)
		indexes[i] = checked_index(numbers[i], limit);
}
