/* Readings that arrive as parallel arrays. */
#ifndef SQM_STREAM_BATCH_H
#define SQM_STREAM_BATCH_H

#include "stream/capture/writer.h"

/* What is left of an array of 8-byte elements. NULLs take no room in it. */
typedef struct BatchColumn
{
	const char	*next;
	const bits8 *present; /* NULL if all are */
} BatchColumn;

typedef struct Batch
{
	BatchColumn times;
	BatchColumn xs;
	BatchColumn ys;
	BatchColumn values;
	Label		label;
	int			count;
	int			position;
} Batch;

/* The next reading. Those that lack something are counted as skipped. */
extern bool batch_next(Batch *batch, Writer *writer, Reading *reading);

/* Returns how many were written. */
extern int64 batch_write_all(Batch *batch, Writer *writer);

#endif
