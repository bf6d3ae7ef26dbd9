/* Pending detail: the framing of its chunks. detail_chunk_fuzz.c gets past their checksums. */
#include "../unit/detail_samples.h"
#include "core/detail/pending.h"
#include "fuzz.h"

void
fuzz_seeds(void)
{
	for (int number = 0; number < 12; number++)
	{
		Readings  *readings = varied_readings(number, number * 9);
		ByteWriter pending;

		locate_and_sort(readings, SAMPLE_CELL_SIZE);
		pending = pending_encode(readings, SAMPLE_CELL_SIZE, true);
		add_seed(pending.bytes, pending.length);
	}
}

void
fuzz_input(const uint8_t *bytes, size_t length)
{
	ByteReader pending = pending_open(bytes, length);

	for (Chunk chunk; pending_next_chunk(&pending, &chunk);)
		chunk_decode(readings_create(0, chunk.measure_count, chunk.dimension_count), &chunk);
	stop_catching_failures();
	CHECK(bytes_left(&pending) == 0 && bytes[length - 1] == 0, "it ended early");
}
