/* Reading the arguments of SQL functions. Each refusal names the argument. */
#ifndef SQM_API_ARGUMENTS_H
#define SQM_API_ARGUMENTS_H

#include "datatype/timestamp.h"
#include "fmgr.h"
#include "nodes/pg_list.h"
#include "utils/array.h"

/* The argument, which must not be NULL. */
extern Datum required_argument(FunctionCallInfo fcinfo, int position, const char *name);

/* The array must have one dimension at most, and no NULLs. */
extern int array_length_without_nulls(ArrayType *array, const char *name);

extern void check_max_length(int length, const char *name, int most);
extern void check_same_length(int length, const char *name, int other_length, const char *other);

/* The elements of a one-dimensional array without NULLs. It may be empty. */
extern const double *float8_elements(ArrayType *array, const char *name, int *count);
extern const int64	*int8_elements(ArrayType *array, const char *name, int *count);

extern ArrayType *float8_array(const double *values, int count);

/* A NULL string gives a NULL element. */
extern ArrayType *text_array(char *const *strings, int count);

/* The elements of a text[] or name[], as strings. None may be NULL. */
extern List *string_elements(ArrayType *array, const char *name);

/* A length of time, with days of 24 hours. Months and years have no length, and are refused. */
extern int64 interval_microseconds(const Interval *interval, const char *name);
extern int64 positive_interval_microseconds(const Interval *interval, const char *name);
extern Datum microseconds_to_interval(int64 microseconds);
extern char *interval_text(const Interval *interval);

/* The position of "choice" in a list that ends in NULL. */
extern int choose_option(const char *choice, const char *name, const char *const *options);

#endif
