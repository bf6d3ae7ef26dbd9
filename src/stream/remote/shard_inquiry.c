/* A question to the shards of a distributed stream, in the form that nodes are asked in. */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/lsyscache.h"

#include "stream/remote/message.h"
#include "stream/remote/shard_calls.h"

static Datum
reply_column(const ShardReply *reply, int column)
{
	bool  is_null;
	Datum value = GetAttributeByNum(DatumGetHeapTupleHeader(reply->value),
									(AttrNumber) (column + 1), &is_null);

	if (is_null)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("shard %lld sent a malformed reply", (long long) reply->shard));
	return value;
}

static Call *
call_from_reply(const ShardReply *reply)
{
	Call	   *call = palloc0(sizeof(Call));
	Route	   *route = palloc0(sizeof(Route));
	StreamNode *node = palloc0(sizeof(StreamNode));

	node->server = psprintf("shard %lld", (long long) reply->shard);
	route->node = node;
	call->answered_by = route;
	call->reply.values = palloc(sizeof(Datum) * REPLY_COLUMNS);
	for (int i = 0; i < REPLY_COLUMNS; i++)
		call->reply.values[i] = reply_column(reply, i);
	return call;
}

/* Of the range that starts at a column. */
static WindowRange
hull_of_replies(List *replies, int column)
{
	WindowRange hull = NO_WINDOWS;

	foreach_ptr (const ShardReply, reply, replies)
		hull = range_span(hull, (WindowRange){DatumGetInt64(reply_column(reply, column)),
											  DatumGetInt64(reply_column(reply, column + 1))});
	return hull;
}

/*
 * A shard that is still blank has the seal of its coordinator. That is taken from the latest row,
 * because the split that made the shard may be later than this snapshot.
 */
static List *
send_question(const Question *question, const Request *request, WindowRange purged)
{
	const Stream *stream = question->stream;
	SqlArgument	  more[] = {
		  SQL_INT4(question->monitor != NULL ? question->monitor->number : 0),
		  SQL_INT8(stream_must_exist(latest_stream(stream->id), stream->name)->sealed_before),
		  SQL_INT8(purged.first), SQL_INT8(purged.end)};
	int			 count = request->argument_count + (int) lengthof(more);
	SqlArgument *arguments = HOST_ARRAY(SqlArgument, count);

	memcpy(arguments, request->arguments, sizeof(SqlArgument) * request->argument_count);
	memcpy(arguments + request->argument_count, more, sizeof(more));
	return shards_ask(stream, &(ShardCall){"_sqm_shard_steps", arguments, count,
										   shard_reader(stream, &question->criteria)});
}

List *
ask_shards(const Message *message)
{
	const Question *question = &message->inquiry->question;
	Inquiry			named = *message->inquiry;
	const Request  *request;
	List		   *replies;
	WindowRange		purged;
	List		   *calls = NIL;

	check_source_is_supported(question->stream);
	named.naming = naming_of(question->stream, &question->criteria);
	request =
		message_request(&(Message){&named, message->steps, message->regions, message->askers});
	replies = send_question(question, request, NO_WINDOWS);
	purged = hull_of_replies(replies, REPLY_PURGED_FIRST);

	/* Only the replies tell what the shards should have been told. */
	if (list_length(replies) > 1 &&
		!range_is_empty(range_intersection(purged, hull_of_replies(replies, REPLY_LATE_FIRST))))
		replies = send_question(question, request, purged);
	foreach_ptr (const ShardReply, reply, replies)
		calls = lappend(calls, call_from_reply(reply));
	return calls;
}

Stream *
find_stream_of_store(Oid store)
{
	int64	id = extension_awaits_update() ? 0 : stream_of_shard_store(store);
	Stream *stream = id != 0 ? stream_by_id(id) : NULL;

	return stream != NULL && OidIsValid(stream->definition_view) ? stream : NULL;
}

Stream *
stream_of_store(Oid store)
{
	Stream *stream = find_stream_of_store(store);

	if (stream == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("relation %s is not the store of a shard that has a stream",
					   get_rel_name(store) != NULL ? get_rel_name(store) : psprintf("%u", store)),
				errhint("Try again, or call sqm_maintain on the coordinator."));
	return stream;
}
