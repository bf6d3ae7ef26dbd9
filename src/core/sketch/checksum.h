/*
 * A checksum of some values, in any order: the sum of a hash of each. Unlike their own sum it has
 * no rounding and no NaN, and two changes cancel only by a chance of about 2^-64. It is stored, so
 * the hash can never change.
 */
#ifndef SQM_CORE_SKETCH_CHECKSUM_H
#define SQM_CORE_SKETCH_CHECKSUM_H

#include "core/random.h"
#include "core/sketch/key.h"
#include "core/sketch/sketch.h"

/* It speaks for a sketch only if it covers as many readings as that holds. Start from zeroes. */
typedef struct Checksum
{
	uint64_t sum;
	int64_t	 readings;
} Checksum;

/* Minus zero equals zero in SQL, so an UPDATE from one to the other is no change. */
static inline Key
key_without_minus_zero(Key key)
{
	return key == key_from_number(-0.0) ? 0 : key;
}

static inline Checksum
checksum_of_key(Key key, int64_t readings)
{
	/* The offset keeps zero from hashing to zero. */
	uint64_t hash =
		random_mix((uint64_t) key_without_minus_zero(key) + UINT64_C(0x9E3779B97F4A7C15));

	return (Checksum){hash * (uint64_t) readings, readings};
}

static inline Checksum
checksum_of_value(double value)
{
	return checksum_of_key(key_from_value(value), 1);
}

static inline void
checksum_add(Checksum *checksum, Checksum more)
{
	checksum->sum += more.sum;
	checksum->readings += more.readings;
}

/* An exact sketch still has all of its values. */
extern bool sketch_is_exact(Sketch *sketch);

/* That of an exact sketch. Any other gives one that covers nothing. */
extern Checksum sketch_checksum(Sketch *sketch);

/* sketch_merge_encoded(), which also returns sketch_checksum() of the stored sketch. */
extern Checksum sketch_merge_checksummed(Sketch *into, const uint8_t *bytes, size_t length);

#endif
