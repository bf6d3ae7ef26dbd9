/*
 * Keys: integers that sort as PostgreSQL sorts float8, with NaN above Infinity.
 *
 * Minus zero has a key of its own, just below zero's, so that an answer is always an input.
 * That only splits a tie, and a rank that holds with the tie split holds without.
 */
#ifndef SQM_CORE_SKETCH_KEY_H
#define SQM_CORE_SKETCH_KEY_H

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef int64_t Key;

#define KEY_INFINITY INT64_C(0x7FF0000000000000)
#define KEY_MINUS_INFINITY (~KEY_INFINITY)
#define KEY_NAN INT64_C(0x7FF8000000000000)

/* Above the key of every value. */
#define KEY_END INT64_MAX

/* Negative numbers count downwards, so their magnitude is inverted. This is its own inverse. */
static inline int64_t
flip_negative(int64_t bits)
{
	return bits ^ ((bits >> 63) & INT64_MAX);
}

static inline int64_t
bits_of(double value)
{
	int64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* For a value that is known not to be NaN. */
static inline Key
key_from_number(double value)
{
	return flip_negative(bits_of(value));
}

static inline Key
key_from_value(double value)
{
	return isnan(value) ? KEY_NAN : key_from_number(value);
}

/* The last key at or below a value, and the last below it, in SQL's order: its zeros are equal. */
static inline Key
key_through(double value)
{
	return key_from_value(value == 0 ? 0 : value);
}

static inline Key
key_below(double value)
{
	return key_from_value(value == 0 ? -0.0 : value) - 1;
}

static inline double
key_value(Key key)
{
	int64_t bits = flip_negative(key);
	double	value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

#endif
