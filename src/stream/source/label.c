/* Converting labels between the database's encoding and a stream's. */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "stream/source/label.h"

#define ESCAPE '\0'

bool
label_is_ascii(Label label)
{
	for (size_t i = 0; i < label.length; i++)
		if (IS_HIGHBIT_SET(label.text[i]))
			return false;
	return true;
}

/* NO_LABEL if it cannot be done. */
static Label
convert_directly(Label label, int from, int to)
{
	Oid	  function = FindDefaultConversion(PG_CATALOG_NAMESPACE, from, to);
	int	  length = (int) label.length;
	int	  room = length * MAX_CONVERSION_GROWTH + 1;
	char *converted;

	if (from == to)
		return label;
	if (label.text == NULL || !OidIsValid(function))
		return NO_LABEL;
	converted = palloc(room);
	if (pg_do_encoding_conversion_buf(function, from, to, (unsigned char *) label.text, length,
									  (unsigned char *) converted, room, true) < length)
		return NO_LABEL;
	return (Label){converted, strlen(converted)};
}

/* Most pairs of encodings meet only in UTF-8. */
static Label
convert(Label label, int from, int to)
{
	if (OidIsValid(FindDefaultConversion(PG_CATALOG_NAMESPACE, from, to)))
		return convert_directly(label, from, to);
	return convert_directly(convert_directly(label, from, PG_UTF8), PG_UTF8, to);
}

static Label
escape(Label label)
{
	Label	   unicode = convert(label, GetDatabaseEncoding(), PG_UTF8);
	StringInfo escaped = makeStringInfo();

	/* A few characters have no Unicode form. Their bytes still tell them apart. */
	if (unicode.text == NULL)
		unicode = label;
	appendStringInfoChar(escaped, ESCAPE);
	appendBinaryStringInfo(escaped, unicode.text, (int) unicode.length);
	return (Label){escaped->data, escaped->len};
}

Label
label_to_stored(const Stream *stream, Label label)
{
	int	  own = GetDatabaseEncoding();
	Label stored;

	/* Far too long a label is never stored, and is not worth the memory to convert. */
	if (stream->label_encoding == own || label_is_ascii(label) ||
		label.length > (size_t) MAX_CONVERSION_GROWTH * LABEL_MAX_BYTES)
		return label;

	/* Some conversions give two characters the same code. Only one of them comes back. */
	stored = convert(label, own, stream->label_encoding);
	return label_compare(convert(stored, stream->label_encoding, own), label) == 0 ? stored
																				   : escape(label);
}

static bool
is_escaped(Label stored)
{
	return stored.length > 0 && stored.text[0] == ESCAPE;
}

static _Noreturn void
wrong_encoding(const Stream *stream)
{
	ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
			errmsg("stream \"%s\" holds labels that are not in its encoding, %s", stream->name,
				   pg_encoding_to_char(stream->label_encoding)),
			errdetail("It came from a dump that was not in its database's encoding."),
			errhint("As a superuser, set its label_encoding in _sqm_streams to that database's. "
					"Then call sqm_rebuild in a new session."));
}

static void
check_valid(const Stream *stream, Label stored)
{
	if (stored.text != NULL && !is_escaped(stored) &&
		!pg_verify_mbstr(stream->label_encoding, stored.text, (int) stored.length, true))
		wrong_encoding(stream);
}

Label
label_from_stored(const Stream *stream, Label stored)
{
	int	  own = GetDatabaseEncoding();
	Label label;
	char *bytes;

	check_valid(stream, stored);
	if (is_escaped(stored))
		label = convert((Label){stored.text + 1, stored.length - 1}, PG_UTF8, own);
	else if (stream->label_encoding == own || label_is_ascii(stored))
		return stored;
	else
		label = convert(stored, stream->label_encoding, own);
	if (label.text != NULL)
		return label;

	/* No row of this database can have it. Show its bytes, as bytea would. */
	bytes = palloc(2 + 2 * stored.length);
	bytes[0] = '\\';
	bytes[1] = 'x';
	return (Label){bytes, 2 + hex_encode(stored.text, stored.length, bytes + 2)};
}

void
label_check_mismatch(const Stream *stream, Label asked, Label stored)
{
	check_valid(stream, stored);
	if (label_compare(asked, stored) == 0)
		wrong_encoding(stream);
}
