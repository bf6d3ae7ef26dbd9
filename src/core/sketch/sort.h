/* Sorting by key, in time that no input order can make worse than linear. */
#ifndef SQM_CORE_SKETCH_SORT_H
#define SQM_CORE_SKETCH_SORT_H

#include "core/sketch/summary.h"

extern void sort_keys(Key *items, size_t count);
extern void sort_steps(Step *items, size_t count);

#endif
