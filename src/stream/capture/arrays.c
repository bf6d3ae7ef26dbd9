/* Readings that arrive as parallel arrays. */
#include "postgres.h"

#include "miscadmin.h"

#include "stream/capture/arrays.h"

static inline bool
is_present(const bits8 *present, int position)
{
	return present == NULL || present[position / 8] & 1 << position % 8;
}

static inline bool
take_element(ArrayColumn *column, int position, void *element)
{
	if (!is_present(column->present, position))
		return false;
	memcpy(element, column->next, sizeof(int64));
	column->next += sizeof(int64);
	return true;
}

bool
arrays_next(ReadingArrays *arrays, Writer *writer, Reading *reading)
{
	reading->labels[0] = arrays->label;
	reading->present = 1;
	reading->source = (SourcePoint){0};
	while (arrays->position < arrays->count)
	{
		int	 position = arrays->position++;
		bool whole = take_element(&arrays->times, position, &reading->time);
		bool has_value;

		whole &= take_element(&arrays->xs, position, &reading->x);
		whole &= take_element(&arrays->ys, position, &reading->y);
		has_value = take_element(&arrays->values, position, &reading->values[0]);
		CHECK_FOR_INTERRUPTS();
		if (whole && has_value && reading_locate(reading, writer_stream(writer)))
			return true;
		problem_log_skip(writer_problems(writer), !has_value ? SKIP_NULL_VALUE
												  : whole	 ? SKIP_OFF_GRID
															 : SKIP_NO_POSITION);
	}
	return false;
}

static void
advance_column(ArrayColumn *column, int from, int to)
{
	int elements = to - from;

	for (int position = from; column->present != NULL && position < to; position++)
		elements -= !is_present(column->present, position);
	column->next += sizeof(int64) * elements;
}

void
arrays_advance(ReadingArrays *arrays, int position)
{
	advance_column(&arrays->times, arrays->position, position);
	advance_column(&arrays->xs, arrays->position, position);
	advance_column(&arrays->ys, arrays->position, position);
	advance_column(&arrays->values, arrays->position, position);
	arrays->position = position;
}

const void *
column_filled(ArrayColumn column, int count, const void *filler, const bits8 *wanted)
{
	int64 *filled;

	if (column.present == NULL && wanted == NULL)
		return column.next;
	filled = HOST_ARRAY(int64, count);
	for (int position = 0; position < count; position++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!take_element(&column, position, &filled[position]) || !is_present(wanted, position))
			memcpy(&filled[position], filler, sizeof(int64));
	}
	return filled;
}

int64
arrays_write_all(ReadingArrays *arrays, Writer *writer)
{
	Reading reading;
	int64	written = 0;

	for (; arrays_next(arrays, writer, &reading); written++)
		writer_add(writer, &reading);
	return written;
}
