/* The aggregate sqm_allocation_train. */
#include "postgres.h"

#include "edge/allocation/model.h"
#include "api/arguments.h"
#include "api/compat.h"
#include "api/options.h"
#include "core/edge/allocation/training.h"

#define OPTIONS_POSITION 7

PG_FUNCTION_INFO_V1(sqm_allocation_train_step);
PG_FUNCTION_INFO_V1(sqm_allocation_train_final);

typedef struct TrainingState
{
	Jsonb		   *given_options; /* the first row's, or NULL */
	TrainingOptions options;
	int				count;
	int				capacity;
	Outcome		   *outcomes;
} TrainingState;

static void
set_option(void *context, const char *name, JsonbValue *value)
{
	enum
	{
		KERNEL,
		COST,
		GAMMA,
		SHAPE,
		MONOTONE,
		SEED
	};
	static const char *const names[] = {"kernel",	"cost", "gamma", "shape",
										"monotone", "seed", NULL};
	static const char *const kernels[] = {"linear", "gaussian", NULL};
	static const char *const shapes[] = {"gaussian", "triangular", NULL};
	TrainingOptions			*options = context;

	switch (choose_option(name, "a key of options", names))
	{
		case KERNEL:
			options->kernel = choice_option(name, value, kernels);
			break;
		case COST:
			options->cost = number_option(name, value);
			break;
		case GAMMA:
			options->gamma = number_option(name, value);
			break;
		case SHAPE:
			options->shape = choice_option(name, value, shapes);
			break;
		case MONOTONE:
			options->monotone = boolean_option(name, value);
			break;
		default:
			options->seed = integer_option(name, value);
	}
}

static TrainingOptions
parse_options(Jsonb *given)
{
	TrainingOptions options = TRAINING_DEFAULTS;

	if (given == NULL)
		return options;
	visit_options(given, set_option, &options);
	training_check_options(&options);
	return options;
}

static TrainingState *
start_training(MemoryContext context, Jsonb *options)
{
	TrainingState *state = MemoryContextAllocZero(context, sizeof(TrainingState));

	state->options = parse_options(options);
	if (options != NULL)
		state->given_options =
			memcpy(MemoryContextAlloc(context, VARSIZE(options)), options, VARSIZE(options));
	state->capacity = MODEL_MIN_ROWS;
	state->outcomes = MemoryContextAlloc(context, sizeof(Outcome) * state->capacity);
	return state;
}

static bool
same_options(Jsonb *first, Jsonb *second)
{
	if (first == NULL || second == NULL)
		return first == second;
	return compareJsonbContainers(&first->root, &second->root) == 0;
}

Datum
sqm_allocation_train_step(PG_FUNCTION_ARGS)
{
	TrainingState *state = PG_ARGISNULL(0) ? NULL : (TrainingState *) PG_GETARG_POINTER(0);
	Jsonb		  *options = NULL;
	MemoryContext  context;
	EdgeQuery	   query;
	EdgeNode	   node;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "sqm_allocation_train_step called outside an aggregate");
	if (PG_NARGS() > OPTIONS_POSITION && !PG_ARGISNULL(OPTIONS_POSITION))
		options = PG_GETARG_JSONB_P(OPTIONS_POSITION);
	if (state == NULL)
		state = start_training(context, options);
	else if (!same_options(state->given_options, options))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options must be the same in every row of a group"));

	for (int position = 1; position < OPTIONS_POSITION; position++)
		if (PG_ARGISNULL(position))
			PG_RETURN_POINTER(state);

	if (state->count == MODEL_MAX_ROWS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many training rows: at most %d are allowed", MODEL_MAX_ROWS),
				errhint("Train on a sample, or on the most recent outcomes."));
	if (state->count == state->capacity)
	{
		state->capacity = Min(2 * state->capacity, MODEL_MAX_ROWS);
		state->outcomes = repalloc(state->outcomes, sizeof(Outcome) * state->capacity);
	}
	query = (EdgeQuery){PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2)};
	node = (EdgeNode){PG_GETARG_FLOAT8(3), PG_GETARG_FLOAT8(4), PG_GETARG_FLOAT8(5), NULL};
	state->outcomes[state->count] = training_outcome(query, &node, PG_GETARG_FLOAT8(6));
	state->count++;
	PG_RETURN_POINTER(state);
}

/* Training reorders the outcomes, which changes no later result, so the state may be reused. */
Datum
sqm_allocation_train_final(PG_FUNCTION_ARGS)
{
	TrainingState *state = (TrainingState *) PG_GETARG_POINTER(0);

	if (state->count == 0)
		PG_RETURN_NULL();
	return model_to_datum(training_run(state->outcomes, state->count, &state->options));
}
