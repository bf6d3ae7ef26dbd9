/* A stored column of float8 values, each of which comes back bit for bit. */
#ifndef SQM_CORE_DETAIL_REALS_H
#define SQM_CORE_DETAIL_REALS_H

#include "core/detail/integers.h"

/* How a value becomes an integer. These numbers are stored. */
typedef enum RealCoding
{
	REAL_PLAIN,	  /* its bits, in a whole word */
	REAL_ORDERED, /* its bits, made to rise with it, so that near values are near integers */
	REAL_FLOAT4,  /* the same, of the float4 that equals it */
	REAL_DECIMAL, /* itself; and REAL_DECIMAL + e is the value times 10^e */
} RealCoding;

typedef struct Reals
{
	unsigned coding;
	bool	 is_relative; /* each number is less that of an anchor, which the reader supplies */
	Integers numbers;
	size_t	 exception_count; /* values that the coding cannot hold */
	const uint8_t *exceptions;
	size_t	 dictionary_size; /* unless 0, the above are distinct values, and these pick them */
	Integers indexes;
} Reals;

/* Takes the first coding that suits the values. */
extern void reals_write_quickly(ByteWriter *writer, const double *values, size_t count);

/* The same, relative to the anchors if there are any. */
extern void reals_write_anchored(ByteWriter *writer, const double *values, const double *anchors,
								 size_t count);

/* Takes the shortest of all. Anchors are optional: a guess at each value, and never NaN. */
extern void reals_write(ByteWriter *writer, const double *values, const double *anchors,
						size_t count);

extern void reals_open(Reals *column, ByteReader *reader, size_t count, bool has_anchors);

/* Only a relative column looks at anchors. Like the values, they are those of the range. */
extern void	  reals_read(const Reals *column, size_t first, size_t count, const double *anchors,
						 double *values);
extern double real_at(const Reals *column, size_t index, double anchor);

#endif
