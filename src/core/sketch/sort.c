/* The two instances of sort_template.h. */
#include "core/sketch/sort.h"

/* Runs up to this long are left to the insertion sort. */
#define SHORT_RUN 24

#define MAX_RADIX_BITS 11

#define SORT sort_keys
#define SORT_SPREAD spread_keys
#define SORT_ITEM Key
#define SORT_KEY(item) (item)
#include "core/sketch/sort_template.h"

#define SORT sort_steps
#define SORT_SPREAD spread_steps
#define SORT_ITEM Step
#define SORT_KEY(item) ((item).key)
#include "core/sketch/sort_template.h"
