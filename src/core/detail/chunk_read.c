/* Reading chunks, which every question over detail does thousands of times. */
#include "core/detail/chunk_format.h"
#include "core/detail/unpack.h"

static void
open_directory(Chunk *chunk, ByteReader *reader)
{
	chunk->cell_count = take_count(reader, 1, chunk->count);
	integers_open(&chunk->cell_columns, reader, chunk->cell_count);
	integers_open(&chunk->cell_rows, reader, chunk->cell_count);
	integers_open(&chunk->cell_surpluses, reader, chunk->cell_count - 1);
}

static void
open_positions(Chunk *chunk, ByteReader *reader)
{
	uint8_t layout = take_byte(reader);
	size_t	stored = chunk->count;

	chunk->place_count = 0;
	chunk->cell_size = 0;
	if (layout == POSITIONS_ANCHORED)
	{
		Reals size;

		reals_open(&size, reader, 1, false);
		chunk->cell_size = real_at(&size, 0, 0);
		if (!is_cell_size(chunk->cell_size))
			detail_corrupt("its cell size is out of range");
	}
	else if (layout == POSITIONS_BY_PLACE)
	{
		stored = chunk->place_count = take_count(reader, 1, chunk->count);
		integers_open(&chunk->places, reader, chunk->count);
	}
	else if (layout != POSITIONS_APART)
		detail_corrupt("its positions have an unknown layout");
	chunk->pixels = take_bytes(reader, stored * sizeof(uint32_t));
	reals_open(&chunk->xs, reader, stored, layout == POSITIONS_ANCHORED);
	reals_open(&chunk->ys, reader, stored, layout == POSITIONS_ANCHORED);
}

void
chunk_open(Chunk *chunk, const uint8_t *bytes, size_t length)
{
	Frame frame;

	frame_open(&frame, CHUNK_FORMAT, bytes, length);
	if (frame.count > CHUNK_MAX_READINGS)
		detail_corrupt("a chunk has too many readings");
	chunk->srid = frame.srid;
	chunk->measure_count = frame.measure_count;
	chunk->dimension_count = frame.dimension_count;
	chunk->count = frame.count;

	open_directory(chunk, &frame.body);
	integers_open(&chunk->times, &frame.body, chunk->count);
	attributes_open(&frame, chunk->measures, chunk->dimensions);
	open_positions(chunk, &frame.body);
	frame_expect_end(&frame);
}

static inline CellId
checked_cell(int64_t column, int64_t row)
{
	if (column < -GRID_MAX_INDEX || column > GRID_MAX_INDEX || row < -GRID_MAX_INDEX ||
		row > GRID_MAX_INDEX)
		detail_corrupt("a cell is out of range");
	return cell_at((int32_t) column, (int32_t) row);
}

void
chunk_directory(const Chunk *chunk, ChunkDirectory *directory)
{
	size_t	count = chunk->cell_count;
	size_t	most_surplus = chunk->count - count;
	CellId *cells = directory->cells;
	size_t *starts = directory->starts;
	int64_t rows[CHUNK_MAX_READINGS];
	int64_t surpluses[CHUNK_MAX_READINGS];

	unpack_integers(&chunk->cell_columns, 0, count, cells);
	unpack_integers(&chunk->cell_rows, 0, count, rows);
	unpack_integers(&chunk->cell_surpluses, 0, count - 1, surpluses);
	cells[0] = checked_cell(cells[0], rows[0]);
	starts[0] = 0;
	for (size_t i = 1; i < count; i++)
	{
		cells[i] = checked_cell(cells[i], rows[i]);
		starts[i] = i + checked_index(surpluses[i - 1], most_surplus + 1);
		if (cells[i] <= cells[i - 1] || starts[i] <= starts[i - 1])
			detail_corrupt("its cells are out of order");
	}
	starts[count] = chunk->count;
}

static CellId
cell_of_reading(const Chunk *chunk, size_t reading)
{
	size_t low = 0;

	/* No branch depends on the data, and any surplus is safe, since "low" stays an entry. */
	for (size_t length = chunk->cell_count; length > 1; length -= length / 2)
	{
		size_t middle = low + length / 2;

		low = middle + integer_at(&chunk->cell_surpluses, middle - 1) <= reading ? middle : low;
	}
	return checked_cell(integer_at(&chunk->cell_columns, low), integer_at(&chunk->cell_rows, low));
}

static inline uint32_t
stored_pixel(const Chunk *chunk, size_t index)
{
	return load_uint32(chunk->pixels + index * sizeof(uint32_t));
}

void
chunk_places(const Chunk *chunk, size_t first, size_t count, uint32_t *places)
{
	indexes_read(&chunk->places, first, count, chunk->place_count, places);
}

void
chunk_pixels(const Chunk *chunk, size_t first, size_t count, uint32_t *pixels)
{
	if (chunk->place_count > 0)
	{
		chunk_places(chunk, first, count, pixels);
		for (size_t i = 0; i < count; i++)
			pixels[i] = stored_pixel(chunk, pixels[i]);
	}
	else if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
		memcpy(pixels, chunk->pixels + first * sizeof(uint32_t), count * sizeof(uint32_t));
	else
		for (size_t i = 0; i < count; i++)
			pixels[i] = stored_pixel(chunk, first + i);
}

void
chunk_times(const Chunk *chunk, size_t first, size_t count, int64_t *times)
{
	unpack_integers(&chunk->times, first, count, times);
}

size_t
chunk_measure(const Chunk *chunk, int measure, size_t first, size_t count, double *values,
			  bool *nulls)
{
	return measure_read(&chunk->measures[measure], first, count, values, nulls);
}

void
chunk_codes(const Chunk *chunk, int dimension, size_t first, size_t count, uint32_t *codes)
{
	const LabelColumn *column = &chunk->dimensions[dimension];

	indexes_read(&column->codes, first, count, column->label_count + 1, codes);
}

uint32_t
chunk_label_count(const Chunk *chunk, int dimension)
{
	return chunk->dimensions[dimension].label_count;
}

Label
chunk_label(const Chunk *chunk, int dimension, uint32_t code)
{
	return label_of_code(&chunk->dimensions[dimension], code);
}

void
chunk_labels(const Chunk *chunk, int dimension, Label *labels)
{
	const LabelColumn *column = &chunk->dimensions[dimension];
	int64_t			   ends[CHUNK_MAX_READINGS];
	uint64_t		   start = 0;

	unpack_integers(&column->ends, 0, column->label_count, ends);
	labels[0] = NO_LABEL;
	for (uint32_t i = 0; i < column->label_count; start = ends[i++])
	{
		if ((uint64_t) ends[i] > column->text_length ||
			(uint64_t) ends[i] - start > LABEL_MAX_BYTES)
			detail_corrupt("a label is out of place");
		labels[i + 1] = (Label){column->text + start, ends[i] - start};
	}
}

void
chunk_position(const Chunk *chunk, size_t reading, double *x, double *y)
{
	size_t index = reading;
	double x_anchor = 0;
	double y_anchor = 0;

	if (chunk->place_count > 0)
		index = index_at(&chunk->places, reading, chunk->place_count);
	else if (chunk->xs.is_relative || chunk->ys.is_relative)
	{
		CellId	 cell = cell_of_reading(chunk, reading);
		uint32_t pixel = stored_pixel(chunk, reading);

		x_anchor = pixel_anchor(cell_column(cell), pixel_x(pixel), chunk->cell_size);
		y_anchor = pixel_anchor(cell_row(cell), pixel_y(pixel), chunk->cell_size);
	}
	*x = real_at(&chunk->xs, index, x_anchor);
	*y = real_at(&chunk->ys, index, y_anchor);
}

static void
decode_cells(const Chunk *chunk, CellId *cells)
{
	ChunkDirectory directory;

	chunk_directory(chunk, &directory);
	for (size_t i = 0; i < chunk->cell_count; i++)
		for (size_t row = directory.starts[i]; row < directory.starts[i + 1]; row++)
			cells[row] = directory.cells[i];
}

/* The rows' cells and pixels must be in place. */
static void
decode_coordinates(Readings *into, const Chunk *chunk, bool of_y)
{
	const Reals *column = of_y ? &chunk->ys : &chunk->xs;
	double		*coordinates = (of_y ? into->ys : into->xs) + into->count;
	double		 scratch[CHUNK_MAX_READINGS];

	if (chunk->place_count > 0)
	{
		uint32_t places[CHUNK_MAX_READINGS];

		reals_read(column, 0, chunk->place_count, NULL, scratch);
		chunk_places(chunk, 0, chunk->count, places);
		for (size_t i = 0; i < chunk->count; i++)
			coordinates[i] = scratch[places[i]];
		return;
	}
	if (column->is_relative)
		find_anchors(into->cells + into->count, into->pixels + into->count, chunk->count,
					 chunk->cell_size, of_y, scratch);
	reals_read(column, 0, chunk->count, column->is_relative ? scratch : NULL, coordinates);
}

void
chunk_decode(Readings *into, const Chunk *chunk)
{
	size_t row = into->count;

	host_check_cancel();
	readings_prepare_append(into, chunk->srid, chunk->measure_count, chunk->dimension_count,
							chunk->count, true);
	decode_cells(chunk, into->cells + row);
	chunk_pixels(chunk, 0, chunk->count, into->pixels + row);
	chunk_times(chunk, 0, chunk->count, into->times + row);
	decode_coordinates(into, chunk, false);
	decode_coordinates(into, chunk, true);
	attributes_decode(into, row, chunk->count, chunk->measures, chunk->dimensions);
	into->count += chunk->count;
}
