/* Numbering the distinct values of a column, for the encodings that store each only once. */
#ifndef SQM_CORE_DETAIL_DISTINCT_H
#define SQM_CORE_DETAIL_DISTINCT_H

#include "core/detail/integers.h"

/* Keys are numbered from 0 as they first appear. */
typedef struct Distinct
{
	size_t	 count;
	uint16_t first_rows[COLUMN_MAX_VALUES]; /* by number */
	int64_t	 numbers[COLUMN_MAX_VALUES];	/* by row */
} Distinct;

/* Keys are eight bytes each, and are compared bit for bit. Gives up if there are more than "most".
 */
extern bool find_distinct(Distinct *distinct, const void *keys, size_t count, size_t most);

#endif
