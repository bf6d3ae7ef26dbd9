/* Input and output of sqm_sketch. The binary form is the stored form, and the text form its hex. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

#include "api/compat.h"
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
	const char *digits = PG_GETARG_CSTRING(0);
	size_t		length = strlen(digits);
	bytea	   *stored;

	if (length % 2 != 0 || strspn(digits, "0123456789abcdefABCDEF") != length)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid input syntax for type sqm_sketch"),
				errdetail("A sketch is written as pairs of hexadecimal digits."),
				errhint("Build one with sqm_agg or sqm_from_array."));
	stored = palloc(VARHDRSZ + length / 2);
	SET_VARSIZE(stored, VARHDRSZ + hex_decode(digits, length, VARDATA(stored)));
	return validated(PointerGetDatum(stored));
}

Datum
sqm_sketch_out(PG_FUNCTION_ARGS)
{
	bytea *stored = PG_GETARG_BYTEA_PP(0);
	size_t length = VARSIZE_ANY_EXHDR(stored);
	char  *digits = palloc(2 * length + 1);

	digits[hex_encode(VARDATA_ANY(stored), length, digits)] = '\0';
	PG_RETURN_CSTRING(digits);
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
