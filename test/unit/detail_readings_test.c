/* Readings in memory, against brute force. */
#include <stdio.h>

#include "detail_samples.h"
#include "harness.h"

static void
labels_are_interned(void)
{
	Readings *readings = readings_create(0, 0, 1);
	char	  text[16];
	Label	  too_long = {host_alloc_zero(LABEL_MAX_BYTES + 1), LABEL_MAX_BYTES + 1};

	for (int i = 0; i < 3000; i++)
	{
		Label label = {text, snprintf(text, sizeof(text), "route %d", i % 1000)};

		append_row(readings, 0, 0, 0, NULL, 0, &label);
		CHECK(readings->codes[0][i] == i % 1000 + 1U, "row %d", i);
		CHECK(label_compare(dictionary_label(readings->dictionaries, i % 1000 + 1), label) == 0,
			  "row %d", i);
	}
	CHECK(dictionary_code(readings->dictionaries, NO_LABEL) == 0 &&
			  dictionary_code(readings->dictionaries, (Label){"", 0}) == 1001,
		  "an empty label is not NULL");
	CHECK_FAILS(append_row(readings, 0, 0, 0, NULL, 0, &too_long), "at most 65536");
	CHECK(readings->count == 3000, "a failure added a row");
	CHECK_FAILS(readings_create(0, 33, 0), "at most 32");
	CHECK_FAILS(readings_create(0, 1, 9), "at most 8");
	CHECK_FAILS(readings_reserve(readings, READINGS_MAX_COUNT), "at most 2147483647");
}

static void
memory_is_counted_and_freed(void)
{
	Readings *readings = varied_readings(16, 500);

	locate_and_sort(readings, SAMPLE_CELL_SIZE);
	CHECK(readings_memory(readings) == bytes_allocated(), "%zu bytes", readings_memory(readings));
	readings_reset(readings);
	CHECK(readings->count == 0 && readings_memory(readings) == bytes_allocated(), "after a reset");
	readings_free(readings);
	CHECK(bytes_allocated() == 0, "%zu bytes leaked", bytes_allocated());
}

static void
forgotten_nulls_do_not_return(void)
{
	Readings *readings = readings_create(0, 1, 0);
	Readings *other = readings_create(0, 1, 0);
	double	  value = 7;

	append_row(other, 0, 0, 0, &value, 0, NULL);
	append_row(readings, 0, 0, 0, &value, 1, NULL);
	append_row(readings, 0, 0, 0, &value, 1, NULL);
	CHECK(readings->nulls[0][0] && readings->measures[0][0] == 0, "a NULL");
	readings->count = 0;
	append_row(readings, 0, 0, 0, &value, 0, NULL);
	readings_append_range(readings, other, 0, 1);
	check_same_row(readings, 0, other, 0);
	check_same_row(readings, 1, other, 0);
}

static void
rows_are_copied_and_filtered(void)
{
	for (int number = 0; number < 36; number++)
	{
		Random	  random = random_from_seed(number);
		Readings *from = varied_readings(number, 200);
		Readings *into = readings_create(1, from->measure_count, from->dimension_count);
		uint32_t  rows[100];
		bool	  keep[150];
		size_t	  kept = 0;

		if (number % 2)
			locate_and_sort(from, SAMPLE_CELL_SIZE);
		for (size_t i = 0; i < 100; i++)
		{
			rows[i] = random_below(&random, 200);
			readings_append_range(into, from, rows[i], 1);
		}
		readings_append_range(into, from, 120, 50);
		CHECK(into->count == 150 && into->located == from->located && into->srid == from->srid,
			  "case %d", number);
		for (size_t i = 0; i < 150; i++)
			keep[i] = random_below(&random, 4) < (uint64_t) number % 5;
		readings_filter(into, keep);
		for (size_t i = 0; i < 150; i++)
			if (keep[i])
				check_same_row(into, kept++, from, i < 100 ? rows[i] : i + 20);
		CHECK(into->count == kept, "case %d", number);
	}
}

static void
unlike_rows_are_refused(void)
{
	Readings *into = varied_readings(12, 5);

	CHECK_FAILS(readings_append_range(into, varied_readings(1, 5), 0, 5),
				"2 measures and 1 dimensions, not 1 and 0");
	CHECK_FAILS(readings_append_range(into, varied_readings(0, 5), 0, 5), "SRID -1, not 4326");
	locate_and_sort(into, SAMPLE_CELL_SIZE);
	readings_append_range(into, varied_readings(24, 5), 0, 5);
	CHECK(into->count == 10 && !into->located, "some rows have no cell");
}

/* The position less its floor rounds only just below zero, where it must stay under 1. */
static uint32_t
expected_pixel(double coordinate, double size)
{
	double position = grid_position(coordinate, size);

	return (uint32_t) fmin(floor(65536 * (position - floor(position))), 65535);
}

static void
locating_agrees_with_the_grid(void)
{
	static const double edges[] = {-0x1p-1074, -1e-30,		 1,		  -1,		  0.5,
								   0x1p31,	   0x1p31 - 0.5, -0x1p31, 1 - 0x1p31, 0.5 - 0x1p31};
	Random				random = random_from_seed(1);
	Readings		   *readings = readings_create(0, 0, 0);
	bool				keep[2000];

	for (size_t i = 0; i < 1000; i++)
	{
		double coordinate = i < 10 ? edges[i] : draw_real(&random, i % REAL_KINDS);

		append_row(readings, 0, coordinate, 0.25, NULL, 0, NULL);
		append_row(readings, 0, -3.5, coordinate, NULL, 0, NULL);
	}
	for (int round = 0; round < 3; round++)
	{
		double size = (double[]){1, 0.1, 250}[round];
		size_t without_cell = readings_locate(readings, readings->xs, readings->ys, size, keep);

		for (size_t i = 0; i < readings->count; i++)
		{
			double x = readings->xs[i];
			double y = readings->ys[i];
			CellId cell;

			CHECK(keep[i] == cell_of_point(x, y, size, &cell), "%g, %g", x, y);
			without_cell -= !keep[i];
			CHECK(!keep[i] || (readings->cells[i] == cell &&
							   readings->pixels[i] == pixel_of_point(x, y, size) &&
							   readings->pixels[i] ==
								   (expected_pixel(x, size) << 16 | expected_pixel(y, size))),
				  "%g, %g", x, y);
		}
		CHECK(without_cell == 0, "rows without a cell are miscounted");
	}
}

static void
sorting_is_stable(void)
{
	for (int number = 0; number < 18; number++)
	{
		Readings *original = varied_readings(number, number < 3 ? number : 1500);
		Readings *sorted = readings_create(0, original->measure_count, original->dimension_count);
		bool	  keep[1500];

		readings_locate(original, original->xs, original->ys, SAMPLE_CELL_SIZE, keep);
		for (size_t i = 0; i < original->count; i++)
			original->times[i] = (int64_t) i;
		if (number == 8)
		{
			original->cells[0] = cell_at(GRID_MAX_INDEX, GRID_MAX_INDEX);
			original->cells[1] = cell_at(-GRID_MAX_INDEX, -GRID_MAX_INDEX);
		}
		readings_append_range(sorted, original, 0, original->count);
		readings_sort_by_cell(sorted);
		for (size_t i = 0; i < original->count; i++)
		{
			check_same_row(sorted, i, original, sorted->times[i]);
			CHECK(i == 0 || sorted->cells[i - 1] < sorted->cells[i] ||
					  (sorted->cells[i - 1] == sorted->cells[i] &&
					   sorted->times[i - 1] < sorted->times[i]),
				  "case %d, row %zu", number, i);
		}
	}
}

int
main(void)
{
	RUN(labels_are_interned);
	RUN(memory_is_counted_and_freed);
	RUN(forgotten_nulls_do_not_return);
	RUN(rows_are_copied_and_filtered);
	RUN(unlike_rows_are_refused);
	RUN(locating_agrees_with_the_grid);
	RUN(sorting_is_stable);
	return 0;
}
