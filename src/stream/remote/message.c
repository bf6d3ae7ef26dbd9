/* The coordinator's end of _sqm_node_steps. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "api/geometry/postgis.h"
#include "stream/remote/message.h"

static const Oid reply_types[REPLY_COLUMNS] = {TIMESTAMPTZOID, TEXTOID, BYTEAOID,	 FLOAT8OID,
											   BYTEAOID,	   TEXTOID, INT8ARRAYOID};

struct Reply
{
	const Inquiry	*inquiry;
	const char		*server;
	PackReader		 pack;
	const PackEntry *next;
	Label			*keys;
	size_t			 key_count;
};

SqlArgument
array_argument(Oid element_type, Datum *elements, size_t count)
{
	int16	   length;
	bool	   by_value;
	char	   alignment;
	ArrayType *array = NULL;

	get_typlenbyvalalign(element_type, &length, &by_value, &alignment);
	if (elements != NULL)
		array = construct_array(elements, (int) count, element_type, length, by_value, alignment);
	return SQL_POINTER(get_array_type(element_type), array);
}

SqlArgument
cells_argument(const Question *question)
{
	Datum *cells = question->cells != NULL ? HOST_ARRAY(Datum, question->cell_count) : NULL;

	for (int i = 0; cells != NULL && i < question->cell_count; i++)
		cells[i] = Int64GetDatum(question->cells[i]);
	return array_argument(INT8OID, cells, question->cell_count);
}

SqlArgument
slots_argument(List *regions)
{
	Datum *slots = HOST_ARRAY(Datum, list_length(regions));
	size_t count = 0;

	foreach_ptr (const GroupRegion, region, regions)
		slots[count++] = Int64GetDatum(region->slot);
	return array_argument(INT8OID, slots, count);
}

static SqlArgument
regions_argument(const Message *message)
{
	const Monitor *monitor = message->inquiry->question.monitor;
	Datum		  *geometries = HOST_ARRAY(Datum, list_length(message->regions));
	size_t		   count = 0;

	foreach_ptr (const GroupRegion, region, message->regions)
		geometries[count++] = region->geometry;
	return array_argument(geometry_type(), monitor != NULL && monitor->is_group ? geometries : NULL,
						  count);
}

/* Starts and ends in turn. */
static SqlArgument
times_argument(Times times)
{
	Datum *instants = times.periods != NULL ? HOST_ARRAY(Datum, 2 * times.count) : NULL;

	for (size_t i = 0; instants != NULL && i < times.count; i++)
	{
		instants[2 * i] = TimestampTzGetDatum(times.periods[i].start);
		instants[2 * i + 1] = TimestampTzGetDatum(times.periods[i].end);
	}
	return array_argument(TIMESTAMPTZOID, instants, 2 * times.count);
}

Request *
message_request(const Message *message)
{
	const Inquiry  *inquiry = message->inquiry;
	const Question *question = &inquiry->question;
	const Criteria *criteria = &question->criteria;
	SqlArgument		arguments[] = {
			SQL_FLOAT8(question_cell_size(question)),
			SQL_INT8(question->stream->unit_window),
			SQL_INT4(question->stream->srid),
			{TEXTOID, CStringGetTextDatum(inquiry_kinds[inquiry->kind]), false},
			{geometry_type(), question->geometry, question->geometry == 0},
			cells_argument(question),
			SQL_FLOAT8(question->bound),
			SQL_FLOAT8(question->deadline - monotonic_seconds()),
			SQL_FLOAT8(inquiry->timeout),
			SQL_BOOL(inquiry->may_be_partial),
			{BYTEAOID, message->askers, false},
			{TEXTOID, CStringGetTextDatum(criteria_to_json(criteria, &inquiry->naming)), false},
			times_argument(message->steps),
			times_argument(question->periods),
			{geography_type(), question->near, question->near == 0},
			SQL_FLOAT8(question->distance),
			{FLOAT8OID, Float8GetDatum(criteria->above), !criteria->has_above},
			{FLOAT8OID, Float8GetDatum(criteria->below), !criteria->has_below},
			SQL_INT4(question->level),
			slots_argument(message->regions),
			regions_argument(message),
	};
	Request *request = palloc(sizeof(Request));

	*request =
		(Request){.function = "_sqm_node_steps",
				  .arguments = memcpy(palloc(sizeof(arguments)), arguments, sizeof(arguments)),
				  .argument_count = lengthof(arguments),
				  .result_types = reply_types,
				  .result_count = REPLY_COLUMNS,
				  .timeout = inquiry->timeout,
				  .for_old_node = old_node_request,
				  .context = message};
	return request;
}

Reply *
reply_open(const Inquiry *inquiry, const Call *call)
{
	const Question *question = &inquiry->question;
	const Datum	   *values = call->reply.values;
	Reply		   *reply = palloc0(sizeof(Reply));

	reply->inquiry = inquiry;
	reply->server = call->answered_by->node->server;
	if (call->is_from_old_node)
	{
		PackWriter pack = old_node_pack(inquiry, DatumGetArrayTypeP(values[REPLY_SKETCHES]));

		reply->pack = pack_open(pack.bytes, pack.length);
	}
	else
	{
		bytea *pack = DatumGetByteaPP(values[REPLY_SKETCHES]);

		reply->pack = pack_open((uint8_t *) VARDATA_ANY(pack), VARSIZE_ANY_EXHDR(pack));
		reply->keys = keys_from_json(question->stream, question->criteria.group_by,
									 TextDatumGetCString(values[REPLY_KEYS]), &reply->key_count);
	}
	reply->next = pack_next(&reply->pack);
	return reply;
}

static void
expect(const Reply *reply, bool holds)
{
	if (!holds)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("node \"%s\" sent a sketch that it was not asked for", reply->server));
}

static MapKey
key_of(const Reply *reply, const PackEntry *entry)
{
	const Question *question = &reply->inquiry->question;
	const uint8_t  *label = (const uint8_t *) entry->label.text;
	uint64			number;

	expect(reply, entry->cell == 0 || question->by_square || question->regions != NIL);
	expect(reply, (label != NULL) == (question->criteria.group_by != 0));
	if (label == NULL)
		return (MapKey){.cell = entry->cell};
	number = take_varint(&(ByteReader){label, label + entry->label.length, "sketch pack"});
	expect(reply, number < reply->key_count);
	return (MapKey){.cell = entry->cell, .label = reply->keys[number]};
}

void
reply_merge_step(Reply *reply, size_t step, SketchMap *into)
{
	for (; reply->next != NULL; reply->next = pack_next(&reply->pack))
	{
		const PackEntry *entry = reply->next;
		MapKey			 key = key_of(reply, entry);

		CHECK_FOR_INTERRUPTS();
		expect(reply,
			   entry->layer >= (int64) step && entry->layer < (int64) reply->inquiry->steps.count);
		if (entry->layer > (int64) step)
			return;
		if (into != NULL)
			sketch_merge_encoded(map_sketch(into, &key), entry->sketch, entry->sketch_length);
	}
}
