/* The stored columns of what a reading says: measures, which may be NULL, and dimensions' labels.
 */
#ifndef SQM_CORE_DETAIL_ATTRIBUTES_H
#define SQM_CORE_DETAIL_ATTRIBUTES_H

#include "core/detail/reals.h"

typedef struct MeasureColumn
{
	size_t		   null_count;
	const uint8_t *null_bits; /* only if some are NULL and some are not */
	Reals		   values;	  /* of those that are not */
} MeasureColumn;

typedef struct LabelColumn
{
	uint32_t	label_count;
	Integers	ends; /* of each label in the text */
	const char *text;
	size_t		text_length;
	Integers	codes;
} LabelColumn;

/* Every measure and then every dimension, of a range of rows. */
extern void attributes_write(ByteWriter *writer, const Readings *readings, size_t first,
							 size_t count, bool quickly);
extern void attributes_open(Frame *frame, MeasureColumn *measures, LabelColumn *dimensions);

/* Fill them in from "row" on, where there must be room. */
extern void attributes_decode(Readings *into, size_t row, size_t count,
							  const MeasureColumn *measures, const LabelColumn *dimensions);

/* Returns how many are NULL, and touches "nulls" only if any are. */
extern size_t measure_read(const MeasureColumn *column, size_t first, size_t count, double *values,
						   bool *nulls);
extern Label  label_of_code(const LabelColumn *column, uint32_t code);

#endif
