/* Whether one sketch's readings could be among another's. */
#ifndef SQM_CORE_SKETCH_SUBSET_H
#define SQM_CORE_SKETCH_SUBSET_H

#include "core/sketch/sketch.h"

typedef struct Subset
{
	bool is_possible;		/* false if some reading is surely not among them */
	bool shares_value;		/* some value is known to be in both */
	bool shares_rare_value; /* and the whole may have it only once, so hardly by chance */
} Subset;

extern Subset sketch_subset(Sketch *part, Sketch *whole);

#endif
