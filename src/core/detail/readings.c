/* Growing, copying, filtering, locating and sorting readings in memory. */
#include "core/detail/readings.h"
#include "core/sketch/summary.h"

#define LEAST_CAPACITY 8
#define MAX_ARRAYS (5 + 2 * MAX_MEASURES + MAX_DIMENSIONS)

/* A radix pass takes this many bits of a key, at most: its counters then stay in the cache. */
#define DIGIT_BITS 12

/* One of a Readings' arrays, for work that treats them all alike. */
typedef struct Array
{
	void  *field; /* the address of the pointer to it */
	size_t item_size;
} Array;

#define ARRAY_OF(pointer) ((Array){(void *) &(pointer), sizeof(*(pointer))})

static void *
array_items(Array array)
{
	void *items;

	memcpy((void *) &items, array.field, sizeof(items));
	return items;
}

static void
array_set_items(Array array, void *items)
{
	memcpy(array.field, (void *) &items, sizeof(items));
}

/* Returns how many there are. Cells and pixels may exist while the rows are not located. */
static int
list_arrays(const Readings *readings, bool with_locations, Array *arrays)
{
	int count = 0;

	arrays[count++] = ARRAY_OF(readings->times);
	arrays[count++] = ARRAY_OF(readings->xs);
	arrays[count++] = ARRAY_OF(readings->ys);
	for (int m = 0; m < readings->measure_count; m++)
	{
		arrays[count++] = ARRAY_OF(readings->measures[m]);
		if (readings->nulls[m] != NULL)
			arrays[count++] = ARRAY_OF(readings->nulls[m]);
	}
	for (int d = 0; d < readings->dimension_count; d++)
		arrays[count++] = ARRAY_OF(readings->codes[d]);
	if (with_locations && readings->cells != NULL)
		arrays[count++] = ARRAY_OF(readings->cells);
	if (with_locations && readings->pixels != NULL)
		arrays[count++] = ARRAY_OF(readings->pixels);
	return count;
}

static void
resize(Readings *readings, size_t capacity)
{
	Array arrays[MAX_ARRAYS];
	int	  array_count = list_arrays(readings, true, arrays);

	for (int i = 0; i < array_count; i++)
	{
		void  *items = array_items(arrays[i]);
		size_t size = capacity * arrays[i].item_size;

		array_set_items(arrays[i],
						items ? host_realloc(items, size) : host_alloc_beside(readings, size));
	}
	readings->capacity = capacity;
}

Readings *
readings_create(int32_t srid, int measure_count, int dimension_count)
{
	Readings *readings;

	if (measure_count < 0 || measure_count > MAX_MEASURES)
		host_fail(FAIL_LIMIT, "detail has %d measures, but may have at most %d", measure_count,
				  MAX_MEASURES);
	if (dimension_count < 0 || dimension_count > MAX_DIMENSIONS)
		host_fail(FAIL_LIMIT, "detail has %d dimensions, but may have at most %d", dimension_count,
				  MAX_DIMENSIONS);
	readings = host_alloc_zero(sizeof(Readings));
	readings->srid = srid;
	readings->measure_count = measure_count;
	readings->dimension_count = dimension_count;
	for (int d = 0; d < dimension_count; d++)
		readings->dictionaries[d].owner = readings;
	resize(readings, LEAST_CAPACITY);
	return readings;
}

void
readings_reset(Readings *readings)
{
	readings->count = 0;
	readings->located = false;
	for (int d = 0; d < readings->dimension_count; d++)
		dictionary_reset(&readings->dictionaries[d]);
}

void
readings_free(Readings *readings)
{
	Array arrays[MAX_ARRAYS];
	int	  array_count = list_arrays(readings, true, arrays);

	readings_reset(readings);
	for (int i = 0; i < array_count; i++)
		host_free(array_items(arrays[i]));
	host_free(readings);
}

size_t
readings_memory(const Readings *readings)
{
	Array  arrays[MAX_ARRAYS];
	int	   array_count = list_arrays(readings, true, arrays);
	size_t bytes = sizeof(Readings);

	for (int i = 0; i < array_count; i++)
		bytes += readings->capacity * arrays[i].item_size;
	for (int d = 0; d < readings->dimension_count; d++)
		bytes += dictionary_memory(&readings->dictionaries[d]);
	return bytes;
}

void
readings_reserve(Readings *readings, size_t more)
{
	size_t capacity = 2 * readings->capacity;

	if (more <= readings->capacity - readings->count)
		return;
	if (more > READINGS_MAX_COUNT - readings->count)
		host_fail(FAIL_LIMIT, "at most %zu readings can be held at once", READINGS_MAX_COUNT);
	if (capacity < readings->count + more)
		capacity = readings->count + more;
	resize(readings, capacity < READINGS_MAX_COUNT ? capacity : READINGS_MAX_COUNT);
}

bool *
readings_nulls(Readings *readings, int measure)
{
	size_t size = readings->capacity * sizeof(bool);

	if (readings->nulls[measure] == NULL)
		readings->nulls[measure] = memset(host_alloc_beside(readings, size), 0, size);
	return readings->nulls[measure];
}

static void
allocate_locations(Readings *readings)
{
	if (readings->cells == NULL)
		readings->cells = host_alloc_beside(readings, readings->capacity * sizeof(CellId));
	if (readings->pixels == NULL)
		readings->pixels = host_alloc_beside(readings, readings->capacity * sizeof(uint32_t));
}

void
readings_prepare_append(Readings *into, int32_t srid, int measure_count, int dimension_count,
						size_t count, bool located)
{
	if (measure_count != into->measure_count || dimension_count != into->dimension_count)
		host_fail(FAIL_CORRUPT,
				  "invalid detail: it has %d measures and %d dimensions, not %d and %d",
				  measure_count, dimension_count, into->measure_count, into->dimension_count);
	if (into->count == 0)
	{
		into->srid = srid;
		into->located = false;
	}
	else if (count == 0)
		return;
	else if (srid != into->srid)
		host_fail(FAIL_CORRUPT, "invalid detail: its positions have SRID %d, not %d", srid,
				  into->srid);
	readings_reserve(into, count);
	if (located)
		allocate_locations(into);
	into->located = located && (into->located || into->count == 0);
}

/* Which rows to copy: those listed, or without a list a range. */
typedef struct Selection
{
	const uint32_t *rows;
	size_t			first;
	size_t			count;
} Selection;

static inline __attribute__((always_inline)) void
gather_items(char *to, const char *from, size_t item_size, Selection selection)
{
	for (size_t i = 0; i < selection.count; i++)
	{
		check_cancel_at(i);
		memmove(to + i * item_size, from + selection.rows[i] * item_size, item_size);
	}
}

/* It works in place if the rows rise. */
static void
copy_items(void *to, const void *from, size_t item_size, Selection selection)
{
	if (selection.rows == NULL)
		memcpy(to, (const char *) from + selection.first * item_size, selection.count * item_size);
	else if (item_size == sizeof(uint64_t))
		gather_items(to, from, sizeof(uint64_t), selection);
	else if (item_size == sizeof(uint32_t))
		gather_items(to, from, sizeof(uint32_t), selection);
	else
		gather_items(to, from, sizeof(bool), selection);
}

/* Turn codes of one dictionary into those of another, which gains only the labels in use. */
static void
recode(uint32_t *codes, size_t count, const Dictionary *from, Dictionary *into)
{
	/* A table saves hashing each row's label, unless clearing it would cost more. */
	uint32_t *known = from->count / 16 < count ? HOST_ARRAY_ZERO(uint32_t, from->count + 1) : NULL;

	for (size_t i = 0; i < count; i++)
	{
		uint32_t old = codes[i];

		check_cancel_at(i);
		if (known != NULL && known[old] != 0)
			codes[i] = known[old];
		else
			codes[i] = dictionary_code(into, dictionary_label(from, old));
		if (known != NULL)
			known[old] = codes[i];
	}
	host_free(known);
}

static void
append_rows(Readings *into, const Readings *from, Selection selection)
{
	size_t row = into->count;

	readings_prepare_append(into, from->srid, from->measure_count, from->dimension_count,
							selection.count, from->located);
	if (selection.count == 0)
		return;
	copy_items(into->times + row, from->times, sizeof(int64_t), selection);
	copy_items(into->xs + row, from->xs, sizeof(double), selection);
	copy_items(into->ys + row, from->ys, sizeof(double), selection);
	for (int m = 0; m < from->measure_count; m++)
	{
		copy_items(into->measures[m] + row, from->measures[m], sizeof(double), selection);
		if (from->nulls[m] != NULL)
			copy_items(readings_nulls(into, m) + row, from->nulls[m], sizeof(bool), selection);
		else if (into->nulls[m] != NULL)
			memset(into->nulls[m] + row, 0, selection.count * sizeof(bool));
	}
	for (int d = 0; d < from->dimension_count; d++)
	{
		copy_items(into->codes[d] + row, from->codes[d], sizeof(uint32_t), selection);
		recode(into->codes[d] + row, selection.count, &from->dictionaries[d],
			   &into->dictionaries[d]);
	}
	if (into->located)
	{
		copy_items(into->cells + row, from->cells, sizeof(CellId), selection);
		copy_items(into->pixels + row, from->pixels, sizeof(uint32_t), selection);
	}
	into->count += selection.count;
}

void
readings_append_range(Readings *into, const Readings *from, size_t first, size_t count)
{
	append_rows(into, from, (Selection){NULL, first, count});
}

void
readings_filter(Readings *readings, const bool *keep)
{
	Array	  arrays[MAX_ARRAYS];
	int		  array_count = list_arrays(readings, readings->located, arrays);
	uint32_t *rows = HOST_ARRAY(uint32_t, readings->count);
	size_t	  kept = 0;

	for (size_t i = 0; i < readings->count; i++)
	{
		check_cancel_at(i);
		rows[kept] = (uint32_t) i;
		kept += keep[i];
	}
	for (int i = 0; i < array_count && kept < readings->count; i++)
		copy_items(array_items(arrays[i]), array_items(arrays[i]), arrays[i].item_size,
				   (Selection){rows, 0, kept});
	readings->count = kept;
	host_free(rows);
}

size_t
readings_locate(Readings *readings, const double *grid_xs, const double *grid_ys, double cell_size,
				bool *keep)
{
	size_t without_cell = 0;

	allocate_locations(readings);
	for (size_t i = 0; i < readings->count; i++)
	{
		double	across = grid_position(grid_xs[i], cell_size);
		double	up = grid_position(grid_ys[i], cell_size);
		bool	has_cell = position_has_cell(across) && position_has_cell(up);
		int64_t x = has_cell ? pixels_from_origin(across) : 0;
		int64_t y = has_cell ? pixels_from_origin(up) : 0;

		check_cancel_at(i);
		readings->cells[i] = cell_at((int32_t) (x >> PIXEL_BITS), (int32_t) (y >> PIXEL_BITS));
		readings->pixels[i] = (uint32_t) (uint16_t) x << PIXEL_BITS | (uint16_t) y;
		keep[i] = has_cell;
		without_cell += !has_cell;
	}
	readings->located = true;
	return without_cell;
}

/* Returns false if the cells are in order already. */
static bool
needs_sorting(const CellId *cells, size_t count, CellRange *range)
{
	CellRange seen = {INT32_MAX, INT32_MAX, INT32_MIN, INT32_MIN};
	bool	  falls = false;

	for (size_t i = 0; i < count; i++)
	{
		int32_t column = cell_column(cells[i]);
		int32_t row = cell_row(cells[i]);

		check_cancel_at(i);
		seen.min_column = column < seen.min_column ? column : seen.min_column;
		seen.max_column = column > seen.max_column ? column : seen.max_column;
		seen.min_row = row < seen.min_row ? row : seen.min_row;
		seen.max_row = row > seen.max_row ? row : seen.max_row;
		falls |= i > 0 && cells[i] < cells[i - 1];
	}
	*range = seen;
	return falls;
}

/* One stable pass of a radix sort. Without "rows", they are 0, 1, 2 and so on. */
static uint32_t *
order_by_digit(const uint64_t *keys, const uint32_t *rows, size_t count, int shift, int bits)
{
	uint32_t  starts[(1 << DIGIT_BITS) + 1];
	uint64_t  mask = (UINT64_C(1) << bits) - 1;
	uint32_t *ordered = HOST_ARRAY(uint32_t, count);

	memset(starts, 0, (mask + 2) * sizeof(uint32_t));
	for (size_t i = 0; i < count; i++)
	{
		check_cancel_at(i);
		starts[(keys[i] >> shift & mask) + 1]++;
	}
	for (uint64_t digit = 0; digit < mask; digit++)
		starts[digit + 1] += starts[digit];
	for (size_t i = 0; i < count; i++)
	{
		uint32_t row = rows ? rows[i] : (uint32_t) i;

		check_cancel_at(i);
		ordered[starts[keys[row] >> shift & mask]++] = row;
	}
	return ordered;
}

/* Numbering the cells within their range makes keys short, so one pass is mostly enough. */
static uint32_t *
order_by_cell(const CellId *cells, size_t count, CellRange range, uint64_t *keys)
{
	uint64_t  height = (int64_t) range.max_row - range.min_row + 1;
	uint64_t  last_key = ((int64_t) range.max_column - range.min_column) * height + (height - 1);
	int		  key_bits = 64 - __builtin_clzll(last_key);
	int		  passes = (key_bits + DIGIT_BITS - 1) / DIGIT_BITS;
	int		  digit_bits = (key_bits + passes - 1) / passes;
	uint32_t *rows = NULL;

	for (size_t i = 0; i < count; i++)
	{
		check_cancel_at(i);
		keys[i] = ((int64_t) cell_column(cells[i]) - range.min_column) * height +
				  ((int64_t) cell_row(cells[i]) - range.min_row);
	}
	for (int pass = 0; pass < passes; pass++)
	{
		uint32_t *ordered = order_by_digit(keys, rows, count, pass * digit_bits, digit_bits);

		host_free(rows);
		rows = ordered;
	}
	return rows;
}

void
readings_sort_by_cell(Readings *readings)
{
	Array	  arrays[MAX_ARRAYS];
	int		  array_count = list_arrays(readings, true, arrays);
	CellRange range;
	uint64_t *scratch;
	uint32_t *rows;

	if (!needs_sorting(readings->cells, readings->count, &range))
		return;
	scratch = HOST_ARRAY(uint64_t, readings->count);
	rows = order_by_cell(readings->cells, readings->count, range, scratch);
	for (int i = 0; i < array_count; i++)
	{
		void *items = array_items(arrays[i]);

		copy_items(scratch, items, arrays[i].item_size, (Selection){rows, 0, readings->count});
		memcpy(items, scratch, readings->count * arrays[i].item_size);
	}
	host_free(rows);
	host_free(scratch);
}

Readings *
readings_sorted_by_cell(const Readings *readings)
{
	Readings *sorted =
		readings_create(readings->srid, readings->measure_count, readings->dimension_count);
	Selection all = {NULL, 0, readings->count};
	CellRange range;

	if (needs_sorting(readings->cells, readings->count, &range))
	{
		uint64_t *keys = HOST_ARRAY(uint64_t, readings->count);

		all.rows = order_by_cell(readings->cells, readings->count, range, keys);
		host_free(keys);
	}
	append_rows(sorted, readings, all);
	host_free((void *) all.rows);
	return sorted;
}
