/* Growing, merging and printing the state of an aggregate. */
#include "postgres.h"

#include "fmgr.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "api/compat.h"
#include "api/hex.h"
#include "api/sketch/state.h"
#include "core/bytes.h"
#include "core/sketch/flat.h"

PG_FUNCTION_INFO_V1(sqm_state_in);
PG_FUNCTION_INFO_V1(sqm_state_out);

/* Twelve values and a phi. The smaller a group is, the fewer rows hash aggregation has to spill. */
#define FIRST_STATE_BYTES 128

#define TEXT_FORM_VERSION 1

static size_t
bytes_through_slots(size_t slot_count)
{
	return offsetof(AggregateState, slots) + slot_count * sizeof(double);
}

/* NULL if it has none. */
static FlatSummary *
summary_of(const AggregateState *state)
{
	if (VARSIZE(state) == bytes_through_slots(state->slot_count))
		return NULL;
	return (FlatSummary *) &state->slots[state->slot_count];
}

static size_t
summary_size(const AggregateState *state)
{
	return VARSIZE(state) - bytes_through_slots(state->slot_count);
}

static uint32
state_buffered(const AggregateState *state)
{
	return state->used - state->phi_count;
}

static uint32
slots_per_reading(const AggregateState *state)
{
	return state->kind == STATE_WEIGHTED ? 2 : 1;
}

static StateArguments
arguments_of(const AggregateState *state)
{
	return (StateArguments){state->kind, state->epsilon, state->slots, state->phi_count};
}

/*
 * The slots for a buffer of at least this length. A short one fills the power of two that palloc
 * gives anyway. A long one grows as a sketch's own does, so that both give the same bytes.
 */
static size_t
slots_for(size_t phi_count, size_t length)
{
	size_t head = bytes_through_slots(phi_count);
	size_t bytes = pg_nextpower2_64(Max(head + length * sizeof(double), FIRST_STATE_BYTES));
	size_t fitting = (bytes - head) / sizeof(double);

	if (fitting <= MIN_VALUE_BATCH / 2)
		return phi_count + fitting;
	return phi_count + pg_nextpower2_64(Max(length, MIN_VALUE_BATCH));
}

/* With an empty buffer. The caller writes the summary. */
static AggregateState *
allocate(const StateArguments *arguments, size_t slot_count, size_t summary_bytes)
{
	size_t			size = bytes_through_slots(slot_count) + summary_bytes;
	AggregateState *state;

	if (!AllocSizeIsValid(size))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the state of an aggregate holds at most %zu bytes, not %zu", MaxAllocSize,
					   size));
	state = host_alloc_zero(size);
	SET_VARSIZE(state, size);
	state->used = state->phi_count = arguments->phi_count;
	state->slot_count = slot_count;
	state->kind = arguments->kind;
	state->epsilon = arguments->epsilon;
	for (int i = 0; i < arguments->phi_count; i++)
		state->slots[i] = arguments->phis[i];
	return state;
}

AggregateState *
state_create(const StateArguments *arguments)
{
	for (int i = 0; i < arguments->phi_count; i++)
		sketch_check_phi(arguments->phis[i]);
	sketch_check_epsilon(arguments->epsilon);
	return allocate(arguments, slots_for(arguments->phi_count, 2), 0);
}

static void
require_same(const char *name, double first, double other)
{
	if (first != other)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be the same for all rows of a group, not %.15g and %.15g", name,
					   first, other));
}

void
state_check_arguments(const AggregateState *state, const StateArguments *arguments)
{
	if (state->kind != arguments->kind)
		state_refuse_kind();
	require_same("epsilon", state->epsilon, arguments->epsilon);
	require_same("the length of phis", state->phi_count, arguments->phi_count);
	for (int i = 0; i < arguments->phi_count; i++)
		require_same(state->kind == STATE_QUANTILE ? "phi" : "phis", state->slots[i],
					 arguments->phis[i]);
}

void
state_refuse_kind(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the state belongs to another aggregate"));
}

/* "trim" says that no more readings will follow. */
static Sketch *
thawed(const AggregateState *state, bool trim)
{
	const double *buffer = &state->slots[state->phi_count];
	uint32		  length = state_buffered(state);
	Sketch		 *sketch = flat_thaw(summary_of(state), state->epsilon);

	if (state->kind == STATE_WEIGHTED)
		for (uint32 i = 0; i < length; i += 2)
		{
			int64 weight;

			memcpy(&weight, &buffer[i + 1], sizeof(weight));
			sketch_add_weighted(sketch, buffer[i], weight);
		}
	else if (length <= SKETCH_INLINE_VALUES)
		sketch_add_many(sketch, buffer, length);
	else
		sketch_add_batch(sketch, buffer, length, trim);
	return sketch;
}

Sketch *
state_sketch(const AggregateState *state)
{
	return thawed(state, true);
}

/* The summary must have the size that flat_prepare() gave. */
static void
freeze_into(AggregateState *state, const Sketch *sketch)
{
	flat_freeze(sketch, summary_of(state));
	state->used = state->phi_count;
	state->drain_due = false;
}

/* Each read would pay again for all that is buffered, so the buffer is emptied, now or at the next
 * row. */
Sketch *
state_sketch_often(AggregateState *state)
{
	Sketch *sketch = state_sketch(state);

	if (summary_of(state) == NULL && state_buffered(state) <= SKETCH_INLINE_VALUES)
		return sketch;
	sketch_flush(sketch);
	if (flat_prepare(sketch) == summary_size(state))
		freeze_into(state, sketch);
	else
		state->drain_due = true;
	return sketch;
}

/* Makes the state hold the sketch's readings in place of its own, and frees the sketch. */
static AggregateState *
replace_readings(AggregateState *state, Sketch *sketch)
{
	size_t size = flat_prepare(sketch);

	if (size != summary_size(state))
	{
		StateArguments arguments = arguments_of(state);

		state = allocate(&arguments, state->slot_count, size);
	}
	freeze_into(state, sketch);
	sketch_free(sketch);
	return state;
}

AggregateState *
state_of_sketch(const StateArguments *arguments, Sketch *sketch)
{
	if (!flat_can_hold(sketch) || sketch_epsilon(sketch) != arguments->epsilon)
		return NULL;
	return replace_readings(state_create(arguments), sketch);
}

static AggregateState *
with_longer_buffer(const AggregateState *state)
{
	StateArguments	arguments = arguments_of(state);
	size_t			length = state->slot_count - state->phi_count + 2;
	AggregateState *longer =
		allocate(&arguments, slots_for(state->phi_count, length), summary_size(state));

	longer->used = state->used;
	memcpy(longer->slots, state->slots, state->used * sizeof(double));
	if (summary_of(state) != NULL)
		memcpy(summary_of(longer), summary_of(state), summary_size(state));
	return longer;
}

/* Sees that the buffer has room for a reading. */
static AggregateState *
with_room(AggregateState *state)
{
	uint32 width = slots_per_reading(state);

	if (!state->drain_due && state->used + width <= state->slot_count)
		return state;
	if (state->drain_due || state_buffered(state) >= width * flat_batch_length(summary_of(state)))
		return replace_readings(state, thawed(state, false));
	return with_longer_buffer(state);
}

AggregateState *
state_add(AggregateState *state, double value)
{
	state = with_room(state);
	state->slots[state->used++] = value;
	return state;
}

AggregateState *
state_add_weighted(AggregateState *state, double value, int64 weight)
{
	sketch_check_weight(weight);
	state = with_room(state);
	state->slots[state->used] = value;
	memcpy(&state->slots[state->used + 1], &weight, sizeof(weight));
	state->used += 2;
	return state;
}

AggregateState *
state_merge(AggregateState *state, const AggregateState *other)
{
	StateArguments arguments = arguments_of(other);
	uint32		   width = slots_per_reading(other);

	state_check_arguments(state, &arguments);
	if (summary_of(other) != NULL)
	{
		Sketch *sketch = thawed(state, false);
		Sketch *part = flat_thaw(summary_of(other), other->epsilon);

		sketch_merge(sketch, part);
		sketch_free(part);
		state = replace_readings(state, sketch);
	}
	for (uint32 next = other->phi_count; next < other->used;)
	{
		uint32 taken;

		state = with_room(state);
		taken = Min(other->used - next, (state->slot_count - state->used) / width * width);
		memcpy(&state->slots[state->used], &other->slots[next], taken * sizeof(double));
		state->used += taken;
		next += taken;
	}
	return state;
}

/* The text form is the hex of a version, the kind, the count of phis, those, and a stored sketch.
 */
Datum
sqm_state_out(PG_FUNCTION_ARGS)
{
	const AggregateState *state = (AggregateState *) PG_GETARG_POINTER(0);
	Sketch				 *sketch = state_sketch(state);
	bytea *bytes = palloc(VARHDRSZ + 2 + VARINT_MAX_BYTES + state->phi_count * sizeof(double) +
						  sketch_encoded_limit(sketch));
	uint8 *next = (uint8 *) VARDATA(bytes);

	*next++ = TEXT_FORM_VERSION;
	*next++ = state->kind;
	next = put_varint(next, state->phi_count);
	for (int i = 0; i < state->phi_count; i++)
		next = put_double(next, state->slots[i]);
	next += sketch_encode(sketch, next);
	SET_VARSIZE(bytes, next - (uint8 *) bytes);
	PG_RETURN_CSTRING(bytes_to_hex(bytes));
}

static void
require_sound(bool is_sound, const char *fault)
{
	if (!is_sound)
		host_fail(FAIL_CORRUPT, "invalid state of an aggregate: %s", fault);
}

Datum
sqm_state_in(PG_FUNCTION_ARGS)
{
	bytea	  *bytes = bytes_from_hex(PG_GETARG_CSTRING(0), "_sqm_state", "an aggregate's step");
	ByteReader reader = {(uint8 *) VARDATA(bytes), (uint8 *) bytes + VARSIZE(bytes),
						 "state of an aggregate"};
	StateArguments arguments;
	uint8		   kind;
	uint64		   phi_count;
	double		  *phis;
	Sketch		  *sketch;

	require_sound(take_byte(&reader) == TEXT_FORM_VERSION, "its version is not known");
	kind = take_byte(&reader);
	require_sound(kind <= STATE_QUANTILES, "its aggregate is not known");
	phi_count = take_varint(&reader);
	require_sound(kind == STATE_QUANTILES || phi_count == (kind == STATE_QUANTILE),
				  "its phis do not suit its aggregate");
	require_sound(phi_count <= bytes_left(&reader) / sizeof(double), "it is truncated");
	phis = palloc(phi_count * sizeof(double));
	for (uint64 i = 0; i < phi_count; i++)
		phis[i] = take_double(&reader);
	sketch = sketch_decode(reader.next, bytes_left(&reader));
	require_sound(flat_can_hold(sketch), "its sketch has a loss, or mixes epsilons");

	arguments = (StateArguments){kind, sketch_epsilon(sketch), phis, (int) phi_count};
	PG_RETURN_POINTER(replace_readings(state_create(&arguments), sketch));
}
