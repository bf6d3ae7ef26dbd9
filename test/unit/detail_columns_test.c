/* The columns and the checksum of stored detail, on every path that this processor has. */
#include <stdio.h>

#include "core/detail/coding.h"
#include "core/detail/crc32c.h"
#include "core/detail/unpack.h"
#include "core/sketch/search.h"
#include "detail_samples.h"
#include "harness.h"

static const size_t lengths[] = {0, 1, 2, 3, 7, 8, 9, 31, 100, COLUMN_MAX_VALUES};

#define LENGTHS (sizeof(lengths) / sizeof(lengths[0]))

/* Over a copy with no room to spare, so that the sanitizer sees a load past the end. */
static ByteReader
reader_of(const ByteWriter *writer)
{
	uint8_t *bytes = host_alloc(writer->length);

	if (writer->length > 0)
		memcpy(bytes, writer->bytes, writer->length);
	return (ByteReader){bytes, bytes + writer->length, "column"};
}

static void
checksum_matches_its_definition(void)
{
	Random	 random = random_from_seed(1);
	uint8_t	 bytes[1300];
	uint32_t crc = UINT32_MAX;

	CHECK(crc32c((const uint8_t *) "123456789", 9) == 0xE3069283, "the standard's check value");
	for (size_t length = 0; length < sizeof(bytes); length++)
	{
		bytes[length] = (uint8_t) random_bits(&random);
		crc ^= bytes[length];
		for (int bit = 0; bit < 8; bit++)
			crc = crc & 1 ? crc >> 1 ^ 0x82F63B78 : crc >> 1;
		CHECK(crc32c(bytes, length + 1) == ~crc, "%zu bytes", length + 1);
	}
}

static Integers
check_integers(const int64_t *numbers, size_t count)
{
	ByteWriter writer = {0};
	ByteReader reader;
	Integers   column;

	integers_write(&writer, numbers, count);
	reader = reader_of(&writer);
	integers_open(&column, &reader, count);
	CHECK(bytes_left(&reader) == 0, "bytes are left");
	for (size_t i = 0; i < count; i++)
		CHECK(integer_at(&column, i) == numbers[i], "number %zu", i);
	for (size_t first = 0; first <= count && first < 9; first++)
	{
		size_t	 length = (count - first) / (1 + first % 2);
		int64_t *read = HOST_ARRAY(int64_t, length);

		unpack_integers(&column, first, length, read);
		CHECK(memcmp(read, numbers + first, length * sizeof(int64_t)) == 0, "width %u from %zu",
			  column.width, first);
		host_free(read);
	}
	return column;
}

static void
integers_of_every_width_come_back(void)
{
	Random	random = random_from_seed(2);
	int64_t numbers[COLUMN_MAX_VALUES];

	for (unsigned width = 0; width <= 64; width++)
		for (size_t l = 0; l < LENGTHS; l++)
		{
			uint64_t step = l % 2 && width < 40 ? 1 + random_below(&random, 1000000) : 1;
			uint64_t base = width == 64 || l % 3 == 0 ? (uint64_t) INT64_MIN : 0 - (uint64_t) 12345;
			Integers column;

			/* Offsets of 0, 1 and the largest settle the step and the width. */
			for (size_t i = 0; i < lengths[l]; i++)
				numbers[i] = (int64_t) (base + step * ((i < 2	 ? i
														: i == 2 ? UINT64_MAX
																 : random_bits(&random)) &
													   low_bits(width)));
			column = check_integers(numbers, lengths[l]);
			CHECK(lengths[l] < 3 || (column.width == (width > 57 ? 64 : width) &&
									 (width == 0 || column.step == step)),
				  "width %u for %u", column.width, width);
		}
	check_integers((int64_t[]){INT64_MAX, INT64_MIN}, 2);
	check_integers((int64_t[]){0, INT64_MIN, 0}, 3);
}

static Reals
check_reals(const ByteWriter *writer, const double *values, const double *anchors, size_t count)
{
	ByteReader reader = reader_of(writer);
	Reals	   column;

	reals_open(&column, &reader, count, true);
	CHECK(bytes_left(&reader) == 0 && writer->length <= 1 + 8 * count, "%zu bytes", writer->length);
	for (size_t i = 0; i < count; i++)
		CHECK(bits_of(real_at(&column, i, anchors[i])) == bits_of(values[i]), "value %zu", i);
	for (size_t first = 0; first <= count; first += 1 + first)
	{
		size_t	length = (count - first) / (1 + first % 5);
		double *read = HOST_ARRAY(double, length);

		reals_read(&column, first, length, anchors + first, read);
		CHECK(memcmp((void *) read, (void *) (values + first), length * sizeof(double)) == 0,
			  "from %zu", first);
		host_free(read);
	}
	return column;
}

static void
reals_come_back_bit_for_bit(void)
{
	Random random = random_from_seed(3);
	double values[COLUMN_MAX_VALUES];
	double anchors[COLUMN_MAX_VALUES];

	for (size_t round = 0; round < 3 * LENGTHS * REAL_KINDS; round++)
	{
		size_t	   count = lengths[round / REAL_KINDS % LENGTHS];
		ByteWriter writers[3] = {0};

		for (size_t i = 0; i < count; i++)
		{
			values[i] = draw_real(&random, round % REAL_KINDS);
			anchors[i] = isnan(values[i]) ? 0 : values[i] * (1 - 0x1p-20);
		}
		reals_write_quickly(&writers[0], values, count);
		reals_write(&writers[1], values, NULL, count);
		reals_write(&writers[2], values, anchors, count);
		for (int i = 0; i < 3; i++)
			check_reals(&writers[i], values, anchors, count);
		CHECK(writers[2].length <= writers[1].length && writers[1].length <= writers[0].length,
			  "more choice took more bytes");
	}
}

static void
each_kind_gets_its_encoding(void)
{
	static const struct
	{
		RealKind kind;
		unsigned coding;
		unsigned width;
		bool	 has_exceptions;
		size_t	 dictionary_size;
	} cases[] = {
		{ANY_BITS, REAL_PLAIN, 64, false, 0},
		{SUBNORMALS, REAL_ORDERED, 12, false, 0},
		{ONE_REAL, REAL_ORDERED, 0, false, 0},
		{CENTS, REAL_DECIMAL + 2, 16, false, 0},
		{CENTS_AND_ODDITIES, REAL_DECIMAL + 2, 16, true, 0},
		{TINY_DECIMALS, REAL_DECIMAL + 22, 12, false, 0},
		{LARGE_INTEGERS, REAL_DECIMAL, 40, false, 0},
		{FLOAT4_REALS, REAL_FLOAT4, 32, false, 0},
		{FLOAT4_AND_ODDITIES, REAL_FLOAT4, 32, true, 0},
		{FEW_REALS, REAL_PLAIN, 64, false, 16},
	};
	Random random = random_from_seed(4);
	double values[1000];

	for (size_t c = 0; c < sizeof(cases) / sizeof(cases[0]); c++)
	{
		ByteWriter writer = {0};
		Reals	   column;

		for (size_t i = 0; i < 1000; i++)
			values[i] = draw_real(&random, cases[c].kind);
		reals_write(&writer, values, NULL, 1000);
		column = check_reals(&writer, values, values, 1000);
		CHECK(column.coding == cases[c].coding && column.numbers.width == cases[c].width &&
				  (column.exception_count > 0) == cases[c].has_exceptions &&
				  column.dictionary_size == cases[c].dictionary_size,
			  "case %zu has coding %u and width %u", c, column.coding, column.numbers.width);
	}
}

int
main(void)
{
	static const char *const names[] = {"auto", "portable", "avx2", "avx512"};

	for (SearchPath path = SEARCH_PORTABLE; path <= SEARCH_AVX512; path++)
	{
		printf("%s %s\n", search_path_available(path) ? "path" : "skipped: no", names[path]);
		if (!search_path_available(path))
			continue;
		search_use_path(path);
		RUN(checksum_matches_its_definition);
		RUN(integers_of_every_width_come_back);
		RUN(reals_come_back_bit_for_bit);
		RUN(each_kind_gets_its_encoding);
	}
	return 0;
}
