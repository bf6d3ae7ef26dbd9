/* Reading an "options" argument. */
#include "postgres.h"

#include <math.h>

#include "utils/builtins.h"

#include "api/arguments.h"
#include "api/options.h"

static void
require_type(const char *name, JsonbValue *value, enum jbvType type, const char *description)
{
	if (value->type != type)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be %s, not %s", name, description,
					   JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0)));
}

int
choice_option(const char *name, JsonbValue *value, const char *const *choices)
{
	require_type(name, value, jbvString, "a string");
	return choose_option(pnstrdup(value->val.string.val, value->val.string.len), name, choices);
}

double
number_option(const char *name, JsonbValue *value)
{
	require_type(name, value, jbvNumeric, "a number");
	return DatumGetFloat8(DirectFunctionCall1(numeric_float8, NumericGetDatum(value->val.numeric)));
}

int64
integer_option(const char *name, JsonbValue *value)
{
	double number = number_option(name, value);

	if (number != rint(number) || !FLOAT8_FITS_IN_INT64(number))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a whole number that fits a bigint, not %.15g", name, number));
	return DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(value->val.numeric)));
}

bool
boolean_option(const char *name, JsonbValue *value)
{
	require_type(name, value, jbvBool, "true or false");
	return value->val.boolean;
}

void
visit_options(Jsonb *options, OptionVisitor visit, void *context)
{
	JsonbIterator *members = JsonbIteratorInit(&options->root);
	JsonbValue	   key;
	JsonbValue	   value;

	if (JsonbIteratorNext(&members, &key, true) != WJB_BEGIN_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options must be a JSON object, not %s",
					   JsonbToCString(NULL, &options->root, 0)));
	while (JsonbIteratorNext(&members, &key, true) == WJB_KEY)
	{
		JsonbIteratorNext(&members, &value, true);
		visit(context, pnstrdup(key.val.string.val, key.val.string.len), &value);
	}
}
