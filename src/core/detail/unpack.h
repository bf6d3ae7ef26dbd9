/*
 * The loops over whole columns, with vector instructions where there are any. They follow
 * search_use_path(), and every path gives the same results.
 */
#ifndef SQM_CORE_DETAIL_UNPACK_H
#define SQM_CORE_DETAIL_UNPACK_H

#include "core/detail/integers.h"

/* "numbers" has eight bytes for each, and may be an array of doubles, for values_of_numbers(). */
extern void unpack_integers(const Integers *column, size_t first, size_t count, void *numbers);

/* value_of_number(), in place. */
extern void values_of_numbers(double *values, size_t count, unsigned coding);

/* number_of_value(). Returns whether coding_holds() them all. */
extern bool numbers_of_values(const double *values, size_t count, unsigned coding,
							  int64_t *numbers);

/* Of at least one number. */
extern void find_extremes(const int64_t *numbers, size_t count, int64_t *least, int64_t *most);

#endif
