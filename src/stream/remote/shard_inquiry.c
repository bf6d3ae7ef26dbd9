/* A question to the shards of a distributed stream, in the form that nodes are asked in. */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/lsyscache.h"

#include "stream/remote/message.h"
#include "stream/remote/shard_calls.h"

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
	{
		bool is_null;

		call->reply.values[i] = GetAttributeByNum(DatumGetHeapTupleHeader(reply->value),
												  (AttrNumber) (i + 1), &is_null);
		if (is_null)
			ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
					errmsg("%s sent a malformed reply", node->server));
	}
	return call;
}

/*
 * A shard that is still blank has the seal of its coordinator. That is taken from the latest row,
 * because the split that made the shard may be later than this snapshot.
 */
List *
ask_shards(const Message *message)
{
	const Question *question = &message->inquiry->question;
	const Stream   *stream = question->stream;
	Inquiry			named = *message->inquiry;
	const Request  *request;
	SqlArgument	   *arguments;
	int				count;
	List		   *calls = NIL;

	check_source_is_supported(stream);
	named.naming = naming_of(stream, &question->criteria);
	request =
		message_request(&(Message){&named, message->steps, message->regions, message->askers});
	count = request->argument_count;
	arguments =
		memcpy(HOST_ARRAY(SqlArgument, count + 2), request->arguments, sizeof(SqlArgument) * count);
	arguments[count++] = SQL_INT4(question->monitor != NULL ? question->monitor->number : 0);
	arguments[count++] =
		SQL_INT8(stream_must_exist(latest_stream(stream->id), stream->name)->sealed_before);
	foreach_ptr (const ShardReply, reply,
				 shards_ask(stream, &(ShardCall){"_sqm_shard_steps", arguments, count,
												 shard_reader(stream, &question->criteria)}))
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
