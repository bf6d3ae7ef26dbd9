/* A stream's measures and dimensions by name. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_enum.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "stream/source/fields.h"
#include "stream/source/label.h"
#include "stream/source/layout.h"

/* As enum_out() finds it, whatever the snapshot. */
static bool
has_label_now(Form_pg_enum seen)
{
	HeapTuple tuple = SearchSysCache1(ENUMOID, ObjectIdGetDatum(seen->oid));
	bool	  is_same = tuple != NULL && namestrcmp(&((Form_pg_enum) GETSTRUCT(tuple))->enumlabel,
													NameStr(seen->enumlabel)) == 0;

	if (tuple != NULL)
		ReleaseSysCache(tuple);
	return is_same;
}

/* A snapshot from before a rename has the old label in the stream, and the new in the table. */
static void
check_enum_is_current(const Stream *stream, const Dimension *dimension)
{
	Relation	labels = table_open(EnumRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, Anum_pg_enum_enumtypid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(dimension->type));
	scan = systable_beginscan(labels, EnumTypIdLabelIndexId, true, GetActiveSnapshot(), 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		if (!has_label_now((Form_pg_enum) GETSTRUCT(tuple)))
			ereport(
				ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not read stream \"%s\" due to a concurrent change", stream->name),
				errdetail("A label of dimension \"%s\" was renamed after this snapshot was taken.",
						  dimension->name),
				errhint("Try again."));
	systable_endscan(scan);
	table_close(labels, AccessShareLock);
}

void
fields_check_labels(const Fields *fields)
{
	for (int d = 0; d < fields->arity.dimensions; d++)
		if (type_is_enum(fields->dimensions[d].type))
			check_enum_is_current(fields->stream, &fields->dimensions[d]);
}

Fields *
stream_fields(const Stream *stream)
{
	Fields		*fields = palloc0(sizeof(Fields));
	Layout		*layout = OidIsValid(stream->source) ? stream_layout(stream) : NULL;
	char *const *names =
		(char *[SOURCE_COLUMNS]){[COLUMN_VALUE] = "value", [COLUMN_LABEL] = "label"};

	if (layout != NULL || stream->former_columns != NULL)
		names = layout != NULL ? layout->names : stream->former_columns->names;
	fields->stream = stream;
	for (int m = 0; m < stream->arity.measures && names[measure_column(m)] != NULL; m++)
		fields->measures[fields->arity.measures++] = names[measure_column(m)];
	for (int d = 0; d < stream->arity.dimensions && names[dimension_column(d)] != NULL; d++)
	{
		Dimension *dimension = &fields->dimensions[fields->arity.dimensions++];

		*dimension = (Dimension){names[dimension_column(d)], LABEL_STRING, TEXTOID, -1, InvalidOid};
		if (layout != NULL)
		{
			get_atttypetypmodcoll(stream->source, layout->numbers[dimension_column(d)],
								  &dimension->type, &dimension->typmod, &dimension->collation);
			dimension->type = getBaseTypeAndTypmod(dimension->type, &dimension->typmod);
			dimension->kind = label_kind(dimension->type);
		}
		else if (stream->former_columns != NULL)
			dimension->kind = (uint8) stream->former_columns->kinds[d];
	}
	return fields;
}

static void
append_name(StringInfo list, const char *name)
{
	appendStringInfo(list, "%s\"%s\"", list->len > 0 ? ", " : "", name);
}

int
fields_measure(const Fields *fields, const char *name)
{
	StringInfo known = makeStringInfo();

	for (int m = 0; m < fields->arity.measures; m++)
	{
		if (name != NULL ? strcmp(name, fields->measures[m]) == 0 : fields->arity.measures == 1)
			return m;
		append_name(known, fields->measures[m]);
	}
	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("measure must be given, because stream \"%s\" has several",
					   fields->stream->name),
				errhint("Its measures are %s.", known->data));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("measure must name a measure of stream \"%s\", not \"%s\"", fields->stream->name,
				   name),
			errhint("Its measures are %s.", known->data));
}

int
fields_dimension(const Fields *fields, const char *name, const char *argument)
{
	StringInfo known = makeStringInfo();

	for (int d = 0; d < fields->arity.dimensions; d++)
	{
		const Dimension *dimension = &fields->dimensions[d];

		append_name(known, dimension->name);
		if (strcmp(name, dimension->name) != 0)
			continue;
		if (OidIsValid(dimension->collation) &&
			!get_collation_isdeterministic(dimension->collation))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("%s cannot use dimension \"%s\", whose collation is nondeterministic",
						   argument, name),
					errdetail("A stream tells labels apart by their bytes."),
					errhint("Use a generated column that has one spelling for each group."));
		return d;
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s must name dimensions of stream \"%s\", not \"%s\"", argument,
				   fields->stream->name, name),
			known->len > 0 ? errhint("Its dimensions are %s.", known->data)
						   : errhint("It has none."));
}

static char *
json_text(JsonbValue *value)
{
	return JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);
}

static Label
label_of_string(const Dimension *dimension, const JsonbValue *value)
{
	char *text = pnstrdup(value->val.string.val, value->val.string.len);

	/* A uuid has several spellings, and an enum refuses what is not one of its labels. */
	if (dimension->type == UUIDOID || type_is_enum(dimension->type))
	{
		Oid	 input, parameter, output;
		bool is_varlena;

		getTypeInputInfo(dimension->type, &input, &parameter);
		getTypeOutputInfo(dimension->type, &output, &is_varlena);
		text = OidOutputFunctionCall(output, OidInputFunctionCall(input, text, parameter, -1));
	}
	return (Label){text, dimension->type == BPCHAROID
							 ? (size_t) bpchartruelen(text, (int) strlen(text))
							 : strlen(text)};
}

static Label
label_of_json(const Dimension *dimension, JsonbValue *value)
{
	char *text = NULL;

	if (value->type == jbvNull)
		return NO_LABEL;
	if (value->type == jbvString && dimension->kind == LABEL_STRING)
		return label_of_string(dimension, value);
	if (value->type == jbvBool && dimension->kind == LABEL_BOOLEAN)
		text = value->val.boolean ? "true" : "false";
	if (value->type == jbvNumeric && dimension->kind == LABEL_NUMBER)
		text = numeric_normalize(value->val.numeric);
	if (text == NULL || strchr(text, '.') != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("matching must give dimension \"%s\" %s, null or an array of those, not %s",
					   dimension->name,
					   dimension->kind == LABEL_STRING	 ? "a string"
					   : dimension->kind == LABEL_NUMBER ? "an integer"
														 : "a boolean",
					   json_text(value)));
	return (Label){text, strlen(text)};
}

static void
add_matches(const Fields *fields, int d, JsonbValue *value, Criteria *criteria)
{
	JsonbContainer *array = value->type == jbvBinary ? value->val.binary.data : NULL;

	criteria->matched |= 1 << d;
	if (array == NULL || !JsonContainerIsArray(array))
	{
		criteria_add_match(criteria, d, label_of_json(&fields->dimensions[d], value));
		return;
	}
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		CHECK_FOR_INTERRUPTS();
		criteria_add_match(
			criteria, d,
			label_of_json(&fields->dimensions[d], getIthJsonbValueFromContainer(array, i)));
	}
}

void
fields_add_matches(const Fields *fields, Jsonb *matching, Criteria *criteria)
{
	JsonbIterator	  *members = JsonbIteratorInit(&matching->root);
	JsonbIteratorToken token;
	JsonbValue		   value;
	int				   dimension = 0;

	if (!JB_ROOT_IS_OBJECT(matching))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("matching must be a JSON object, not %s",
				   JsonbToCString(NULL, &matching->root, 0)),
			errhint("Give each dimension a value or an array, as in {\"route\": [\"1\", \"7\"]}."));
	while ((token = JsonbIteratorNext(&members, &value, true)) != WJB_DONE)
		if (token == WJB_KEY)
			dimension = fields_dimension(
				fields, pnstrdup(value.val.string.val, value.val.string.len), "matching");
		else if (token == WJB_VALUE)
			add_matches(fields, dimension, &value, criteria);
}

/* History from a source in which the column had another type stays text. */
static bool
is_of_kind(const char *text, LabelKind kind)
{
	const char *digits = text + (text[0] == '-');

	if (kind == LABEL_BOOLEAN)
		return strcmp(text, "true") == 0 || strcmp(text, "false") == 0;
	return kind == LABEL_NUMBER && digits[0] != '\0' &&
		   strspn(digits, "0123456789") == strlen(digits) &&
		   (digits[0] != '0' || strcmp(text, "0") == 0);
}

static void
append_label(StringInfo json, const Dimension *dimension, Label label)
{
	char *text = label.text != NULL ? pnstrdup(label.text, label.length) : NULL;

	if (text == NULL || is_of_kind(text, dimension->kind))
		appendStringInfoString(json, text != NULL ? text : "null");
	else if (dimension->type == BPCHAROID)
		escape_json(json, psprintf("%s%*s", text,
								   Max(0, dimension->typmod - VARHDRSZ - pg_mbstrlen(text)), ""));
	else
		escape_json(json, text);
}

Datum
fields_key(const Fields *fields, bits8 group_by, Label stored)
{
	StringInfo json = makeStringInfo();
	Tags	   tags;

	tags_decode(fields->stream->arity, stored, &tags);
	appendStringInfoChar(json, '{');
	for (int d = 0; d < fields->arity.dimensions; d++)
	{
		if (!(group_by >> d & 1))
			continue;
		if (json->len > 1)
			appendStringInfoChar(json, ',');
		escape_json(json, fields->dimensions[d].name);
		appendStringInfoChar(json, ':');
		append_label(json, &fields->dimensions[d],
					 label_from_stored(fields->stream, tags.labels[d]));
	}
	appendStringInfoChar(json, '}');
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(json->data));
}
