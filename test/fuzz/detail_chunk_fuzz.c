/* Chunks of detail. An input lacks the checksum, which no mutation would get past. */
#include "../unit/detail_samples.h"
#include "core/sketch/search.h"
#include "fuzz.h"

static void
add_chunk(void *context, CellId first_cell, CellId last_cell, size_t count, const uint8_t *bytes,
		  size_t length)
{
	add_seed(bytes, length - FRAME_CHECKSUM_BYTES);
}

void
fuzz_seeds(void)
{
	for (int number = 0; number < 48; number++)
	{
		Readings *readings = varied_readings(number, number % 17 == 16 ? 2 : 1 + number % 5 * 7);

		locate_and_sort(readings, SAMPLE_CELL_SIZE);
		chunks_write(readings, SAMPLE_CELL_SIZE, number % 4 != 0, add_chunk, NULL);
	}
}

static void
decode_chunk(void *into, CellId first_cell, CellId last_cell, size_t count, const uint8_t *bytes,
			 size_t length)
{
	Chunk chunk;

	chunk_open(&chunk, bytes, length);
	chunk_decode(into, &chunk);
}

/* A question reads single entries of a chunk that nothing has decoded, and so checked, whole. */
static void
probe(const Chunk *chunk, size_t pick)
{
	ChunkDirectory directory;
	size_t		   entry = pick % chunk->cell_count;
	double		   x;
	double		   y;

	chunk_position(chunk, pick % chunk->count, &x, &y);
	chunk_directory(chunk, &directory);
	CHECK(directory.starts[entry] < directory.starts[entry + 1] &&
			  directory.starts[entry + 1] <= chunk->count,
		  "entry %zu", entry);
}

void
fuzz_input(const uint8_t *bytes, size_t length)
{
	uint8_t	  *stored = with_checksum(bytes, &length);
	SearchPath path = SEARCH_PORTABLE + length % 3;
	Chunk	   chunk;
	Readings  *readings;
	Readings  *again;

	search_use_path(search_path_available(path) ? path : SEARCH_PORTABLE);
	chunk_open(&chunk, stored, length);
	probe(&chunk, stored[length - 1]);
	readings = readings_create(0, chunk.measure_count, chunk.dimension_count);
	chunk_decode(readings, &chunk);
	stop_catching_failures();

	search_use_path(SEARCH_AUTO);
	check_chunk_answers(&chunk, readings, 0);
	again = readings_create(0, chunk.measure_count, chunk.dimension_count);
	chunks_write(readings, SAMPLE_CELL_SIZE, true, decode_chunk, again);
	check_same_readings(again, readings);
}
