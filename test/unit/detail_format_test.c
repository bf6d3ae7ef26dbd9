/* The pending and chunk forms: round trips, cutting, sizes, damage, and bytes that must last. */
#include <stdio.h>
#include <stdlib.h>

#include "core/detail/pending.h"
#include "core/sketch/search.h"
#include "detail_samples.h"
#include "harness.h"

/* What chunks_write() gave, all of which has been checked against the readings. */
typedef struct Written
{
	const Readings *readings;
	Readings	   *decoded;
	ByteWriter		all;
	size_t			chunk_count;
	size_t			split_cells;
	size_t			most_places;
} Written;

static void
take_chunk(void *context, CellId first_cell, CellId last_cell, size_t count, const uint8_t *bytes,
		   size_t length)
{
	Written		 *written = context;
	size_t		  row = written->decoded->count;
	const CellId *cells = written->readings->cells + row;
	uint8_t		 *copy = memcpy(host_alloc(length), bytes, length);
	Chunk		  chunk;

	CHECK(bytes[0] == 0x11 && (length <= CHUNK_MAX_BYTES || count == 1), "%zu bytes", length);
	CHECK(first_cell == cells[0] && last_cell == cells[count - 1], "the cells of row %zu", row);
	chunk_open(&chunk, copy, length);
	CHECK(chunk.count == count, "%zu readings for %zu", chunk.count, count);
	check_chunk_answers(&chunk, written->readings, row);
	chunk_decode(written->decoded, &chunk);
	host_free(copy);

	memcpy(writer_reserve(&written->all, length), bytes, length);
	written->all.length += length;
	written->chunk_count++;
	written->split_cells += row > 0 && cells[-1] == cells[0];
	if (chunk.place_count > written->most_places)
		written->most_places = chunk.place_count;
}

static Written
write_and_check(const Readings *readings, double cell_size, bool in_grid)
{
	Written written = {.readings = readings,
					   .decoded =
						   readings_create(0, readings->measure_count, readings->dimension_count)};

	chunks_write(readings, cell_size, in_grid, take_chunk, &written);
	check_same_readings(written.decoded, readings);
	CHECK(readings->count == 0 || written.decoded->located, "it is not located");
	return written;
}

static void
decode_pending(Readings *into, const uint8_t *bytes, size_t length)
{
	ByteReader pending = pending_open(bytes, length);

	for (Chunk chunk; pending_next_chunk(&pending, &chunk);)
		chunk_decode(into, &chunk);
}

/* Both forms, one after the other. */
static ByteWriter
round_trip(int number)
{
	size_t count =
		(size_t[]){0, 1, 2, 40, 300, 300, 700, 700, 2048, 2049, 4500, 90, 9}[number % 13];
	Readings  *readings = varied_readings(number, count);
	Readings  *decoded = readings_create(0, readings->measure_count, readings->dimension_count);
	ByteWriter pending;
	Written	   written;

	locate_and_sort(readings, SAMPLE_CELL_SIZE);
	CHECK(readings->count == count, "a row has no cell");

	/* Where a projection locates them, the source's coordinates may be anything. */
	for (size_t i = 0; number % 6 == 5 && readings->measure_count > 0 && i < count; i++)
		readings->xs[i] = readings->measures[0][i];
	written = write_and_check(readings, SAMPLE_CELL_SIZE, number % 4 != 0);
	pending = pending_encode(readings, SAMPLE_CELL_SIZE, number % 4 != 0);
	CHECK(is_pending_detail(pending.bytes, pending.length), "case %d", number);
	decode_pending(decoded, pending.bytes, pending.length);
	check_same_readings(decoded, readings);
	return written.all;
}

static void
every_path_round_trips_the_same_bytes(void)
{
	for (int number = 0; number < 120; number++)
	{
		ByteWriter portable;

		search_use_path(SEARCH_PORTABLE);
		portable = round_trip(number);
		for (SearchPath path = SEARCH_AVX2; path <= SEARCH_AVX512 && search_path_available(path);
			 path++)
		{
			ByteWriter other;

			search_use_path(path);
			other = round_trip(number);
			CHECK(other.length == portable.length &&
					  (other.length == 0 || memcmp(other.bytes, portable.bytes, other.length) == 0),
				  "case %d", number);
		}
		free_all_allocations();
	}
}

static Readings *
uniform_readings(size_t count, double extent)
{
	Random	  random = random_from_seed(1);
	Readings *readings = readings_create(32614, 1, 0);

	for (size_t i = 0; i < count; i++)
	{
		double value = random_between(&random, 0, 100);
		double x = random_between(&random, 0, extent);

		append_row(readings, 820000000000000 + (int64_t) i * 36000, x,
				   random_between(&random, 0, extent), &value, 0, NULL);
	}
	locate_and_sort(readings, 1000);
	return readings;
}

static void
chunks_are_cut_at_cells(void)
{
	Written dense = write_and_check(uniform_readings(100000, 32000), 1000, true);
	Written sparse = write_and_check(uniform_readings(5000, 80000), 1000, true);
	Written one_cell = write_and_check(uniform_readings(5000, 1000), 1000, true);

	CHECK(dense.all.length <= 22 * 100000, "%zu bytes", dense.all.length);
	CHECK(dense.split_cells == 0 && dense.chunk_count > 1000, "%zu chunks", dense.chunk_count);
	CHECK(sparse.split_cells == 0 && sparse.all.length / sparse.chunk_count > 1300 &&
			  sparse.all.length / sparse.chunk_count < 1700,
		  "%zu chunks", sparse.chunk_count);
	CHECK(one_cell.all.length / one_cell.chunk_count > 6000, "%zu chunks", one_cell.chunk_count);
}

static void
long_labels_keep_within_the_limit(void)
{
	Readings *readings = readings_create(0, 0, 1);
	char	 *text = host_alloc_zero(LABEL_MAX_BYTES);

	for (size_t i = 0; i < 6000; i++)
	{
		Label label = {text, i == 4000 ? LABEL_MAX_BYTES : i % 700 < 5 ? 3000 + i : 1};

		append_row(readings, 0, i < 5000 ? 0 : 1, 0, NULL, 0, &label);
	}
	locate_and_sort(readings, 1);
	CHECK(write_and_check(readings, 1, true).chunk_count < 100, "too many chunks");
}

static void
a_station_is_one_place(void)
{
	Readings *readings = readings_create(4326, 0, 0);
	Written	  written;
	Chunk	  chunk;
	uint32_t  places[600];

	for (int i = 0; i < 600; i++)
		append_row(readings, 0, 1.0 / (3 + i % 3), 1.0 / 7, NULL, 0, NULL);
	locate_and_sort(readings, 1);
	written = write_and_check(readings, 1, true);
	CHECK(written.chunk_count == 1 && written.most_places == 3 && written.all.length < 600 / 4 + 80,
		  "%zu bytes", written.all.length);
	chunk_open(&chunk, written.all.bytes, written.all.length);
	chunk_places(&chunk, 1, 599, places);
	for (size_t i = 0; i < 599; i++)
		CHECK(places[i] == (i + 1) % 3, "reading %zu", i + 1);
}

static void
unready_readings_are_refused(void)
{
	Readings *readings = varied_readings(5, 50);
	bool	  keep[50];

	CHECK_FAILS(write_and_check(readings, 1, true), "must be located");
	readings_locate(readings, readings->xs, readings->ys, 1, keep);
	CHECK_FAILS(write_and_check(readings, 1, true), "must be sorted");
}

static void
decode_either(Readings *into, uint8_t format, const uint8_t *bytes, size_t length)
{
	Chunk chunk;

	if (format == PENDING_FORMAT)
		decode_pending(into, bytes, length);
	else
	{
		chunk_open(&chunk, bytes, length);
		chunk_decode(into, &chunk);
	}
}

static void
check_refused(Readings *into, uint8_t format, const uint8_t *bytes, size_t length,
			  const char *reason)
{
	CHECK_FAILS(decode_either(into, format, bytes, length), reason);
}

static void
check_damage_is_refused(Readings *into, uint8_t *bytes, size_t length)
{
	uint8_t format = bytes[0];

	for (size_t bit = 0; bit < 8 * length; bit++)
	{
		bytes[bit / 8] ^= 1 << bit % 8;
		check_refused(into, format, bytes, length, "its checksum is wrong");
		bytes[bit / 8] ^= 1 << bit % 8;
	}
	for (size_t kept = 0; kept < length; kept++)
	{
		size_t	 forged_length = kept;
		uint8_t *forged = with_checksum(bytes, &forged_length);

		check_refused(into, format, bytes, kept, "invalid detail");
		if (forged_length != length)
			check_refused(into, format, forged, forged_length, "invalid detail");
	}
	check_refused(into, PENDING_FORMAT, bytes, length, "its format is");
	CHECK(into->count == 0, "a failure added rows");
}

static void
damage_is_refused(void)
{
	Readings  *readings = varied_readings(2, 15);
	Readings  *into = readings_create(0, readings->measure_count, readings->dimension_count);
	ByteWriter pending;
	Written	   written;

	locate_and_sort(readings, SAMPLE_CELL_SIZE);
	written = write_and_check(readings, SAMPLE_CELL_SIZE, true);
	check_damage_is_refused(into, written.all.bytes, written.all.length);
	pending = pending_encode(readings, SAMPLE_CELL_SIZE, true);
	for (size_t kept = 0; kept < pending.length; kept++)
		check_refused(into, PENDING_FORMAT, pending.bytes, kept, "invalid detail");
}

static void
long_loops_can_be_cancelled(void)
{
	Readings  *readings = uniform_readings(10 * COLUMN_MAX_VALUES, 100);
	size_t	   before = cancel_checks();
	ByteWriter pending = pending_encode(readings, 1000, true);

	decode_pending(readings_create(0, 1, 0), pending.bytes, pending.length);
	CHECK(cancel_checks() - before >= 20, "a chunk went unchecked");
}

/* These must be readable for ever. */
static const char chunk_apart[] =
	"11e621460c0402dd9801e400a22f03081801848080ba8ba4f2f4028087a70e1032547698ba002501050000000000"
	"00000080070080002101c99362c028390f00021fa592c9f407000000802449128024491280244912b06ddb0e68db"
	"b60de0b66df3952449fb010000fe4992243fb76d9bbf2449d20f00400200555555555555d53f922449922449c23f"
	"46175d74d145b73f02002449920000cb5809431faa12ab7dc39425ad4992548d6a3e1dbf6506ab51af1b323c6288"
	"543798340511ffffaa7dc39425ad498254b9cb6159d4e2f8aa2e9f87a2ae427d54afa6db317f5cf4aa51af1b323c"
	"6278540a8dcd02933af1aa214d3cbd7ce67454031101010482808080808080f07f104265980a0c02810604026275"
	"737472616d02002449920000001d89a803838e5007b89ef80abab9a00e8adf49122710f115924b9919ca91411dd0"
	"e2ea20a43e922446a53a28b516098787dc9b5dd30180002101c99062c028390f0127808080808080a0be80010000"
	"000080d7605fae44d7605fae84a188c782b36bb02f574a43ce7d766128e2b1e08e976e1283750df6e54a92675a21"
	"ea34e4dc6737504a86df0c27d13d9f";

static const char chunk_anchored[] =
	"11e621460c0402dd9801e400a22f03081801848080ba8ba4f2f4028087a70e1032547698ba002501050000000000"
	"00000080070080002101c99362c028390f00021fa592c9f407000000802449128024491280244912b06ddb0e68db"
	"b60de0b66df3952449fb010000fe4992243fb76d9bbf2449d20f00400200555555555555d53f922449922449c23f"
	"46175d74d145b73f02002449920000cb5809431faa12ab7dc39425ad4992548d6a3e1dbf6506ab51af1b323c6288"
	"543798340511ffffaa7dc39425ad498254b9cb6159d4e2f8aa2e9f87a2ae427d54afa6db317f5cf4aa51af1b323c"
	"6278540a8dcd02933af1aa214d3cbd7ce67454031101010482808080808080f07f104265980a0c02810604026275"
	"737472616d020024499201050200001d89a803838e5007b89ef80abab9a00e8adf49122710f115924b9919ca9141"
	"1dd0e2ea20a43e922446a53a28b516890000811a00000000b02f57827db912f15870b12f57ce7d7601b6360fd34d"
	"6237031feecb9570eeb3cbb44254e8961f7b";

static const char chunk_by_place[] =
	"11e621460c0281dd9801030200a22f0a848080ba8ba4f2f4028087a70e2064a83175b90025010800000000000000"
	"0080070000028404240712f958340f00021fa592c9f40700000000499224c0b66d3b00b76d9b1f0000e0e7b66df3"
	"27499200489224016ddbb6012549d2fe244992bf2449d20f00400200555555555555d53f46175d74d145b73f9224"
	"49922449c23f02002429490000cb5809431faa12ab8d6a3e1dbf6506ab3798340511ffffaab9cb6159d4e2f8aaaf"
	"a6db317f5cf4aa0a8dcd02933af1aa7dc39425ad49925451af1b323c6288547dc39425ad4982542e9f87a2ae427d"
	"5451af1b323c627854214d3cbd7ce67454031500010482808080808080f07f510942860a0c02810803027472616d"
	"627573020024294902020100c00f00001d893a28b516098187dc9b5dbbc70102000000000000403e40815232fc66"
	"403e40f59a7192";

/* Twelve readings that need every coding. */
static Readings *
golden_readings(bool at_stations)
{
	Readings *readings = readings_create(4326, 6, 1);

	for (int i = 0; i < 12; i++)
	{
		int	   place = at_stations ? i % 2 * 11 : i;
		Label  label = i % 3 ? (Label){i % 3 == 1 ? "bus" : "tram", 2 + i % 3} : NO_LABEL;
		double values[] = {
			i == 5 ? -0.0 : i * i / 100.0,		 (float) (i - 5.5) / 7, 1.0 / (3 + i % 3 * 4),
			(i % 2 ? 1e100 : -1e-100) / (i + 3), 1 + i * 0x1p-52,		0};

		append_row(readings, 820000000000000 + i * INT64_C(30000000),
				   (-97744644 + 211 * place * place) / 1e6, 30.25 + place / 7e3, values,
				   i % 4 == 0 ? 0x30 : 0x20, &label);
	}
	return readings;
}

static void
check_golden(const char *hex, const Readings *readings, const uint8_t *written, size_t length)
{
	size_t	  golden_length = strlen(hex) / 2;
	uint8_t	 *golden = host_alloc(golden_length);
	Readings *decoded = readings_create(0, readings->measure_count, readings->dimension_count);

	for (size_t i = 0; i < golden_length; i++)
		golden[i] = (uint8_t) strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
	decode_either(decoded, written[0], golden, golden_length);
	check_same_readings(decoded, readings);
	CHECK(length == golden_length && memcmp(written, golden, length) == 0,
		  "the writer has changed");
}

static void
check_golden_chunk(const char *hex, Readings *readings, bool in_grid)
{
	char	   framed[2048];
	ByteWriter pending;
	Written	   written;

	locate_and_sort(readings, 0.01);
	written = write_and_check(readings, 0.01, in_grid);
	check_golden(hex, readings, written.all.bytes, written.all.length);

	/* The pending form is its first byte, the chunk after its length, and a zero. */
	snprintf(framed, sizeof(framed), "10%02zx%02zx%s00", (strlen(hex) / 2 & 0x7F) | 0x80,
			 strlen(hex) / 2 >> 7, hex);
	pending = pending_encode(readings, 0.01, in_grid);
	check_golden(framed, readings, pending.bytes, pending.length);
}

static void
golden_bytes_last(void)
{
	check_golden_chunk(chunk_apart, golden_readings(false), false);
	check_golden_chunk(chunk_anchored, golden_readings(false), true);
	check_golden_chunk(chunk_by_place, golden_readings(true), true);
}

int
main(void)
{
	RUN(every_path_round_trips_the_same_bytes);
	RUN(chunks_are_cut_at_cells);
	RUN(long_labels_keep_within_the_limit);
	RUN(a_station_is_one_place);
	RUN(unready_readings_are_refused);
	RUN(damage_is_refused);
	RUN(long_loops_can_be_cancelled);
	RUN(golden_bytes_last);
	return 0;
}
