/* Periods and answers as SQL values. */
#ifndef SQM_STREAM_COMMANDS_RESULTS_H
#define SQM_STREAM_COMMANDS_RESULTS_H

#include "fmgr.h"

#include "stream/read/read.h"

extern Period period_argument(FunctionCallInfo fcinfo, int position, const char *name);
extern Datum  period_to_range(Period period);

/* NULL if the answer has no readings and lacks none. */
extern NullableDatum answer_sketch(const Answer *answer);

/* Return one row of sqm_answer for each phi from the calling function. */
extern Datum return_answer_rows(FunctionCallInfo fcinfo, const Answer *answer, const double *phis,
								int count, double bound);

/* Add a row to the result of a function that has called InitMaterializedSRF(). */
extern void return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

#endif
