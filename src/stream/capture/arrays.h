/* Readings that arrive as parallel arrays. */
#ifndef SQM_STREAM_CAPTURE_ARRAYS_H
#define SQM_STREAM_CAPTURE_ARRAYS_H

#include "stream/capture/writer.h"

/* What is left of an array of 8-byte elements. NULLs take no room in it. */
typedef struct ArrayColumn
{
	const char	*next;
	const bits8 *present; /* NULL if all are */
} ArrayColumn;

typedef struct ReadingArrays
{
	ArrayColumn times;
	ArrayColumn xs;
	ArrayColumn ys;
	ArrayColumn values;
	Label		label;
	int			count;
	int			position;
} ReadingArrays;

/* The next reading. Those that lack something are counted as skipped. */
extern bool arrays_next(ReadingArrays *arrays, Writer *writer, Reading *reading);

/* Go forward to a position, and count nothing on the way. */
extern void arrays_advance(ReadingArrays *arrays, int position);

/*
 * A whole column as a plain array. It has "filler" for each NULL, and wherever "wanted", if that is
 * set, lacks the bit. It is copied only if need be.
 */
extern const void *column_filled(ArrayColumn column, int count, const void *filler,
								 const bits8 *wanted);

/* Returns how many were written. */
extern int64 arrays_write_all(ReadingArrays *arrays, Writer *writer);

#endif
