/* What the sketch benchmark cannot do in SQL: the C library's sort, and the size of a state. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/memutils.h"

#include "api/arguments.h"

/* port.h redirects this name to PostgreSQL's own sort. */
#undef qsort

PG_FUNCTION_INFO_V1(bench_qsort);
PG_FUNCTION_INFO_V1(bench_state_bytes);

static int
compare_doubles(const void *left, const void *right)
{
	double first = *(const double *) left;
	double second = *(const double *) right;

	return (first > second) - (first < second);
}

/* Sorts a copy of an array, and returns its middle. */
Datum
bench_qsort(PG_FUNCTION_ARGS)
{
	int		count;
	double *values = (double *) float8_elements(PG_GETARG_ARRAYTYPE_P_COPY(0), "values", &count);

	qsort(values, count, sizeof(double), compare_doubles);
	PG_RETURN_FLOAT8(count > 0 ? values[count / 2] : 0);
}

/* A final function: the bytes in use for all the states of its aggregate, overhead included. */
Datum
bench_state_bytes(PG_FUNCTION_ARGS)
{
	MemoryContext		  context = GetMemoryChunkContext(PG_GETARG_POINTER(0));
	MemoryContextCounters totals = {0};

	context->methods->stats(context, NULL, NULL, &totals, false);
	PG_RETURN_INT64(totals.totalspace - totals.freespace);
}
