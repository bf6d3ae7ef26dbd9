/* A measure stores only the values that it has, and a dimension only the labels that it uses. */
#include "core/detail/attributes.h"
#include "core/detail/distinct.h"

static void
write_values(ByteWriter *writer, const double *values, size_t count, bool quickly)
{
	if (quickly)
		reals_write_quickly(writer, values, count);
	else
		reals_write(writer, values, NULL, count);
}

static void
write_measure_with_nulls(ByteWriter *writer, const double *values, const bool *nulls, size_t count,
						 bool quickly)
{
	double	present[COLUMN_MAX_VALUES];
	uint8_t null_bits[COLUMN_MAX_VALUES / 8] = {0};
	size_t	null_bytes = (count + 7) / 8;
	size_t	present_count = 0;

	for (size_t i = 0; i < count; i++)
	{
		null_bits[i / 8] |= nulls[i] << i % 8;
		present[present_count] = values[i];
		present_count += !nulls[i];
	}
	write_varint(writer, count - present_count);
	if (present_count > 0 && present_count < count)
	{
		memcpy(writer_reserve(writer, null_bytes), null_bits, null_bytes);
		writer->length += null_bytes;
	}
	write_values(writer, present, present_count, quickly);
}

/* The codes of a small dictionary need no hashing. */
static void
find_distinct_codes(Distinct *distinct, const uint32_t *codes, const Dictionary *dictionary,
					size_t count)
{
	int64_t	 keys[COLUMN_MAX_VALUES];
	uint16_t numbers[COLUMN_MAX_VALUES]; /* each plus 1 */

	if (dictionary->count >= COLUMN_MAX_VALUES)
	{
		for (size_t i = 0; i < count; i++)
			keys[i] = codes[i];
		find_distinct(distinct, keys, count, count);
		return;
	}
	memset(numbers, 0, (dictionary->count + 1) * sizeof(numbers[0]));
	distinct->count = 0;
	for (size_t i = 0; i < count; i++)
	{
		if (numbers[codes[i]] == 0)
		{
			distinct->first_rows[distinct->count++] = (uint16_t) i;
			numbers[codes[i]] = (uint16_t) distinct->count;
		}
		distinct->numbers[i] = numbers[codes[i]] - 1;
	}
}

static void
write_labels(ByteWriter *writer, const uint32_t *codes, const Dictionary *dictionary, size_t count)
{
	Distinct distinct;
	int64_t	 numbers[COLUMN_MAX_VALUES];
	uint16_t stored_codes[COLUMN_MAX_VALUES];
	size_t	 label_count = 0;
	size_t	 text_length = 0;
	uint8_t *out;

	find_distinct_codes(&distinct, codes, dictionary, count);
	for (size_t i = 0; i < distinct.count; i++)
	{
		Label label = dictionary_label(dictionary, codes[distinct.first_rows[i]]);

		text_length += label.length;
		if (label.text != NULL)
			numbers[label_count++] = (int64_t) text_length;
		stored_codes[i] = label.text != NULL ? label_count : 0;
	}
	write_varint(writer, label_count);
	integers_write(writer, numbers, label_count);

	out = writer_reserve(writer, text_length);
	for (size_t i = 0; i < distinct.count; i++)
	{
		Label label = dictionary_label(dictionary, codes[distinct.first_rows[i]]);

		if (label.text != NULL)
			memcpy(out, label.text, label.length);
		out += label.length;
	}
	writer_advance(writer, out);

	for (size_t i = 0; i < count; i++)
		numbers[i] = stored_codes[distinct.numbers[i]];
	integers_write(writer, numbers, count);
}

void
attributes_write(ByteWriter *writer, const Readings *readings, size_t first, size_t count,
				 bool quickly)
{
	for (int m = 0; m < readings->measure_count; m++)
	{
		const double *values = readings->measures[m] + first;

		if (readings->nulls[m] != NULL)
			write_measure_with_nulls(writer, values, readings->nulls[m] + first, count, quickly);
		else
		{
			write_varint(writer, 0);
			write_values(writer, values, count, quickly);
		}
	}
	for (int d = 0; d < readings->dimension_count; d++)
		write_labels(writer, readings->codes[d] + first, &readings->dictionaries[d], count);
}

static size_t
nulls_before(const uint8_t *null_bits, size_t row)
{
	size_t count = 0;
	size_t byte = 0;

	for (; byte + 8 <= row / 8; byte += 8)
		count += __builtin_popcountll(load_uint64(null_bits + byte));
	for (; byte < row / 8; byte++)
		count += __builtin_popcount(null_bits[byte]);
	return row % 8 == 0 ? count : count + __builtin_popcount(null_bits[byte] & low_bits(row % 8));
}

static void
open_measure(MeasureColumn *column, ByteReader *reader, size_t count)
{
	column->null_count = take_count(reader, 0, count);
	column->null_bits = NULL;
	if (column->null_count > 0 && column->null_count < count)
	{
		column->null_bits = take_bytes(reader, (count + 7) / 8);
		if (nulls_before(column->null_bits, count) != column->null_count)
			detail_corrupt("a measure's nulls are miscounted");
	}
	reals_open(&column->values, reader, count - column->null_count, false);
}

static void
open_labels(LabelColumn *column, ByteReader *reader, size_t count)
{
	column->label_count = (uint32_t) take_count(reader, 0, count);
	integers_open(&column->ends, reader, column->label_count);
	column->text_length =
		column->label_count > 0 ? (size_t) integer_at(&column->ends, column->label_count - 1) : 0;
	column->text = (const char *) take_bytes(reader, column->text_length);
	integers_open(&column->codes, reader, count);
}

void
attributes_open(Frame *frame, MeasureColumn *measures, LabelColumn *dimensions)
{
	for (int m = 0; m < frame->measure_count; m++)
		open_measure(&measures[m], &frame->body, frame->count);
	for (int d = 0; d < frame->dimension_count; d++)
		open_labels(&dimensions[d], &frame->body, frame->count);
}

/* Whole runs move at once, so the cost follows the NULLs and not the readings. */
static void
spread_values(const uint8_t *null_bits, size_t first, size_t count, size_t null_count,
			  double *values, bool *nulls)
{
	size_t done = 0;

	memset(nulls, false, count * sizeof(bool));
	for (size_t byte = first / 8; null_count > 0; byte++)
		for (unsigned bits = null_bits[byte]; bits != 0 && null_count > 0; bits &= bits - 1)
		{
			size_t row = 8 * byte + __builtin_ctz(bits);

			if (row < first)
				continue;
			row -= first;
			memmove(values + done, values + done + null_count--, (row - done) * sizeof(double));
			values[row] = 0;
			nulls[row] = true;
			done = row + 1;
		}
}

size_t
measure_read(const MeasureColumn *column, size_t first, size_t count, double *values, bool *nulls)
{
	size_t skipped;
	size_t null_count;

	if (column->null_count == 0)
	{
		reals_read(&column->values, first, count, NULL, values);
		return 0;
	}
	if (column->null_bits == NULL)
	{
		memset(values, 0, count * sizeof(double));
		memset(nulls, true, count * sizeof(bool));
		return count;
	}
	skipped = nulls_before(column->null_bits, first);
	null_count = nulls_before(column->null_bits, first + count) - skipped;

	/* The values go to the end, and each then moves down to its row, never past one still to move.
	 */
	reals_read(&column->values, first - skipped, count - null_count, NULL, values + null_count);
	if (null_count > 0)
		spread_values(column->null_bits, first, count, null_count, values, nulls);
	return null_count;
}

Label
label_of_code(const LabelColumn *column, uint32_t code)
{
	uint64_t start;
	uint64_t end;

	if (code == 0)
		return NO_LABEL;
	start = code > 1 ? integer_at(&column->ends, code - 2) : 0;
	end = integer_at(&column->ends, code - 1);
	if (start > end || end > column->text_length || end - start > LABEL_MAX_BYTES)
		detail_corrupt("a label is out of place");
	return (Label){column->text + start, end - start};
}

static void
decode_labels(const LabelColumn *column, size_t count, Dictionary *dictionary, uint32_t *codes)
{
	uint32_t recoded[COLUMN_MAX_VALUES + 1];

	for (uint32_t code = 0; code <= column->label_count; code++)
		recoded[code] = dictionary_code(dictionary, label_of_code(column, code));
	indexes_read(&column->codes, 0, count, column->label_count + 1, codes);
	for (size_t i = 0; i < count; i++)
		codes[i] = recoded[codes[i]];
}

void
attributes_decode(Readings *into, size_t row, size_t count, const MeasureColumn *measures,
				  const LabelColumn *dimensions)
{
	for (int m = 0; m < into->measure_count; m++)
	{
		double *values = into->measures[m] + row;

		if (measures[m].null_count > 0)
			measure_read(&measures[m], 0, count, values, readings_nulls(into, m) + row);
		else
		{
			reals_read(&measures[m].values, 0, count, NULL, values);
			if (into->nulls[m] != NULL)
				memset(into->nulls[m] + row, 0, count * sizeof(bool));
		}
	}
	for (int d = 0; d < into->dimension_count; d++)
		decode_labels(&dimensions[d], count, &into->dictionaries[d], into->codes[d] + row);
}
