/* Generated detail, for the unit tests and the fuzz targets. */
#include "detail_samples.h"
#include "core/detail/coding.h"
#include "core/detail/crc32c.h"
#include "harness.h"

static double
draw_oddity(Random *random)
{
	static const uint64_t oddities[] = {
		0x0000000000000000, 0x8000000000000000, /* zeros */
		0x7FF0000000000000, 0xFFF0000000000000, /* infinities */
		0x7FF8000000000000, 0xFFF8000000000000, /* quiet NaNs */
		0x7FF0000000000001, 0x7FF4000020000000, /* signalling NaNs */
		0x7FFFFFFFFFFFFFFF, 0xFFFFFFFFFFFFFFFF, /* full payloads */
		0x0000000000000001, 0x800FFFFFFFFFFFFF, /* subnormals */
		0x7FEFFFFFFFFFFFFF, 0x4338000000000000, /* too large to scale */
		0x4320000000000000, 0xC320000000000000, /* 2^51, the limit of decimals */
	};

	return double_of_bits(oddities[random_below(random, sizeof(oddities) / sizeof(oddities[0]))]);
}

double
draw_real(Random *random, RealKind kind)
{
	if ((kind == CENTS_AND_ODDITIES || kind == FLOAT4_AND_ODDITIES) &&
		random_below(random, 16) == 0)
		return draw_oddity(random);
	switch (kind)
	{
		case ANY_BITS:
			return double_of_bits(random_bits(random));
		case UNIFORM_REALS:
			return random_between(random, 0, 100);
		case CENTS:
		case CENTS_AND_ODDITIES:
			return ((double) random_below(random, 60000) - 30000) / 100;
		case FLOAT4_REALS:
		case FLOAT4_AND_ODDITIES:
			return (float) random_between(random, -10, 10);
		case FEW_REALS:
			return double_of_bits(random_mix(random_below(random, 16)));
		case ONE_REAL:
			return 1.0 / 3;
		case SUBNORMALS:
			return double_of_bits(random_below(random, 4096));
		case TINY_DECIMALS:
			return (double) random_below(random, 4096) / 1e22;
		case LARGE_INTEGERS:
			return (double) random_below(random, UINT64_C(1) << 40);
		default:
			return draw_oddity(random);
	}
}

static void
draw_position(Random *random, int kind, double *x, double *y)
{
	Random	station = random_from_seed(random_below(random, 12));
	Random *source = kind == 0 ? &station : random;
	double	reach = kind == 1 ? 5e11 : kind == 2 ? 200 : 2000;

	*x = random_between(source, -reach, reach);
	*y = random_between(source, -reach, reach);
	if (kind == 3)
	{
		*x = round(*x * 10) / 10;
		*y = random_below(random, 20) == 0 ? -0.0 : (float) *y;
	}
	else if (kind == 4)
	{
		*x = draw_real(random, SUBNORMALS) * (*x < 0 ? -1 : 1);
		*y = SAMPLE_CELL_SIZE * floor(*y / 1000);
	}
}

void
append_row(Readings *readings, int64_t time, double x, double y, const double *values,
		   uint32_t null_mask, const Label *labels)
{
	readings_append(readings, time, x, y, values, null_mask, labels);
}

Readings *
varied_readings(int number, size_t count)
{
	static const char text[] = "tram\0bus and a name that is longer than a word or two";
	Random			  random = random_from_seed(number);
	bool			  widest = number % 17 == 16;
	Readings		 *readings =
		readings_create(number % 5 == 0 ? -1 : 4326, widest ? MAX_MEASURES : (number + 1) % 4,
						widest ? MAX_DIMENSIONS : number % 3);

	for (size_t i = 0; i < count; i++)
	{
		double	 values[MAX_MEASURES] = {0};
		Label	 labels[MAX_DIMENSIONS] = {0};
		uint32_t null_mask = 0;
		int64_t	 time = number % 11 == 10 ? (int64_t) random_bits(&random)
										  : 820000000000000 + (int64_t) random_below(&random, 300) *
																  (number % 2 ? 1000000 : 1);
		double	 x;
		double	 y;

		draw_position(&random, number % 7, &x, &y);
		for (int m = 0; m < readings->measure_count; m++)
		{
			/* Never, now and then, mostly, or always. */
			static const unsigned null_tenths[] = {0, 0, 1, 9, 10};

			values[m] = draw_real(&random, (number / 2 + m) % REAL_KINDS);
			null_mask |= (uint32_t) (random_below(&random, 10) < null_tenths[(number + m) % 5])
						 << m;
		}
		for (int d = 0; d < readings->dimension_count; d++)
		{
			size_t pick = random_below(&random, 1 + (number + 7 * d) % sizeof(text));

			labels[d] = pick == 0 ? NO_LABEL : (Label){text, pick - 1};
		}
		append_row(readings, time, x, y, values, null_mask, labels);
	}
	return readings;
}

void
locate_and_sort(Readings *readings, double cell_size)
{
	bool *keep = HOST_ARRAY(bool, readings->count);

	readings_locate(readings, readings->xs, readings->ys, cell_size, keep);
	readings_filter(readings, keep);
	readings_sort_by_cell(readings);
	host_free(keep);
}

static bool
is_null(const Readings *readings, int measure, size_t row)
{
	return readings->nulls[measure] != NULL && readings->nulls[measure][row];
}

static Label
label_at(const Readings *readings, int dimension, size_t row)
{
	return dictionary_label(&readings->dictionaries[dimension], readings->codes[dimension][row]);
}

void
check_same_row(const Readings *a, size_t a_row, const Readings *b, size_t b_row)
{
	CHECK(a->times[a_row] == b->times[b_row], "time of row %zu", a_row);
	CHECK(bits_of(a->xs[a_row]) == bits_of(b->xs[b_row]) &&
			  bits_of(a->ys[a_row]) == bits_of(b->ys[b_row]),
		  "position of row %zu", a_row);
	for (int m = 0; m < a->measure_count; m++)
		CHECK(bits_of(a->measures[m][a_row]) == bits_of(b->measures[m][b_row]) &&
				  is_null(a, m, a_row) == is_null(b, m, b_row),
			  "measure %d of row %zu", m, a_row);
	for (int d = 0; d < a->dimension_count; d++)
		CHECK(label_compare(label_at(a, d, a_row), label_at(b, d, b_row)) == 0,
			  "dimension %d of row %zu", d, a_row);
	if (a->located && b->located)
		CHECK(a->cells[a_row] == b->cells[b_row] && a->pixels[a_row] == b->pixels[b_row],
			  "cell of row %zu", a_row);
}

void
check_same_readings(const Readings *a, const Readings *b)
{
	CHECK(a->count == b->count && (a->count == 0 || a->srid == b->srid), "%zu rows and %zu",
		  a->count, b->count);
	for (size_t row = 0; row < a->count; row++)
		check_same_row(a, row, b, row);
}

static void
check_directory(const Chunk *chunk, const CellId *cells)
{
	ChunkDirectory directory;
	const size_t  *starts = directory.starts;

	chunk_directory(chunk, &directory);
	CHECK(starts[0] == 0 && starts[chunk->cell_count] == chunk->count, "the directory's ends");
	for (size_t i = 0; i < chunk->cell_count; i++)
		CHECK(starts[i] < starts[i + 1] && cells[starts[i]] == directory.cells[i] &&
				  cells[starts[i + 1] - 1] == directory.cells[i],
			  "entry %zu", i);
}

/* The buffers are no longer than the range, so that the sanitizer sees a store past it. */
static void
check_range(const Chunk *chunk, size_t first, size_t count, const Readings *readings, size_t row)
{
	uint32_t *numbers = HOST_ARRAY(uint32_t, count);
	int64_t	 *times = HOST_ARRAY(int64_t, count);
	double	 *values = HOST_ARRAY(double, count);
	bool	 *nulls = HOST_ARRAY(bool, count);

	chunk_pixels(chunk, first, count, numbers);
	CHECK(memcmp(numbers, readings->pixels + row, count * sizeof(uint32_t)) == 0, "pixels");
	chunk_times(chunk, first, count, times);
	CHECK(memcmp(times, readings->times + row, count * sizeof(int64_t)) == 0, "times");
	for (int m = 0; m < chunk->measure_count; m++)
	{
		size_t null_count = chunk_measure(chunk, m, first, count, values, nulls);
		size_t expected = 0;

		for (size_t i = 0; i < count; i++)
		{
			expected += is_null(readings, m, row + i);
			CHECK(bits_of(values[i]) == bits_of(readings->measures[m][row + i]) &&
					  (null_count > 0 && nulls[i]) == is_null(readings, m, row + i),
				  "measure %d at %zu", m, first + i);
		}
		CHECK(null_count == expected, "%zu nulls for %zu", null_count, expected);
	}
	for (int d = 0; d < chunk->dimension_count; d++)
	{
		chunk_codes(chunk, d, first, count, numbers);
		for (size_t i = 0; i < count; i++)
			CHECK(numbers[i] <= chunk_label_count(chunk, d) &&
					  label_compare(chunk_label(chunk, d, numbers[i]),
									label_at(readings, d, row + i)) == 0,
				  "dimension %d at %zu", d, first + i);
	}
	host_free(numbers);
	host_free(times);
	host_free(values);
	host_free(nulls);
}

void
check_chunk_answers(const Chunk *chunk, const Readings *readings, size_t row)
{
	Random random = random_from_seed(row + chunk->count);

	check_directory(chunk, readings->cells + row);
	check_range(chunk, 0, chunk->count, readings, row);
	for (int i = 0; i < 4; i++)
	{
		size_t first = random_below(&random, chunk->count + 1);
		size_t count = random_below(&random, chunk->count - first + 1);

		check_range(chunk, first, i == 0 ? count % 4 : count, readings, row + first);
	}
	for (size_t i = 0; i < chunk->count; i++)
	{
		double x;
		double y;

		chunk_position(chunk, i, &x, &y);
		CHECK(bits_of(x) == bits_of(readings->xs[row + i]) &&
				  bits_of(y) == bits_of(readings->ys[row + i]),
			  "position %zu", i);
	}
}

uint8_t *
with_checksum(const uint8_t *bytes, size_t *length)
{
	uint8_t *copy = memcpy(host_alloc(*length + FRAME_CHECKSUM_BYTES), bytes, *length);

	put_uint32(copy + *length, crc32c(bytes, *length));
	*length += FRAME_CHECKSUM_BYTES;
	return copy;
}
