/* Whether one sketch's readings could be among another's. */
#ifndef SQM_CORE_SKETCH_SUBSET_H
#define SQM_CORE_SKETCH_SUBSET_H

#include "core/sketch/sketch.h"

typedef enum Subset
{
	SUBSET_IMPOSSIBLE, /* some reading is surely not among them */
	SUBSET_POSSIBLE,
	SUBSET_SHARES_VALUES, /* possible, and some value is known to be in both */
	SUBSET_WHOLE,		  /* possible, with the same count and sum */
} Subset;

extern Subset sketch_subset(Sketch *part, Sketch *whole);

#endif
