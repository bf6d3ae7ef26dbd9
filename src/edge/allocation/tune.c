/* The aggregate sqm_allocation_tune. */
#include "postgres.h"

#include "edge/allocation/model.h"
#include "edge/allocation/rows.h"
#include "api/arguments.h"
#include "api/options.h"
#include "core/edge/allocation/ranges.h"
#include "core/edge/allocation/tuning.h"

/* Of a query and one of its nodes. Each takes 24 bytes. */
#define MAX_PAIRS 10000000

enum
{
	ARG_RUN = 1,
	ARG_ARRIVAL,
	ARG_COMPLEXITY,
	ARG_DEADLINE,
	ARG_WORK,
	ARG_RELEVANCES,
	ARG_SPEEDS,
	ARG_OPTIONS,
};

PG_FUNCTION_INFO_V1(sqm_allocation_tune_step);
PG_FUNCTION_INFO_V1(sqm_allocation_tune_final);

static int
count_option(const char *name, JsonbValue *value, int most)
{
	int64 count = integer_option(name, value);

	require_between(name, (double) count, 1, most);
	return (int) count;
}

static void
set_option(void *context, const char *name, JsonbValue *value)
{
	enum
	{
		QUEUE_LENGTH,
		MIN_RELEVANCE,
		ROUNDS,
		SEED
	};
	static const char *const names[] = {"queue_length", "min_relevance", "rounds", "seed", NULL};
	TuningOptions			*options = context;

	switch (choose_option(name, "a key of options", names))
	{
		case QUEUE_LENGTH:
			options->rules.queue_length = count_option(name, value, LOG_MAX_QUEUE_LENGTH);
			break;
		case MIN_RELEVANCE:
			options->rules.min_relevance = number_option(name, value);
			require_between(name, options->rules.min_relevance, 0, TUNING_MAX_MIN_RELEVANCE);
			break;
		case ROUNDS:
			options->rounds = count_option(name, value, TUNING_MAX_ROUNDS);
			break;
		default:
			options->seed = integer_option(name, value);
	}
}

static TuningOptions
parse_options(Jsonb *given)
{
	TuningOptions options = TUNING_DEFAULTS;

	if (given != NULL)
		visit_options(given, set_option, &options);
	return options;
}

static void
check_options(Jsonb *given)
{
	(void) parse_options(given);
}

Datum
sqm_allocation_tune_step(PG_FUNCTION_ARGS)
{
	ModelRows	 *rows = model_rows_of_group(fcinfo, ARG_OPTIONS, check_options);
	const double *relevances;
	const double *speeds;
	int			  count;
	int			  speed_count;
	LoggedQuery	  logged;
	MemoryContext caller;

	if (model_row_has_null(fcinfo, ARG_OPTIONS))
		PG_RETURN_POINTER(rows);
	relevances = float8_elements(PG_GETARG_ARRAYTYPE_P(ARG_RELEVANCES), "relevances", &count);
	speeds = float8_elements(PG_GETARG_ARRAYTYPE_P(ARG_SPEEDS), "speeds", &speed_count);
	check_same_length(speed_count, "speeds", count, "relevances");
	check_max_length(count, "relevances", LOG_MAX_NODES);
	rows->elements += count;
	if (rows->elements > MAX_PAIRS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many pairs of a query and a node: at most %d are allowed", MAX_PAIRS),
				errhint("Tune on fewer or shorter runs."));

	logged = (LoggedQuery){
		.run = PG_GETARG_INT64(ARG_RUN),
		.arrival = PG_GETARG_FLOAT8(ARG_ARRIVAL),
		.query = {PG_GETARG_FLOAT8(ARG_COMPLEXITY), PG_GETARG_FLOAT8(ARG_DEADLINE)},
		.work = PG_GETARG_FLOAT8(ARG_WORK),
	};
	caller = MemoryContextSwitchTo(rows->context);
	query_log_set_nodes(&logged, relevances, speeds, count);
	MemoryContextSwitchTo(caller);
	model_rows_append(rows, &logged, sizeof(logged));
	PG_RETURN_POINTER(rows);
}

/* Tuning reorders the log, which changes no later result, so the state may be reused. */
Datum
sqm_allocation_tune_final(PG_FUNCTION_ARGS)
{
	ModelRows	 *rows = (ModelRows *) PG_GETARG_POINTER(0);
	TuningOptions options = parse_options(rows->options);

	if (rows->count == 0)
		PG_RETURN_NULL();
	return model_to_datum(tuning_run(rows->items, rows->count, &options));
}
