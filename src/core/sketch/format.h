/*
 * The stored form, which docs/formats/sketch.md describes in full.
 *
 *   version, flags, count, [entries], [epsilon], [withheld], [extra, missing, variance], [sum]
 *   then for each entry: its value, [its lower step], [its upper step]
 *
 * A value is stored as a code, an integer that rises with it, and each code after the first as its
 * distance from the one before.
 *
 * That is version 1. A sketch with doubt, and no other, is in version 2:
 *
 *   version, doubtful count, the sure readings and the loss in version 1, the doubtful in version 1
 */
#ifndef SQM_CORE_SKETCH_FORMAT_H
#define SQM_CORE_SKETCH_FORMAT_H

#include "core/bytes.h"
#include "core/sketch/summary.h"

#define VERSION_PLAIN 1
#define VERSION_WITH_DOUBT 2

/* Codings up to MAX_DECIMALS are the number of decimal places that the code holds. */
#define CODING_MASK 0x07
#define MAX_DECIMALS 5
#define CODING_FLOAT4 6
#define CODING_FLOAT8 7

#define SHAPE_MASK 0x18
#define SHAPE_DISTINCT 0x00	  /* every step is one */
#define SHAPE_EXACT 0x08	  /* the two steps of an entry are equal */
#define SHAPE_SUMMARY 0x10	  /* there are gaps, so the sum is stored */
#define SHAPE_SCALED_SUM 0x18 /* the same, with the sum times SUM_SCALE */

#define FLAG_EPSILON 0x20
#define FLAG_WITHHELD 0x40
#define FLAG_LOSS 0x80

/* An epsilon is stored in these units if it is a whole number of them. */
#define EPSILON_UNITS 1e6

/* Decimals of up to fifteen digits survive the trip through a double. */
#define MAX_DECIMAL_CODE INT64_C(999999999999999)

#define FLOAT4_CODE_INFINITY 0x7F800000
#define FLOAT4_CODE_NAN 0x7FC00000

static const double decimal_units[MAX_DECIMALS + 1] = {1, 1e1, 1e2, 1e3, 1e4, 1e5};

/* As flip_negative(), for the bits of a float4. */
static inline int32_t
flip_negative_float4(int32_t bits)
{
	return bits ^ ((bits >> 31) & INT32_MAX);
}

#endif
