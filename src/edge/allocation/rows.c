/* Collecting the rows from which a model is made. */
#include "postgres.h"

#include "api/compat.h"
#include "core/edge/allocation/model.h"
#include "edge/allocation/rows.h"

static bool
same_options(Jsonb *first, Jsonb *second)
{
	if (first == NULL || second == NULL)
		return first == second;
	return compareJsonbContainers(&first->root, &second->root) == 0;
}

ModelRows *
model_rows_of_group(FunctionCallInfo fcinfo, int options_position, void (*check)(Jsonb *options))
{
	Jsonb		 *options = NULL;
	MemoryContext context;
	ModelRows	 *rows;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "a model's transition function was called outside an aggregate");
	if (PG_NARGS() > options_position && !PG_ARGISNULL(options_position))
		options = PG_GETARG_JSONB_P(options_position);
	if (!PG_ARGISNULL(0))
	{
		rows = (ModelRows *) PG_GETARG_POINTER(0);
		if (!same_options(rows->options, options))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("options must be the same in every row of a group"));
		return rows;
	}

	check(options);
	rows = MemoryContextAllocZero(context, sizeof(ModelRows));
	rows->context = context;
	if (options != NULL)
		rows->options =
			memcpy(MemoryContextAlloc(context, VARSIZE(options)), options, VARSIZE(options));
	return rows;
}

bool
model_row_has_null(FunctionCallInfo fcinfo, int options_position)
{
	for (int position = 1; position < options_position; position++)
		if (PG_ARGISNULL(position))
			return true;
	return false;
}

void
model_rows_append(ModelRows *rows, const void *item, size_t size)
{
	if (rows->count == MODEL_MAX_ROWS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many training rows: at most %d are allowed", MODEL_MAX_ROWS),
				errhint("Train on a sample, or on the most recent outcomes."));
	if (rows->count == rows->capacity)
	{
		rows->capacity = Min(Max(2 * rows->capacity, MODEL_MIN_ROWS), MODEL_MAX_ROWS);
		rows->items = rows->items == NULL ? MemoryContextAlloc(rows->context, size * rows->capacity)
										  : repalloc(rows->items, size * rows->capacity);
	}
	memcpy((char *) rows->items + size * rows->count++, item, size);
}
