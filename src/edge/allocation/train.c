/* The aggregate sqm_allocation_train. */
#include "postgres.h"

#include "edge/allocation/model.h"
#include "edge/allocation/rows.h"
#include "api/arguments.h"
#include "api/options.h"
#include "core/edge/allocation/training.h"

#define OPTIONS_POSITION 7

PG_FUNCTION_INFO_V1(sqm_allocation_train_step);
PG_FUNCTION_INFO_V1(sqm_allocation_train_final);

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

static void
check_options(Jsonb *given)
{
	(void) parse_options(given);
}

Datum
sqm_allocation_train_step(PG_FUNCTION_ARGS)
{
	ModelRows *rows = model_rows_of_group(fcinfo, OPTIONS_POSITION, check_options);
	EdgeQuery  query;
	EdgeNode   node;
	Outcome	   outcome;

	if (model_row_has_null(fcinfo, OPTIONS_POSITION))
		PG_RETURN_POINTER(rows);
	query = (EdgeQuery){PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2)};
	node = (EdgeNode){PG_GETARG_FLOAT8(3), PG_GETARG_FLOAT8(4), PG_GETARG_FLOAT8(5), NULL};
	outcome = training_outcome(query, &node, PG_GETARG_FLOAT8(6));
	model_rows_append(rows, &outcome, sizeof(outcome));
	PG_RETURN_POINTER(rows);
}

/* Training reorders the outcomes, which changes no later result, so the state may be reused. */
Datum
sqm_allocation_train_final(PG_FUNCTION_ARGS)
{
	ModelRows	   *rows = (ModelRows *) PG_GETARG_POINTER(0);
	TrainingOptions options = parse_options(rows->options);

	if (rows->count == 0)
		PG_RETURN_NULL();
	return model_to_datum(training_run(rows->items, rows->count, &options));
}
