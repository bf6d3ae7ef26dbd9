/* The text form of every stored type. */
#include "postgres.h"

#include "utils/builtins.h"

#include "api/compat.h"
#include "api/hex.h"

bytea *
bytes_from_hex(const char *digits, const char *type_name, const char *makers)
{
	size_t length = strlen(digits);
	bytea *bytes;

	if (length % 2 != 0 || strspn(digits, "0123456789abcdefABCDEF") != length)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid input syntax for type %s", type_name),
				errdetail("It is written as pairs of hexadecimal digits."),
				errhint("Build one with %s.", makers));
	bytes = palloc(VARHDRSZ + length / 2);
	SET_VARSIZE(bytes, VARHDRSZ + hex_decode(digits, length, VARDATA(bytes)));
	return bytes;
}

char *
bytes_to_hex(const bytea *bytes)
{
	size_t length = VARSIZE_ANY_EXHDR(bytes);
	char  *digits = palloc(2 * length + 1);

	digits[hex_encode(VARDATA_ANY(bytes), length, digits)] = '\0';
	return digits;
}
