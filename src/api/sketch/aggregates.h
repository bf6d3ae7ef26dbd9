/* The steps of the aggregates over readings, which those of 0.1.0 call in turn. */
#ifndef SQM_API_SKETCH_AGGREGATES_H
#define SQM_API_SKETCH_AGGREGATES_H

#include "fmgr.h"

extern PGDLLEXPORT Datum sqm_state_agg_step(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum sqm_state_quantile_step(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum sqm_state_quantiles_step(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum sqm_state_combine(PG_FUNCTION_ARGS);

#endif
