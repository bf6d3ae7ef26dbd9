/*
 * The functions that the aggregates of 0.1.0 name, which run until ALTER EXTENSION UPDATE. Their
 * state is the same, but is declared internal, so the executor neither copies nor frees it.
 */
#include "postgres.h"

#include "utils/datum.h"

#include "api/compat.h"
#include "api/sketch/aggregates.h"

PG_FUNCTION_INFO_V1(sqm_agg_step);
PG_FUNCTION_INFO_V1(sqm_quantile_step);
PG_FUNCTION_INFO_V1(sqm_quantiles_step);
PG_FUNCTION_INFO_V1(sqm_group_combine);
PG_FUNCTION_INFO_V1(sqm_group_serialize);
PG_FUNCTION_INFO_V1(sqm_group_deserialize);

/* Lets a state take the place of the first argument, in the aggregate's memory. */
static Datum
kept(FunctionCallInfo fcinfo, Datum state)
{
	MemoryContext context;

	if (!PG_ARGISNULL(0) && state == PG_GETARG_DATUM(0))
		return state;
	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "aggregate support function called outside an aggregate");
	if (!PG_ARGISNULL(0))
		pfree(PG_GETARG_POINTER(0));
	context = MemoryContextSwitchTo(context);
	state = datumCopy(state, false, -1);
	MemoryContextSwitchTo(context);
	return state;
}

Datum
sqm_agg_step(PG_FUNCTION_ARGS)
{
	return kept(fcinfo, sqm_state_agg_step(fcinfo));
}

Datum
sqm_quantile_step(PG_FUNCTION_ARGS)
{
	return kept(fcinfo, sqm_state_quantile_step(fcinfo));
}

Datum
sqm_quantiles_step(PG_FUNCTION_ARGS)
{
	return kept(fcinfo, sqm_state_quantiles_step(fcinfo));
}

Datum
sqm_group_combine(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(1))
	{
		fcinfo->isnull = PG_ARGISNULL(0);
		return PG_GETARG_DATUM(0);
	}
	return kept(fcinfo, PG_ARGISNULL(0) ? PG_GETARG_DATUM(1) : sqm_state_combine(fcinfo));
}

Datum
sqm_group_serialize(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}

/* A copy is aligned. */
Datum
sqm_group_deserialize(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}
