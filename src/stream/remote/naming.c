/* Criteria and keys as they travel. They go as text, which arrives in the reader's encoding. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/json.h"

#include "api/arguments.h"
#include "stream/remote/naming.h"

typedef enum Clause
{
	CLAUSE_MEASURE,
	CLAUSE_GROUP_BY,
	CLAUSE_MATCHING,
	CLAUSE_LABEL, /* one that the dimension may have; it follows its "matching" */
} Clause;

static const char *const clause_names[] = {"measure", "group_by", "matching", "label", NULL};

static bool
has_names(const Stream *stream)
{
	return OidIsValid(stream->source) || stream->former_columns != NULL;
}

Naming
naming_of(const Stream *stream, const Criteria *criteria)
{
	Naming		  naming = {0};
	const Fields *fields = stream_fields(stream);

	if (!has_names(stream))
		return naming;
	naming.measure = fields->measures[criteria->measure];
	for (int d = 0; d < fields->arity.dimensions; d++)
		naming.dimensions[d] = fields->dimensions[d].name;
	return naming;
}

void
append_json_label(StringInfo json, Label label)
{
	if (label.text == NULL)
		appendStringInfoString(json, "null");
	else
		escape_json(json, pnstrdup(label.text, label.length));
}

static Label
label_of_name(const char *name)
{
	return name != NULL ? (Label){name, strlen(name)} : NO_LABEL;
}

static void
append_clause(StringInfo json, Clause clause, int number, Label text)
{
	appendStringInfo(json, "%c[\"%s\",%d,", json->len == 0 ? '[' : ',', clause_names[clause],
					 number);
	append_json_label(json, text);
	appendStringInfoChar(json, ']');
}

char *
criteria_to_json(const Criteria *criteria, const Naming *naming)
{
	StringInfo json = makeStringInfo();

	append_clause(json, CLAUSE_MEASURE, criteria->measure, label_of_name(naming->measure));
	for (int d = 0; d < MAX_DIMENSIONS; d++)
	{
		if (criteria->group_by >> d & 1)
			append_clause(json, CLAUSE_GROUP_BY, d, label_of_name(naming->dimensions[d]));
		if (criteria->matched >> d & 1)
			append_clause(json, CLAUSE_MATCHING, d, label_of_name(naming->dimensions[d]));
	}
	foreach_ptr (const Match, match, criteria->matches)
		append_clause(json, CLAUSE_LABEL, match->dimension, match->label);
	appendStringInfoChar(json, ']');
	return json->data;
}

static void
expect(bool holds)
{
	if (!holds)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("criteria or keys from another server are malformed"));
}

static JsonbContainer *
parse_array(const char *json)
{
	Jsonb *parsed = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json)));

	expect(JB_ROOT_IS_ARRAY(parsed) && !JB_ROOT_IS_SCALAR(parsed));
	return &parsed->root;
}

static JsonbContainer *
array_at(JsonbContainer *array, uint32 position, uint32 length)
{
	const JsonbValue *value = getIthJsonbValueFromContainer(array, position);

	CHECK_FOR_INTERRUPTS();
	expect(value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data) &&
		   JsonContainerSize(value->val.binary.data) == length);
	return value->val.binary.data;
}

static char *
text_at(JsonbContainer *array, uint32 position)
{
	const JsonbValue *value = getIthJsonbValueFromContainer(array, position);

	expect(value->type == jbvString || value->type == jbvNull);
	return value->type == jbvNull ? NULL : pnstrdup(value->val.string.val, value->val.string.len);
}

static int
number_at(JsonbContainer *array, uint32 position, int limit)
{
	const JsonbValue *value = getIthJsonbValueFromContainer(array, position);
	int				  number;

	expect(value->type == jbvNumeric);
	number = DatumGetInt32(DirectFunctionCall1(numeric_int4, NumericGetDatum(value->val.numeric)));
	expect(number >= 0 && number < limit);
	return number;
}

/* A stream without a source has no names, and its columns stand for the asker's first. */
static bool
means_first(const Stream *stream, int number, const char *name)
{
	expect(name != NULL || number == 0);
	return name == NULL || (number == 0 && !has_names(stream));
}

static int
find_dimension(const Fields *fields, Clause clause, int number, const char *name)
{
	if (!means_first(fields->stream, number, name))
		return fields_dimension(fields, name, clause_names[clause]);
	if (clause == CLAUSE_MATCHING)
	{
		stream_check_has_labels(fields->stream);
		return 0;
	}
	return fields_dimension(
		fields, fields->arity.dimensions > 0 ? fields->dimensions[0].name : "label", "group_by");
}

Criteria
criteria_from_json(const Stream *stream, const char *json, Naming *naming)
{
	JsonbContainer *clauses = parse_array(json);
	const Fields   *fields = stream_fields(stream);
	Criteria		criteria = {0};
	int				own[MAX_DIMENSIONS]; /* by the asker's number */
	bits8			matched = 0;

	*naming = (Naming){0};
	for (uint32 i = 0; i < JsonContainerSize(clauses); i++)
	{
		JsonbContainer *parts = array_at(clauses, i, 3);
		char		   *word = text_at(parts, 0);
		Clause clause = choose_option(word != NULL ? word : "null", "a clause", clause_names);
		int number = number_at(parts, 1, clause == CLAUSE_MEASURE ? MAX_MEASURES : MAX_DIMENSIONS);
		char *text = text_at(parts, 2);
		int	  dimension;

		if (clause == CLAUSE_MEASURE)
		{
			criteria.measure = means_first(stream, number, text) ? 0 : fields_measure(fields, text);
			naming->measure = text;
			continue;
		}
		if (clause == CLAUSE_LABEL)
		{
			expect(matched >> number & 1);
			criteria_add_match(&criteria, own[number], label_of_name(text));
			continue;
		}
		dimension = find_dimension(fields, clause, number, text);
		naming->dimensions[dimension] = text;
		expect(
			!((clause == CLAUSE_GROUP_BY ? criteria.group_by : criteria.matched) >> dimension & 1));
		if (clause == CLAUSE_GROUP_BY)
		{
			criteria.group_by |= 1 << dimension;
			naming->key_order[naming->key_length++] = dimension;
			continue;
		}
		criteria.matched |= 1 << dimension;
		matched |= 1 << number;
		own[number] = dimension;
	}
	return criteria;
}

void
append_key(StringInfo json, const Stream *stream, const Naming *naming, Label stored)
{
	Tags tags;

	tags_decode(stream->arity, stored, &tags);
	for (int i = 0; i < naming->key_length; i++)
	{
		appendStringInfoChar(json, i == 0 ? '[' : ',');
		append_json_label(json, label_from_stored(stream, tags.labels[naming->key_order[i]]));
	}
	appendStringInfoChar(json, ']');
}

Label *
keys_from_json(const Stream *stream, bits8 group_by, const char *json, size_t *count)
{
	JsonbContainer *list = parse_array(json);
	Label		   *keys = HOST_ARRAY(Label, JsonContainerSize(list));

	*count = JsonContainerSize(list);
	for (uint32 i = 0; i < *count; i++)
	{
		JsonbContainer *key = array_at(list, i, pg_number_of_ones[group_by]);
		Label			labels[MAX_DIMENSIONS] = {0};
		uint32			taken = 0;

		for (int d = 0; d < MAX_DIMENSIONS; d++)
			if (group_by >> d & 1)
				labels[d] = label_to_stored(stream, label_of_name(text_at(key, taken++)));
		keys[i] = tags_encode(stream->arity, 0, labels, group_by, &(TagBuffer){0});
	}
	return keys;
}
