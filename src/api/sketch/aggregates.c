/* The aggregates over readings: sqm_agg, sqm_quantile and sqm_quantiles. */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/nodes.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/sketch/accessors.h"
#include "api/sketch/aggregates.h"
#include "api/sketch/datum.h"
#include "api/sketch/state.h"
#include "core/sketch/key.h"

PG_FUNCTION_INFO_V1(sqm_aggregate_support);
PG_FUNCTION_INFO_V1(sqm_state_agg_step);
PG_FUNCTION_INFO_V1(sqm_state_quantile_step);
PG_FUNCTION_INFO_V1(sqm_state_quantiles_step);
PG_FUNCTION_INFO_V1(sqm_state_combine);
PG_FUNCTION_INFO_V1(sqm_agg_final);
PG_FUNCTION_INFO_V1(sqm_quantile_final);
PG_FUNCTION_INFO_V1(sqm_quantiles_final);

#define PG_GETARG_STATE(position) ((AggregateState *) PG_GETARG_POINTER(position))

/* AggCheckCallContext(), without the call. Only then is the first argument ours to change. */
static inline bool
in_aggregate(FunctionCallInfo fcinfo)
{
	return fcinfo->context != NULL &&
		   (likely(IsA(fcinfo->context, AggState)) || IsA(fcinfo->context, WindowAggState));
}

static AggregateState *
writable_state(FunctionCallInfo fcinfo)
{
	if (in_aggregate(fcinfo))
		return PG_GETARG_STATE(0);
	return (AggregateState *) PG_DETOAST_DATUM_COPY(PG_GETARG_DATUM(0));
}

/* The row's state, made if this is its first row, once the row is seen to agree with it. */
static AggregateState *
state_for_row(FunctionCallInfo fcinfo, StateArguments arguments, int epsilon_position)
{
	arguments.epsilon = SKETCH_DEFAULT_EPSILON;
	if (PG_NARGS() > epsilon_position)
		arguments.epsilon = DatumGetFloat8(required_argument(fcinfo, epsilon_position, "epsilon"));
	if (PG_ARGISNULL(0))
		return state_create(&arguments);
	state_check_arguments(PG_GETARG_STATE(0), &arguments);
	return writable_state(fcinfo);
}

static Datum
add_row(FunctionCallInfo fcinfo, AggregateState *state)
{
	PG_RETURN_POINTER(PG_ARGISNULL(1) ? state : state_add(state, PG_GETARG_FLOAT8(1)));
}

/* Comparing bits is quicker, and the careful paths see to equal numbers whose bits differ. */
static inline bool
argument_is(FunctionCallInfo fcinfo, int position, double expected)
{
	return !PG_ARGISNULL(position) && bits_of(PG_GETARG_FLOAT8(position)) == bits_of(expected);
}

/*
 * Whether the row has a value and a state, and the state's epsilon. Nearly all do, and those are
 * added with no further call, not even a stack frame: the careful paths are kept out of line.
 */
static inline bool
is_ordinary_row(FunctionCallInfo fcinfo, StateKind kind, int epsilon_position)
{
	const AggregateState *state = PG_GETARG_STATE(0);

	return likely(!PG_ARGISNULL(0)) && likely(!PG_ARGISNULL(1)) && likely(in_aggregate(fcinfo)) &&
		   likely(state->kind == kind && !state->drain_due) &&
		   (likely(PG_NARGS() <= epsilon_position) ||
			argument_is(fcinfo, epsilon_position, state->epsilon));
}

static pg_noinline Datum
careful_agg_step(FunctionCallInfo fcinfo)
{
	bool			is_weighted = PG_NARGS() == 4;
	AggregateState *state = state_for_row(
		fcinfo, (StateArguments){.kind = is_weighted ? STATE_WEIGHTED : STATE_SKETCH}, 2);

	if (!is_weighted)
		return add_row(fcinfo, state);
	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(3))
		state = state_add_weighted(state, PG_GETARG_FLOAT8(1), PG_GETARG_INT64(3));
	PG_RETURN_POINTER(state);
}

/* (state, value [, epsilon [, weight]]) */
Datum
sqm_state_agg_step(PG_FUNCTION_ARGS)
{
	if (PG_NARGS() < 4 && is_ordinary_row(fcinfo, STATE_SKETCH, 2) &&
		state_try_add(PG_GETARG_STATE(0), PG_GETARG_FLOAT8(1)))
		return PG_GETARG_DATUM(0);
	if (PG_NARGS() == 4 && is_ordinary_row(fcinfo, STATE_WEIGHTED, 2) && !PG_ARGISNULL(3))
		PG_RETURN_POINTER(
			state_add_weighted(PG_GETARG_STATE(0), PG_GETARG_FLOAT8(1), PG_GETARG_INT64(3)));
	return careful_agg_step(fcinfo);
}

static pg_noinline Datum
careful_quantile_step(FunctionCallInfo fcinfo)
{
	double		   phi = DatumGetFloat8(required_argument(fcinfo, 2, "phi"));
	StateArguments arguments = {.kind = STATE_QUANTILE, .phis = &phi, .phi_count = 1};

	return add_row(fcinfo, state_for_row(fcinfo, arguments, 3));
}

/* (state, value, phi [, epsilon]) */
Datum
sqm_state_quantile_step(PG_FUNCTION_ARGS)
{
	AggregateState *state = PG_GETARG_STATE(0);

	if (likely(is_ordinary_row(fcinfo, STATE_QUANTILE, 3) &&
			   argument_is(fcinfo, 2, state->slots[0]) &&
			   state_try_add(state, PG_GETARG_FLOAT8(1))))
		PG_RETURN_POINTER(state);
	return careful_quantile_step(fcinfo);
}

static inline bool
has_phis(const AggregateState *state, ArrayType *phis)
{
	size_t size = state->phi_count * sizeof(double);

	return !VARATT_IS_EXTENDED(phis) && VARSIZE(phis) == ARR_OVERHEAD_NONULLS(1) + size &&
		   ARR_NDIM(phis) == 1 && !ARR_HASNULL(phis) &&
		   memcmp(ARR_DATA_PTR(phis), state->slots, size) == 0;
}

/* (state, value, phis [, epsilon]) */
Datum
sqm_state_quantiles_step(PG_FUNCTION_ARGS)
{
	AggregateState *state = PG_GETARG_STATE(0);
	StateArguments	arguments = {.kind = STATE_QUANTILES};

	if (is_ordinary_row(fcinfo, STATE_QUANTILES, 3) && !PG_ARGISNULL(2) &&
		has_phis(state, (ArrayType *) PG_GETARG_POINTER(2)) &&
		state_try_add(state, PG_GETARG_FLOAT8(1)))
		PG_RETURN_POINTER(state);
	arguments.phis = float8_elements(DatumGetArrayTypeP(required_argument(fcinfo, 2, "phis")),
									 "phis", &arguments.phi_count);
	return add_row(fcinfo, state_for_row(fcinfo, arguments, 3));
}

Datum
sqm_state_combine(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(state_merge(writable_state(fcinfo), PG_GETARG_STATE(1)));
}

/* A final function's sketch. The state keeps its meaning, so more rows may follow. */
static Sketch *
final_sketch(FunctionCallInfo fcinfo)
{
	if (AggCheckCallContext(fcinfo, NULL) == AGG_CONTEXT_WINDOW)
		return state_sketch_often(PG_GETARG_STATE(0));
	return state_sketch(PG_GETARG_STATE(0));
}

Datum
sqm_agg_final(PG_FUNCTION_ARGS)
{
	Sketch *sketch = final_sketch(fcinfo);

	if (sketch_count(sketch) == 0)
		PG_RETURN_NULL();
	return sketch_to_datum(sketch);
}

Datum
sqm_quantile_final(PG_FUNCTION_ARGS)
{
	const AggregateState *state = PG_GETARG_STATE(0);

	if (state->kind != STATE_QUANTILE)
		state_refuse_kind();
	return quantile_or_null(fcinfo, final_sketch(fcinfo), state->slots[0]);
}

Datum
sqm_quantiles_final(PG_FUNCTION_ARGS)
{
	const AggregateState *state = PG_GETARG_STATE(0);

	if (state->kind != STATE_QUANTILES)
		state_refuse_kind();
	return quantiles_or_null(fcinfo, final_sketch(fcinfo), state->slots, state->phi_count);
}

/* It answers no request. The planner asks it for a step's cost, and so loads this library. */
Datum
sqm_aggregate_support(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(NULL);
}
