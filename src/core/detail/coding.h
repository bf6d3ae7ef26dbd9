/* The integers that stand for float8 values, under each RealCoding. */
#ifndef SQM_CORE_DETAIL_CODING_H
#define SQM_CORE_DETAIL_CODING_H

#include "core/detail/reals.h"
#include "core/sketch/key.h"

/* The last power of ten that a float8 holds exactly. */
#define MAX_DECIMALS 22
#define LAST_CODING (REAL_DECIMAL + MAX_DECIMALS)

/*
 * Adding this rounds a number below DECIMAL_LIMIT to an integer, and leaves that in the low bits.
 * So both conversions are an addition and a subtraction, which every vector unit has.
 */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS UINT64_C(0x4338000000000000)
#define DECIMAL_LIMIT (INT64_C(1) << 51)

static inline double
coding_scale(unsigned coding)
{
	static const double powers[MAX_DECIMALS + 1] = {1e0,  1e1,	1e2,  1e3,	1e4,  1e5,	1e6,  1e7,
													1e8,  1e9,	1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
													1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

	return coding < REAL_DECIMAL ? 1 : powers[coding - REAL_DECIMAL];
}

static inline double
double_of_bits(uint64_t bits)
{
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline int32_t
flip_negative_float4(int32_t bits)
{
	return bits ^ ((bits >> 31) & INT32_MAX);
}

/* Any value has a number, but only one that coding_holds() comes back from it. */
static inline int64_t
number_of_value(double value, unsigned coding)
{
	float	narrow;
	int32_t bits;

	if (coding >= REAL_DECIMAL)
		return (int64_t) ((uint64_t) bits_of(value * coding_scale(coding) + ROUNDER) -
						  ROUNDER_BITS);
	if (coding != REAL_FLOAT4)
		return coding == REAL_ORDERED ? flip_negative(bits_of(value)) : bits_of(value);
	narrow = (float) value;
	memcpy(&bits, &narrow, sizeof(bits));
	return flip_negative_float4(bits);
}

static inline double
value_of_number(int64_t number, unsigned coding)
{
	int32_t bits = flip_negative_float4((int32_t) number);
	float	narrow;

	/* Dividing rounds as reading the decimal's text did. Multiplying by a tenth would not. */
	if (coding >= REAL_DECIMAL)
		return (double_of_bits(number + ROUNDER_BITS) - ROUNDER) / coding_scale(coding);
	if (coding != REAL_FLOAT4)
		return double_of_bits(coding == REAL_ORDERED ? flip_negative(number) : number);
	memcpy(&narrow, &bits, sizeof(narrow));
	return narrow;
}

/* Processors differ in what arithmetic does to a NaN, so only the codings of bits hold one. */
static inline bool
coding_holds(double value, unsigned coding)
{
	return coding < REAL_FLOAT4 ||
		   (bits_of(value_of_number(number_of_value(value, coding), coding)) == bits_of(value) &&
			(coding == REAL_FLOAT4 ? !isnan(value)
								   : fabs(value * coding_scale(coding)) < DECIMAL_LIMIT - 1));
}

#endif
