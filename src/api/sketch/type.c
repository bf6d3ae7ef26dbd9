/* Input and output of sqm_sketch. The binary form is the stored form, and the text form its hex. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

#include "api/compat.h"
#include "api/hex.h"
#include "api/sketch/datum.h"

PG_FUNCTION_INFO_V1(sqm_sketch_in);
PG_FUNCTION_INFO_V1(sqm_sketch_out);
PG_FUNCTION_INFO_V1(sqm_sketch_recv);
PG_FUNCTION_INFO_V1(sqm_sketch_send);

static Datum
validated(Datum stored)
{
	sketch_free(sketch_from_datum(stored));
	return stored;
}

Datum
sqm_sketch_in(PG_FUNCTION_ARGS)
{
	bytea *stored = bytes_from_hex(PG_GETARG_CSTRING(0), "sqm_sketch", "sqm_agg or sqm_from_array");

	return validated(PointerGetDatum(stored));
}

Datum
sqm_sketch_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(bytes_to_hex(PG_GETARG_BYTEA_PP(0)));
}

Datum
sqm_sketch_recv(PG_FUNCTION_ARGS)
{
	return validated(DirectFunctionCall1(bytearecv, PG_GETARG_DATUM(0)));
}

Datum
sqm_sketch_send(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}
