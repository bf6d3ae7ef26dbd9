/*
 * The state of sqm_agg, sqm_quantile and sqm_quantiles: the SQL type _sqm_state.
 *
 * Citus computes an aggregate on its workers only if the state has a type that it can print, which
 * "internal" is not. Anyone may then keep, copy or pass on a state, so it is one plain varlena with
 * no pointers:
 *
 *   the header | phis | buffered values, and room for more | a flat summary, if there is one yet
 *
 * The type's storage is plain, so no value is ever toasted, and its text form is validated, so
 * every value is sound. Most groups are small, and never have a summary.
 *
 * A function that changes a state does so in place, or returns a new one in the current memory
 * context and leaves the old for its owner to free. That is what the executor expects of a step.
 */
#ifndef SQM_API_SKETCH_STATE_H
#define SQM_API_SKETCH_STATE_H

#include "core/sketch/sketch.h"

/* The numbers are in the text form. */
typedef enum StateKind
{
	STATE_SKETCH = 0,
	STATE_WEIGHTED = 1, /* each value is followed by a slot with the bits of its weight */
	STATE_QUANTILE = 2,
	STATE_QUANTILES = 3,
} StateKind;

/* What every row of a group must agree on. */
typedef struct StateArguments
{
	StateKind	  kind;
	double		  epsilon;
	const double *phis;
	int			  phi_count;
} StateArguments;

typedef struct AggregateState
{
	int32  varlena_header;
	uint32 used; /* slots, phis included */
	uint32 slot_count;
	uint32 kind : 2;
	uint32 drain_due : 1; /* the next row is to empty the buffer, full or not */
	uint32 phi_count : 29;
	double epsilon;
	double slots[FLEXIBLE_ARRAY_MEMBER];
} AggregateState;

extern AggregateState *state_create(const StateArguments *arguments);
extern void state_check_arguments(const AggregateState *state, const StateArguments *arguments);

extern _Noreturn void state_refuse_kind(void);

extern AggregateState *state_add(AggregateState *state, double value);
extern AggregateState *state_add_weighted(AggregateState *state, double value, int64 weight);
extern AggregateState *state_merge(AggregateState *state, const AggregateState *other);

/* A state of the sketch's readings, which takes the sketch. NULL if it cannot hold them as they
 * are. */
extern AggregateState *state_of_sketch(const StateArguments *arguments, Sketch *sketch);

/* A new sketch of all its readings. */
extern Sketch *state_sketch(const AggregateState *state);

/* The same, for a state that is read at each row. It changes in place, but not in its meaning. */
extern Sketch *state_sketch_often(AggregateState *state);

/* The common case of state_add(). False if it did nothing. */
static inline bool
state_try_add(AggregateState *state, double value)
{
	uint32 used = state->used;

	if (unlikely(used == state->slot_count))
		return false;

	/* With many groups, the next line of each buffer has left the cache since the last batch. */
	__builtin_prefetch((const void *) ((uintptr_t) &state->slots[used] + 64), 1);
	state->slots[used] = value;
	state->used = used + 1;
	return true;
}

#endif
