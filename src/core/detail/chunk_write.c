/*
 * Cutting sorted readings into chunks. A chunk's length is known only once it is written, so each
 * is cut by the bytes a reading took in the last, and cut again if that turns out far wrong.
 */
#include "core/detail/chunk_format.h"
#include "core/detail/distinct.h"
#include "core/sketch/summary.h"

/* A cell that needs several chunks aims lower than the limit, so that few overshoot. */
#define FULL_CHUNK_BYTES (0.95 * CHUNK_MAX_BYTES)

/* A first guess at the bytes of a time and a position, and of each measure. */
#define READING_BYTES 11
#define MEASURE_BYTES 4

#define LONG_CHUNK_BYTES (CHUNK_MAX_BYTES * 3 / 4)

/* Fewer take little time in any case. */
#define LEAST_HASTY_READINGS 64

#define MAX_RECUTS 2

typedef struct Chunker
{
	const Readings *readings;
	double			anchored_size; /* the cell size, or 0 if pixels say nothing of positions */
	size_t			target_bytes;
	double			reading_bytes;
	ByteWriter		writer;
	bool			is_hasty;	  /* it tries only the likeliest coding of each column */
	bool			lacks_places; /* as a hasty one takes it, once a chunk had none */
} Chunker;

/*
 * Each cell's column and row, and for all but the first its surplus: the readings before it, less
 * one for each cell before it. Where most cells have one reading, that stays small.
 */
static void
write_directory(ByteWriter *writer, const CellId *cells, size_t count)
{
	uint16_t starts[CHUNK_MAX_READINGS];
	int64_t	 numbers[CHUNK_MAX_READINGS];
	size_t	 cell_count = 0;

	for (size_t i = 0; i < count; i++)
		if (i == 0 || cells[i] != cells[i - 1])
			starts[cell_count++] = (uint16_t) i;
	write_varint(writer, cell_count);
	for (size_t i = 0; i < cell_count; i++)
		numbers[i] = cell_column(cells[starts[i]]);
	integers_write(writer, numbers, cell_count);
	for (size_t i = 0; i < cell_count; i++)
		numbers[i] = cell_row(cells[starts[i]]);
	integers_write(writer, numbers, cell_count);
	for (size_t i = 1; i < cell_count; i++)
		numbers[i - 1] = (int64_t) (starts[i] - i);
	integers_write(writer, numbers, cell_count - 1);
}

static void
write_pixels(ByteWriter *writer, const uint32_t *pixels, size_t count)
{
	uint8_t *out = writer_reserve(writer, count * sizeof(uint32_t));

	for (size_t i = 0; i < count; i++)
		out = put_uint32(out, pixels[i]);
	writer_advance(writer, out);
}

static void
write_each_position(Chunker *chunker, size_t first, size_t count)
{
	const Readings *readings = chunker->readings;
	ByteWriter	   *writer = &chunker->writer;
	bool			anchored = chunker->anchored_size > 0;
	double			anchors[CHUNK_MAX_READINGS];

	write_varint(writer, anchored ? POSITIONS_ANCHORED : POSITIONS_APART);
	if (anchored)
		reals_write_quickly(writer, &chunker->anchored_size, 1);
	write_pixels(writer, readings->pixels + first, count);
	for (int of_y = 0; of_y <= 1; of_y++)
	{
		if (anchored)
			find_anchors(readings->cells + first, readings->pixels + first, count,
						 chunker->anchored_size, of_y, anchors);
		(chunker->is_hasty ? reals_write_anchored : reals_write)(
			writer, (of_y ? readings->ys : readings->xs) + first, anchored ? anchors : NULL, count);
	}
}

/* False if too few readings share a position and a pixel. */
static bool
find_places(Distinct *places, const Readings *readings, size_t first, size_t count)
{
	const double   *xs = readings->xs + first;
	const double   *ys = readings->ys + first;
	const uint32_t *pixels = readings->pixels + first;
	uint64_t		hashes[CHUNK_MAX_READINGS];

	if (count < 2)
		return false;
	for (size_t i = 0; i < count; i++)
		hashes[i] = random_mix(bits_of(xs[i])) + (uint64_t) bits_of(ys[i]);
	if (!find_distinct(places, hashes, count, count * 7 / 8))
		return false;

	/* Two places with one hash only cost this chunk its dictionary. */
	for (size_t i = 0; i < count; i++)
	{
		size_t same = places->first_rows[places->numbers[i]];

		if (bits_of(xs[i]) != bits_of(xs[same]) || bits_of(ys[i]) != bits_of(ys[same]) ||
			pixels[i] != pixels[same])
			return false;
	}
	return true;
}

static void
write_places(ByteWriter *writer, const Readings *readings, size_t first, size_t count)
{
	Distinct places;
	uint32_t pixels[CHUNK_MAX_READINGS];
	double	 coordinates[CHUNK_MAX_READINGS];

	if (!find_places(&places, readings, first, count))
		return;
	write_varint(writer, POSITIONS_BY_PLACE);
	write_varint(writer, places.count);
	integers_write(writer, places.numbers, count);
	for (size_t i = 0; i < places.count; i++)
		pixels[i] = readings->pixels[first + places.first_rows[i]];
	write_pixels(writer, pixels, places.count);
	for (int of_y = 0; of_y <= 1; of_y++)
	{
		for (size_t i = 0; i < places.count; i++)
			coordinates[i] = (of_y ? readings->ys : readings->xs)[first + places.first_rows[i]];
		reals_write(writer, coordinates, NULL, places.count);
	}
}

static void
write_positions(Chunker *chunker, size_t first, size_t count)
{
	ByteWriter *writer = &chunker->writer;
	size_t		start = writer->length;
	size_t		second;

	if (!chunker->lacks_places)
		write_places(writer, chunker->readings, first, count);
	second = writer->length;
	chunker->lacks_places = chunker->is_hasty && second == start;

	/* The other layouts take more than this for their pixels alone. */
	if (second > start && second - start <= count * sizeof(uint32_t))
		return;
	write_each_position(chunker, first, count);
	writer_keep_shorter(writer, start, second);
}

/* The bytes that questions seldom read, those of exact positions, come last. */
static void
write_chunk(Chunker *chunker, size_t first, size_t count)
{
	const Readings *readings = chunker->readings;
	ByteWriter	   *writer = &chunker->writer;

	host_check_cancel();
	writer->length = 0;
	frame_begin(writer, CHUNK_FORMAT, readings, count);
	write_directory(writer, readings->cells + first, count);
	integers_write(writer, readings->times + first, count);
	attributes_write(writer, readings, first, count, chunker->is_hasty);
	write_positions(chunker, first, count);
	frame_end(writer);
	chunker->reading_bytes = (double) writer->length / (double) count;
}

/* How many readings should fit in some bytes: at least one, and at most "limit". */
static size_t
readings_in(const Chunker *chunker, double bytes, size_t limit)
{
	size_t count = (size_t) (bytes / chunker->reading_bytes);

	return count > limit ? limit : count > 0 ? count : 1;
}

static size_t
start_of_cell(const CellId *cells, size_t row)
{
	while (row > 0 && cells[row - 1] == cells[row])
		row--;
	return row;
}

/* How many readings the chunk from "first" should have, up to a limit that those left can meet. */
static size_t
choose_count(const Chunker *chunker, size_t first, size_t limit)
{
	const CellId *cells = chunker->readings->cells + first;
	size_t		  left = chunker->readings->count - first;
	size_t		  most = readings_in(chunker, FULL_CHUNK_BYTES, limit);
	size_t		  end = readings_in(chunker, (double) chunker->target_bytes, limit);
	size_t		  last_start = start_of_cell(cells, end - 1);

	while (end < left && end <= 2 * most && cells[end] == cells[last_start])
		end++;
	if (end <= most)
		return end;

	/* The last cell does not fit. It starts the next chunk or, if it starts this one, is split. */
	if (last_start > 0)
		return last_start;

	/* Halving the end of a big cell leaves no scrap. */
	return end <= 2 * most ? (end + 1) / 2 : most;
}

static bool
is_too_long(const Chunker *chunker, size_t count)
{
	return chunker->writer.length > CHUNK_MAX_BYTES && count > 1;
}

/* For readings whose sizes differ too much for any estimate, as with a few long labels. */
static size_t
cut_by_bisection(Chunker *chunker, size_t first, size_t too_many)
{
	const CellId *cells = chunker->readings->cells + first;
	size_t		  count;

	/* Fewer readings can take more bytes, if their sample picks a worse coding. */
	do
	{
		for (count = 1; too_many - count > 1;)
		{
			size_t middle = (count + too_many) / 2;

			write_chunk(chunker, first, middle);
			if (is_too_long(chunker, middle))
				too_many = middle;
			else
				count = middle;
		}
		if (start_of_cell(cells, count) > 0)
			count = start_of_cell(cells, count);
		write_chunk(chunker, first, count);
		too_many = count;
	} while (is_too_long(chunker, count));
	return count;
}

/* Leaves the next chunk in the writer, and returns its readings. */
static size_t
cut_chunk(Chunker *chunker, size_t first)
{
	size_t left = chunker->readings->count - first;
	size_t limit = left < CHUNK_MAX_READINGS ? left : CHUNK_MAX_READINGS;
	size_t count = choose_count(chunker, first, limit);
	size_t too_many = 0;
	bool   is_short;

	for (int recuts = 0;; recuts++)
	{
		size_t better;

		write_chunk(chunker, first, count);
		is_short = chunker->writer.length < chunker->target_bytes * 2 / 3;
		if (is_too_long(chunker, count))
		{
			too_many = count;
			limit = count - 1;
		}
		else if (!is_short && chunker->writer.length <= chunker->target_bytes * 3 / 2)
			break;
		better = choose_count(chunker, first, limit);
		if (better == count || recuts == MAX_RECUTS)
			break;
		count = better;
	}
	if (too_many == count || (too_many > 0 && is_short))
		return cut_by_bisection(chunker, first, too_many);
	return count;
}

static void
write_chunks(const Readings *readings, double cell_size, bool positions_are_in_grid, bool is_hasty,
			 ChunkCallback callback, void *context)
{
	Chunker chunker = {readings,
					   positions_are_in_grid && is_cell_size(cell_size) ? cell_size : 0,
					   is_hasty ? LONG_CHUNK_BYTES : CHUNK_TARGET_BYTES,
					   READING_BYTES + MEASURE_BYTES * readings->measure_count,
					   {0},
					   is_hasty,
					   false};

	if (readings->count > 0 && !readings->located)
		host_fail(FAIL_PARAMETER, "readings must be located before they are stored in chunks");
	for (size_t i = 1; i < readings->count; i++)
	{
		check_cancel_at(i);
		if (readings->cells[i] < readings->cells[i - 1])
			host_fail(FAIL_PARAMETER, "readings must be sorted before they are stored in chunks");
	}
	for (size_t first = 0, count; first < readings->count; first += count)
	{
		count = cut_chunk(&chunker, first);
		callback(context, readings->cells[first], readings->cells[first + count - 1], count,
				 chunker.writer.bytes, chunker.writer.length);
	}
	host_free(chunker.writer.bytes);
}

void
chunks_write(const Readings *readings, double cell_size, bool positions_are_in_grid,
			 ChunkCallback callback, void *context)
{
	write_chunks(readings, cell_size, positions_are_in_grid, false, callback, context);
}

void
chunks_write_hastily(const Readings *readings, double cell_size, bool positions_are_in_grid,
					 ChunkCallback callback, void *context)
{
	write_chunks(readings, cell_size, positions_are_in_grid,
				 readings->count >= LEAST_HASTY_READINGS, callback, context);
}
