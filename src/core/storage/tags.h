/*
 * What a sketch is of, besides where and when: a measure, and a label for each dimension.
 * A pack has room for one label, so tags are stored as one.
 */
#ifndef SQM_CORE_STORAGE_TAGS_H
#define SQM_CORE_STORAGE_TAGS_H

#include "core/storage/pack.h"

#define MAX_MEASURES 32
#define MAX_DIMENSIONS 8

/* How many of each a stream has. */
typedef struct Arity
{
	int measures;
	int dimensions;
} Arity;

typedef struct Tags
{
	int	  measure;
	Label labels[MAX_DIMENSIONS];
} Tags;

/* Start from zeroes. */
typedef struct TagBuffer
{
	uint8_t *bytes;
	size_t	 capacity;
} TagBuffer;

/*
 * Only the dimensions in the mask are kept. The first measure with no labels gives NO_LABEL.
 * The result points into the buffer or at a label.
 */
extern Label tags_encode(Arity arity, int measure, const Label *labels, unsigned mask,
						 TagBuffer *buffer);

/* Its labels point into the argument. */
extern void tags_decode(Arity arity, Label stored, Tags *tags);

#define ALL_DIMENSIONS ((1U << MAX_DIMENSIONS) - 1)

#endif
