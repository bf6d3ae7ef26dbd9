/* The result of a function with OUT arguments. */
#ifndef SQM_API_RESULT_ROW_H
#define SQM_API_RESULT_ROW_H

#include "access/htup_details.h"
#include "funcapi.h"

/* One value for each column, and none is NULL. */
static inline Datum
result_row(FunctionCallInfo fcinfo, Datum *values)
{
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(columns), values, palloc0(sizeof(bool) * columns->natts)));
}

#endif
