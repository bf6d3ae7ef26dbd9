/* The type sqm_allocation_model. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "edge/allocation/model.h"
#include "api/compat.h"
#include "api/hex.h"

PG_FUNCTION_INFO_V1(sqm_allocation_model_in);
PG_FUNCTION_INFO_V1(sqm_allocation_model_out);
PG_FUNCTION_INFO_V1(sqm_allocation_model_recv);
PG_FUNCTION_INFO_V1(sqm_allocation_model_send);

Datum
model_to_datum(const AllocationModel *model)
{
	size_t		   length;
	const uint8_t *bytes = model_encode(model, &length);

	return PointerGetDatum(cstring_to_text_with_len((const char *) bytes, (int) length));
}

/* Compared while toasted, so that a model from a table is not fetched again for every row. */
static bool
is_cached(const ModelCache *cache, const struct varlena *source)
{
	return cache->source != NULL && !VARATT_IS_EXTERNAL_INDIRECT(source) &&
		   VARSIZE_ANY(source) == VARSIZE_ANY(cache->source) &&
		   memcmp(source, cache->source, VARSIZE_ANY(source)) == 0;
}

const AllocationModel *
model_argument(FunctionCallInfo fcinfo, int position, ModelCache *cache)
{
	struct varlena *source;
	struct varlena *stored;
	MemoryContext	caller;

	if (PG_ARGISNULL(position))
		return allocation_builtin_model();
	source = PG_GETARG_RAW_VARLENA_P(position);
	if (is_cached(cache, source))
		return &cache->model;

	if (cache->context == NULL)
		cache->context = AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "sqm allocation model",
											   ALLOCSET_SMALL_SIZES);
	cache->source = NULL;
	MemoryContextReset(cache->context);
	stored = pg_detoast_datum_packed(source);
	caller = MemoryContextSwitchTo(cache->context);
	model_decode((const uint8_t *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), &cache->model);
	cache->source = memcpy(palloc(VARSIZE_ANY(source)), source, VARSIZE_ANY(source));
	MemoryContextSwitchTo(caller);
	return &cache->model;
}

static Datum
validated(const char *bytes, size_t length)
{
	AllocationModel model;

	model_decode((const uint8_t *) bytes, length, &model);
	return model_to_datum(&model);
}

Datum
sqm_allocation_model_in(PG_FUNCTION_ARGS)
{
	bytea *stored =
		bytes_from_hex(PG_GETARG_CSTRING(0), "sqm_allocation_model", "sqm_allocation_train");

	return validated(VARDATA(stored), VARSIZE(stored) - VARHDRSZ);
}

Datum
sqm_allocation_model_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(bytes_to_hex(PG_GETARG_BYTEA_PP(0)));
}

Datum
sqm_allocation_model_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int		   length = message->len - message->cursor;

	return validated(pq_getmsgbytes(message, length), length);
}

Datum
sqm_allocation_model_send(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}
