/* Reading the arguments of SQL functions. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/arguments.h"

Datum
required_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not be NULL", name));
	return PG_GETARG_DATUM(position);
}

int
array_length_without_nulls(ArrayType *array, const char *name)
{
	if (ARR_NDIM(array) > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must have one dimension, not %d", name, ARR_NDIM(array)));
	if (array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not contain NULL", name));
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

void
check_max_length(int length, const char *name, int most)
{
	if (length > most)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%s must have at most %d elements, not %d", name, most, length));
}

void
check_same_length(int length, const char *name, int other_length, const char *other)
{
	if (length != other_length)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must have as many elements as %s, %d, not %d", name, other, other_length,
					   length));
}

static const void *
plain_elements(ArrayType *array, const char *name, int *count)
{
	*count = array_length_without_nulls(array, name);
	return ARR_DATA_PTR(array);
}

const double *
float8_elements(ArrayType *array, const char *name, int *count)
{
	return plain_elements(array, name, count);
}

const int64 *
int8_elements(ArrayType *array, const char *name, int *count)
{
	return plain_elements(array, name, count);
}

ArrayType *
float8_array(const double *values, int count)
{
	Datum	  *elements = palloc(sizeof(Datum) * count);
	ArrayType *array;

	for (int i = 0; i < count; i++)
		elements[i] = Float8GetDatum(values[i]);
	array = construct_array(elements, count, FLOAT8OID, sizeof(float8), FLOAT8PASSBYVAL,
							TYPALIGN_DOUBLE);
	pfree(elements);
	return array;
}

char *
interval_text(const Interval *interval)
{
	return DatumGetCString(DirectFunctionCall1(interval_out, PointerGetDatum(interval)));
}

int64
interval_microseconds(const Interval *interval, const char *name)
{
	int64 length;

	if (interval->month != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must have a fixed length, not \"%s\"", name, interval_text(interval)),
				errhint("Months and years vary in length. Use days or smaller units."));
	if (pg_mul_s64_overflow(interval->day, USECS_PER_DAY, &length) ||
		pg_add_s64_overflow(length, interval->time, &length))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be under 292000 years, not \"%s\"", name, interval_text(interval)));
	return length;
}

int64
positive_interval_microseconds(const Interval *interval, const char *name)
{
	int64 length = interval_microseconds(interval, name);

	if (length <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be above zero, not \"%s\"", name, interval_text(interval)));
	return length;
}

Datum
microseconds_to_interval(int64 microseconds)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->time = microseconds;
	return IntervalPGetDatum(interval);
}

int
choose_option(const char *choice, const char *name, const char *const *options)
{
	StringInfoData allowed;

	for (int i = 0; options[i] != NULL; i++)
		if (strcmp(choice, options[i]) == 0)
			return i;

	initStringInfo(&allowed);
	for (int i = 0; options[i] != NULL; i++)
		appendStringInfo(&allowed, "%s%s", i > 0 ? ", " : "", options[i]);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s must be one of %s, not \"%s\"", name, allowed.data, choice));
}

ArrayType *
text_array(char *const *strings, int count)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);

	for (int i = 0; i < count; i++)
		accumArrayResult(array, strings[i] ? CStringGetTextDatum(strings[i]) : 0,
						 strings[i] == NULL, TEXTOID, CurrentMemoryContext);
	return DatumGetArrayTypeP(makeArrayResult(array, CurrentMemoryContext));
}

List *
string_elements(ArrayType *array, const char *name)
{
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	List		 *strings = NIL;
	Datum		  element;
	bool		  is_null;

	array_length_without_nulls(array, name);
	while (array_iterate(elements, &element, &is_null))
		strings = lappend(strings, ARR_ELEMTYPE(array) == NAMEOID
									   ? pstrdup(NameStr(*DatumGetName(element)))
									   : TextDatumGetCString(element));
	return strings;
}
