/* The readings of a sketch whose values lie in a range. */
#ifndef SQM_CORE_SKETCH_SLICE_H
#define SQM_CORE_SKETCH_SLICE_H

#include "core/sketch/key.h"
#include "core/sketch/sketch.h"

/* Both ends are included. */
typedef struct KeyRange
{
	Key least;
	Key greatest;
} KeyRange;

#define ALL_KEYS ((KeyRange){KEY_MINUS_INFINITY, KEY_NAN})

/* Exact if "from" is, or if the range holds all of it or none. Otherwise the loss is recorded. */
extern void sketch_merge_slice(Sketch *into, Sketch *from, KeyRange range, bool as_doubtful);

#endif
