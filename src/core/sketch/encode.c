/* Writing the stored form. */
#include <float.h>

#include "core/sketch/format.h"

#define MAX_HEADER_BYTES (2 + 5 * VARINT_MAX_BYTES + 4 * sizeof(double))
#define MAX_ENTRY_BYTES (3 * (size_t) VARINT_MAX_BYTES)

/* For a number below 2^51. Unlike rint(), this needs no call on processors without SSE4.1. */
static inline double
round_small(double number)
{
	return (number + 0x1.8p52) - 0x1.8p52;
}

static bool
is_decimal(Key key, int decimals)
{
	double scaled = key_value(key) * decimal_units[decimals];

	return fabs(scaled) <= (double) MAX_DECIMAL_CODE &&
		   key_from_value(round_small(scaled) / decimal_units[decimals]) == key;
}

static bool
is_float4(Key key)
{
	double value = key_value(key);

	return !isfinite(value) || (fabs(value) <= FLT_MAX && (double) (float) value == value);
}

/* The first coding that gives every value back, bit for bit. */
static int
choose_coding(const Entry *entries, size_t count)
{
	int decimals = 0;

	for (size_t i = 0; i < count && decimals <= MAX_DECIMALS; i++)
		while (decimals <= MAX_DECIMALS && !is_decimal(entries[i].key, decimals))
			decimals++;

	/* More places keep a value exact unless they make it too long, and the ends are the longest. */
	if (decimals == 0 || (decimals <= MAX_DECIMALS && is_decimal(entries[0].key, decimals) &&
						  is_decimal(entries[count - 1].key, decimals)))
		return decimals;
	for (size_t i = 0; i < count; i++)
		if (!is_float4(entries[i].key))
			return CODING_FLOAT8;
	return CODING_FLOAT4;
}

static int
choose_shape(const Sketch *sketch)
{
	if (sure_count(sketch) == sketch->entry_count)
		return SHAPE_DISTINCT;
	if (summary_is_exact(sketch->entries, sketch->entry_count))
		return SHAPE_EXACT;
	return sketch->sum.scaled ? SHAPE_SCALED_SUM : SHAPE_SUMMARY;
}

static int64_t
code_from_key(Key key, int coding)
{
	float	value;
	int32_t bits;

	if (coding == CODING_FLOAT8)
		return key;
	if (coding != CODING_FLOAT4)
		return (int64_t) round_small(key_value(key) * decimal_units[coding]);
	if (key == KEY_NAN)
		return FLOAT4_CODE_NAN;
	value = (float) key_value(key);
	memcpy(&bits, &value, sizeof(bits));
	return flip_negative_float4(bits);
}

static uint8_t *
put_epsilon(uint8_t *out, double epsilon)
{
	double units = round_small(epsilon * EPSILON_UNITS);

	if (units / EPSILON_UNITS == epsilon)
		return put_varint(out, (uint64_t) units);
	return put_double(put_varint(out, 0), epsilon);
}

static uint8_t *
put_header(uint8_t *out, const Sketch *sketch, int coding, int shape)
{
	SketchLoss loss = sure_loss(sketch);
	int64_t	   count = sure_count(sketch);
	int		   flags = coding | shape;

	if (sketch->epsilon != SKETCH_DEFAULT_EPSILON)
		flags |= FLAG_EPSILON;
	if (sketch->withheld != 0)
		flags |= FLAG_WITHHELD;
	if (loss.extra != 0 || loss.missing != 0 || loss.variance != 0)
		flags |= FLAG_LOSS;

	*out++ = VERSION_PLAIN;
	*out++ = flags;
	out = put_varint(out, count);
	if (shape != SHAPE_DISTINCT)
		out = put_varint(out, sketch->entry_count);
	if (flags & FLAG_EPSILON)
		out = put_epsilon(out, sketch->epsilon);
	if (flags & FLAG_WITHHELD)
		out = put_double(out, fmin(sketch->withheld, sketch->epsilon * (double) count));
	if (flags & FLAG_LOSS)
		out = put_double(put_varint(put_varint(out, loss.extra), loss.missing), loss.variance);

	/* Processors differ in the NaN that they compute. */
	if (shape >= SHAPE_SUMMARY)
		out = put_double(out, key_value(key_from_value(sketch->sum.total)));
	return out;
}

/* Version 1 of a flushed sketch, leaving out its doubtful readings. */
static uint8_t *
put_summary(uint8_t *out, const Sketch *sketch)
{
	size_t	 count = sketch->entry_count;
	int		 coding = choose_coding(sketch->entries, count);
	int		 shape = choose_shape(sketch);
	uint8_t *next = put_header(out, sketch, coding, shape);
	int64_t	 previous = 0;

	for (size_t i = 0; i < count; i++)
	{
		Step	step = entry_step(sketch->entries, i);
		int64_t code = code_from_key(step.key, coding);

		check_cancel_at(i);
		if (i > 0)
			next = put_varint(next, (uint64_t) code - (uint64_t) previous);
		else if (coding == CODING_FLOAT8)
			next = put_double(next, key_value(step.key));
		else
			next = put_signed_varint(next, code);
		previous = code;
		if (shape >= SHAPE_EXACT)
			next = put_varint(next, step.least);
		if (shape >= SHAPE_SUMMARY)
			next = put_signed_varint(next, step.most - step.least);
	}
	return next;
}

int
sketch_format_version(const Sketch *sketch)
{
	return has_doubt(sketch) ? VERSION_WITH_DOUBT : VERSION_PLAIN;
}

size_t
sketch_encoded_limit(Sketch *sketch)
{
	size_t entries = sketch_entry_count(sketch);
	size_t headers =
		has_doubt(sketch) ? 1 + VARINT_MAX_BYTES + 2 * MAX_HEADER_BYTES : MAX_HEADER_BYTES;

	/* Each of two summaries may be within the limit, and their total not. */
	if (entries > SKETCH_MAX_ENTRIES)
		host_fail(FAIL_LIMIT, "a sketch holds at most %d entries, not %zu", SKETCH_MAX_ENTRIES,
				  entries);
	return headers + entries * MAX_ENTRY_BYTES;
}

size_t
sketch_encode(Sketch *sketch, uint8_t *out)
{
	uint8_t *next = out;

	sketch_flush(sketch);
	if (has_doubt(sketch))
	{
		*next++ = VERSION_WITH_DOUBT;
		next = put_varint(next, sketch->doubtful->count);
	}
	next = put_summary(next, sketch);
	if (has_doubt(sketch))
		next = put_summary(next, sketch->doubtful);
	return (size_t) (next - out);
}
