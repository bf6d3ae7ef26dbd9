/* sqm_sample_agg: a sketch of all the rows, from a uniform sample of them. */
#include "postgres.h"

#include "common/pg_prng.h"
#include "fmgr.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/sketch/datum.h"
#include "edge/sampling/seeds.h"

/* To sketch every value takes less time and memory than to hold a larger sample, and errs less. */
#define MAX_SAMPLE 10000000

PG_FUNCTION_INFO_V1(sqm_sample_add);
PG_FUNCTION_INFO_V1(sqm_sample_combine);
PG_FUNCTION_INFO_V1(sqm_sample_serialize);
PG_FUNCTION_INFO_V1(sqm_sample_deserialize);
PG_FUNCTION_INFO_V1(sqm_sample_final);

enum
{
	ARG_STATE,
	ARG_VALUE,
	ARG_KEEP,
	ARG_EPSILON,
	ARG_SEED,
};

/* What must be the same in every row of a group. */
typedef struct SampleSettings
{
	int64  keep;
	double epsilon;
	int64  seed; /* 0 if none is given */
} SampleSettings;

typedef struct SampleState
{
	SampleSettings settings;
	Reservoir	  *reservoir; /* NULL if "keep" is above MAX_SAMPLE */
	Sketch		  *whole;	  /* which then takes every value */
} SampleState;

/* A state on its way from a parallel worker to the leader. The values held, or the sketch, follow.
 */
typedef struct SampleMessage
{
	SampleSettings settings;
	int64		   seen;
} SampleMessage;

/* This runs for every row, so it calls nothing unless the argument is NULL. */
static inline Datum
setting(FunctionCallInfo fcinfo, int position, const char *name)
{
	return PG_ARGISNULL(position) ? required_argument(fcinfo, position, name)
								  : PG_GETARG_DATUM(position);
}

static inline SampleSettings
read_settings(FunctionCallInfo fcinfo)
{
	SampleSettings settings = {DatumGetInt64(setting(fcinfo, ARG_KEEP, "keep")),
							   SKETCH_DEFAULT_EPSILON, 0};

	if (PG_NARGS() > ARG_EPSILON)
		settings.epsilon = DatumGetFloat8(setting(fcinfo, ARG_EPSILON, "epsilon"));
	if (PG_NARGS() > ARG_SEED)
		settings.seed = DatumGetInt64(setting(fcinfo, ARG_SEED, "seed"));
	return settings;
}

static inline void
check_unchanged(SampleSettings first, SampleSettings now)
{
	if (now.keep != first.keep)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("keep must be the same in every row of a group, not %lld and %lld",
					   (long long) first.keep, (long long) now.keep));
	if (now.epsilon != first.epsilon)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("epsilon must be the same in every row of a group, not %g and %g",
					   first.epsilon, now.epsilon));
	if (now.seed != first.seed)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("seed must be the same in every row of a group, not %lld and %lld",
					   (long long) first.seed, (long long) now.seed));
}

/* With no seed each group draws its own, since merged samples must be independent. */
static SampleState *
create_state(SampleSettings settings, bool seeded)
{
	SampleState *state = palloc(sizeof(SampleState));

	sketch_check_epsilon(settings.epsilon);
	*state = (SampleState){.settings = settings};
	if (settings.keep > MAX_SAMPLE)
		state->whole = sketch_create(settings.epsilon);
	else
		state->reservoir = reservoir_create(
			settings.keep, seeded ? (uint64) settings.seed : pg_prng_uint64(&pg_global_prng_state));
	return state;
}

/* The state of the current group, which is created on the first call. */
static inline SampleState *
group_state(FunctionCallInfo fcinfo, SampleSettings settings)
{
	SampleState	 *state;
	MemoryContext group_context;
	MemoryContext caller_context;

	if (!PG_ARGISNULL(ARG_STATE))
	{
		state = (SampleState *) PG_GETARG_POINTER(ARG_STATE);
		check_unchanged(state->settings, settings);
		return state;
	}
	if (!AggCheckCallContext(fcinfo, &group_context))
		elog(ERROR, "a part of sqm_sample_agg was called outside an aggregate");
	caller_context = MemoryContextSwitchTo(group_context);
	state = create_state(settings, PG_NARGS() > ARG_SEED);
	MemoryContextSwitchTo(caller_context);
	return state;
}

Datum
sqm_sample_add(PG_FUNCTION_ARGS)
{
	SampleState *state = group_state(fcinfo, read_settings(fcinfo));

	if (PG_ARGISNULL(ARG_VALUE))
		PG_RETURN_POINTER(state);
	if (state->reservoir == NULL)
	{
		sketch_add(state->whole, PG_GETARG_FLOAT8(ARG_VALUE));
		PG_RETURN_POINTER(state);
	}
	if (state->reservoir->seen == state->settings.keep && PG_NARGS() > ARG_SEED)
		part_from_other_groups(fcinfo, state->reservoir);
	reservoir_add(state->reservoir, PG_GETARG_FLOAT8(ARG_VALUE));
	PG_RETURN_POINTER(state);
}

Datum
sqm_sample_combine(PG_FUNCTION_ARGS)
{
	SampleState *from;
	SampleState *into;

	if (PG_ARGISNULL(1))
	{
		fcinfo->isnull = PG_ARGISNULL(ARG_STATE);
		return PG_GETARG_DATUM(ARG_STATE);
	}
	from = (SampleState *) PG_GETARG_POINTER(1);
	into = group_state(fcinfo, from->settings);
	if (into->reservoir == NULL)
		sketch_merge(into->whole, from->whole);
	else
		reservoir_merge(into->reservoir, from->reservoir);
	PG_RETURN_POINTER(into);
}

Datum
sqm_sample_serialize(PG_FUNCTION_ARGS)
{
	SampleState	 *state = (SampleState *) PG_GETARG_POINTER(0);
	SampleMessage message = {state->settings,
							 state->reservoir == NULL ? 0 : state->reservoir->seen};
	size_t		  size = state->reservoir == NULL ? sketch_encoded_limit(state->whole)
												  : sizeof(double) * reservoir_held(state->reservoir);
	bytea		 *bytes = palloc(VARHDRSZ + sizeof(message) + size);
	char		 *body = VARDATA(bytes) + sizeof(message);

	memcpy(VARDATA(bytes), &message, sizeof(message));
	if (state->reservoir == NULL)
		size = sketch_encode(state->whole, (uint8_t *) body);
	else
		memcpy(body, state->reservoir->values, size);
	SET_VARSIZE(bytes, VARHDRSZ + sizeof(message) + size);
	PG_RETURN_BYTEA_P(bytes);
}

Datum
sqm_sample_deserialize(PG_FUNCTION_ARGS)
{
	bytea		 *bytes = PG_GETARG_BYTEA_PP(0);
	const char	 *body = VARDATA_ANY(bytes) + sizeof(SampleMessage);
	SampleMessage message;
	SampleState	 *state;

	memcpy(&message, VARDATA_ANY(bytes), sizeof(message));
	state = create_state(message.settings, false);
	if (state->reservoir == NULL)
		sketch_merge_encoded(state->whole, (const uint8_t *) body,
							 VARSIZE_ANY_EXHDR(bytes) - sizeof(message));
	else
		reservoir_restore(state->reservoir, body, message.seen);
	PG_RETURN_POINTER(state);
}

Datum
sqm_sample_final(PG_FUNCTION_ARGS)
{
	SampleState *state = (SampleState *) PG_GETARG_POINTER(0);
	Sketch		*sketch;
	Datum		 stored;

	if ((state->reservoir == NULL ? sketch_count(state->whole) : state->reservoir->seen) == 0)
		PG_RETURN_NULL();
	if (state->reservoir == NULL)
		return sketch_to_datum(state->whole);
	sketch = sketch_create(state->settings.epsilon);
	reservoir_into_sketch(state->reservoir, sketch);
	stored = sketch_to_datum(sketch);
	sketch_free(sketch);
	return stored;
}
