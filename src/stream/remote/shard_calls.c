/* The queries by which Citus is made to call its shards. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "stream/remote/message.h"
#include "stream/remote/shard_calls.h"

/* This many keys for each shard find all but the narrowest, such as that of an isolated tenant. */
#define KEYS_PER_SHARD 64
#define MAX_KEYS PG_INT16_MAX

/* Enough that a shard can be halved a few times, and each part is still likely to have one. */
#define WITNESSES_PER_SHARD 32

static const char *
own_schema(void)
{
	return quote_identifier(get_namespace_name(extension_schema()));
}

/* What follows the first argument. Citus would write parameters out for each shard anyway. */
static char *
argument_list(const ShardCall *call)
{
	StringInfo list = makeStringInfo();

	for (const SqlArgument *argument = call->arguments;
		 argument < call->arguments + call->argument_count; argument++)
		appendStringInfo(list, ", %s",
						 argument->is_null
							 ? "NULL"
							 : quote_literal_cstr(datum_text(argument->type, argument->value)));
	return list->data;
}

static SavedRole
begin_calls(Oid role)
{
	SavedRole saved = role_assume(role);

	pin_output_formats();

	/* A query that joins a stream with a reference table runs as a task on a local shard. */
	set_local_option("citus.allow_nested_distributed_execution", "on");

	/* Under auto_explain, Citus would ask for a composite in binary and then parse it as text. */
	set_local_option("citus.enable_binary_protocol", "off");
	return saved;
}

/* Rows for the store table's shards that are not among the replies. */
static List *
unanswered_shards(const Stream *stream, List *replies)
{
	Datum *shards = HOST_ARRAY(Datum, list_length(replies));
	size_t count = 0;
	List  *rows;

	foreach_ptr (const ShardReply, reply, replies)
		shards[count++] = Int64GetDatum(reply->shard);
	PushActiveSnapshot(latest_snapshot());
	rows = CATALOG_SQL(
		"SELECT shardid, logicalrelid IS NULL AS is_gone FROM unnest($2) shardid "
		"FULL JOIN (SELECT * FROM pg_dist_shard WHERE logicalrelid = $1) s USING (shardid) "
		"WHERE logicalrelid IS NULL OR s.shardid <> ALL ($2) ORDER BY 1",
		SQL_OID(stream->store_table), array_argument(INT8OID, shards, count));
	PopActiveSnapshot();
	foreach_ptr (const SqlRow, row, rows)
		if (DatumGetBool(row_value(row, "is_gone")))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("could not read stream \"%s\" due to a concurrent split of a shard",
						   stream->name),
					errhint("Try again."));
	return rows;
}

/* Writers that meet in a new shard each plant a state row, so it may answer twice. */
static List *
query_state_rows(const Stream *stream, const char *expression)
{
	SketchMap *seen = map_create(stream->epsilon);
	List	  *replies = NIL;

	foreach_ptr (
		const SqlRow, row,
		user_sql(psprintf(
			"SELECT %s AS value, tableoid::regclass::text AS shard FROM %s WHERE kind = %d",
			expression, qualified_relation_name(stream->store_table), SHARD_STATE)))
	{
		ShardReply *reply = palloc(sizeof(ShardReply));

		*reply = (ShardReply){citus_name_suffix(row_text(row, "shard")), first_value(row)};
		if (map_entry(seen, &(MapKey){.window = reply->shard})->count++ == 0)
			replies = lappend(replies, reply);
	}
	return replies;
}

static char *
call_text(const ShardCall *call, const char *store, const char *arguments)
{
	return psprintf("%s.%s(%s%s)", own_schema(), call->function, store, arguments);
}

List *
shards_call(const Stream *stream, const ShardCall *call, bool *lacking)
{
	SavedRole saved = begin_calls(call->role);
	List	 *replies = query_state_rows(stream, call_text(call, "tableoid", argument_list(call)));

	role_restore(saved);
	if (lacking != NULL)
		*lacking = unanswered_shards(stream, replies) != NIL;
	return replies;
}

/* The names of a shard of the store table and of the source's beside it, and where they are. */
static const SqlRow *
find_placement(const Stream *stream, int64 shard)
{
	List *rows;

	PushActiveSnapshot(latest_snapshot());
	rows = CATALOG_SQL(
		"SELECT shard_name(own.logicalrelid, own.shardid, false) AS store, source.shardid AS source_shard, "
		"       shard_name(source.logicalrelid, source.shardid, false) AS source, nodename, nodeport "
		"FROM pg_dist_shard own JOIN pg_dist_shard_placement USING (shardid) JOIN pg_dist_shard source "
		"ON source.logicalrelid = $2 AND source.shardminvalue IS NOT DISTINCT FROM own.shardminvalue "
		"WHERE own.shardid = $1",
		SQL_INT8(shard), SQL_OID(stream->source));
	PopActiveSnapshot();
	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("shard %lld of stream \"%s\" has no placement", (long long) shard,
					   stream->name));
	return linitial(rows);
}

/* Outside this transaction. It returns the text of the query's one value, or of its error. */
static char *
run_apart(const SqlRow *placement, const char *query, bool *succeeded)
{
	char *command =
		psprintf("SELECT %s._sqm_run_apart(%s)", own_schema(), quote_literal_cstr(query));
	SqlRow *outcome = linitial(user_sql(psprintf(
		"SELECT success, result FROM master_run_on_worker(ARRAY[%s], ARRAY[%d], ARRAY[%s], false)",
		quote_literal_cstr(row_text(placement, "nodename")),
		DatumGetInt32(row_value(placement, "nodeport")), quote_literal_cstr(command))));

	*succeeded = DatumGetBool(row_value(outcome, "success"));
	return row_text(outcome, "result");
}

static _Noreturn void
shard_failed(const Stream *stream, const SqlRow *placement, const char *message)
{
	ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg("shard %s of stream \"%s\" failed: %s", row_text(placement, "source"),
				   stream->name, message));
}

static Datum
result_from_text(const ShardCall *call, char *text)
{
	Oid type = DatumGetObjectId(first_value(linitial(
		CATALOG_SQL("SELECT prorettype FROM pg_proc WHERE proname = $1::name AND pronamespace = $2",
					SQL_TEXT(call->function), SQL_OID(extension_schema())))));
	Oid input;
	Oid parameter;

	getTypeInputInfo(type, &input, &parameter);
	return OidInputFunctionCall(input, text, parameter, -1);
}

List *
shards_ask(const Stream *stream, const ShardCall *call)
{
	SavedRole saved = begin_calls(call->role);
	char	 *arguments = argument_list(call);
	List	 *replies = query_state_rows(stream, call_text(call, "tableoid", arguments));

	foreach_ptr (const SqlRow, row, unanswered_shards(stream, replies))
	{
		const SqlRow *placement = find_placement(stream, row_int8(row, "shardid"));
		char *store = psprintf("%s::regclass", quote_literal_cstr(row_text(placement, "store")));
		bool  succeeded;
		char *text = run_apart(
			placement, psprintf("SELECT %s::text", call_text(call, store, arguments)), &succeeded);

		if (!succeeded)
			shard_failed(stream, placement, text);
		replies = lappend(replies, palloc(sizeof(ShardReply)));
		*(ShardReply *) llast(replies) =
			(ShardReply){row_int8(row, "shardid"), result_from_text(call, text)};
	}
	role_restore(saved);
	return replies;
}

/*
 * Citus takes a query for a read. Only a write makes it commit in two phases, and take the locks
 * that a move waits for. A split would be missed between that and the call, so it is kept out.
 */
void
shards_begin_writing(const Stream *stream)
{
	LockRelationOid(stream->store_table, ShareUpdateExclusiveLock);
	citus_sql(stream->owner, psprintf("DELETE FROM %s WHERE kind = 0",
									  qualified_relation_name(stream->store_table)));
}

/* The text of a key for each number "i", or NULL for a type that cannot be counted through. */
static const char *
key_series(Oid type)
{
	if (type == UUIDOID)
		return "md5(i::text)";
	if (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
		return "(date '2000-01-01' + i)::text";
	if (get_typtype(type) == TYPTYPE_BASE &&
		(is_number_type(type) || type == BYTEAOID || TypeCategory(type) == TYPCATEGORY_STRING))
		return "i::text";
	return NULL;
}

/* By shard, and each payload is the text of a key that leads to it. */
static SketchMap *
search_keys(const Stream *stream, int shards)
{
	Oid			type = get_atttype(stream->store_table, SHARD_KEY + 1);
	const char *series = key_series(type);
	SketchMap  *keys = map_create(stream->epsilon);

	if (series == NULL)
		return keys;
	foreach_ptr (
		const SqlRow, row,
		user_sql(psprintf(
			"SELECT DISTINCT ON (shard) shard, key::text FROM generate_series(1, %d) i, "
			"CAST(%s AS %s) key, get_shard_id_for_distribution_column(%u::regclass, key) shard",
			Min(KEYS_PER_SHARD * shards, MAX_KEYS), series, format_type_with_typemod(type, -1),
			stream->store_table)))
		map_entry(keys, &(MapKey){.window = row_int8(row, "shard")})->payload =
			row_text(row, "key");
	return keys;
}

/* From outside, this transaction's own rows from before it made the stream cannot be seen. */
static char *
key_from_rows(const Stream *stream, const SqlRow *placement, bool is_sealing)
{
	const char *column =
		get_attname(stream->source, citus_distribution_column(stream->source), false);
	bool  is_new = citus_has_just_changed(stream->store_table);
	bool  succeeded;
	char *text = run_apart(placement,
						   psprintf("SELECT '=' || %s::text FROM %s LIMIT 1",
									quote_identifier(column), row_text(placement, "source")),
						   &succeeded);

	if (succeeded && text[0] == '=')
		return text + 1;
	if (!succeeded && !is_new)
		shard_failed(stream, placement, text);
	if (is_sealing && is_new)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" cannot be sealed in the transaction that distributed it",
					   stream->name),
				errhint("Commit first."));
	return NULL;
}

void
shards_plant_states(const Stream *stream, bool is_sealing)
{
	SavedRole  saved = begin_calls(citus_acting_role(stream->owner));
	List	  *planted;
	List	  *lacking;
	SketchMap *keys;
	StringInfo rows = makeStringInfo();

	set_local_option("citus.multi_shard_modify_mode", "sequential");
	planted = query_state_rows(stream, "true");
	lacking = unanswered_shards(stream, planted);
	keys = search_keys(stream, list_length(planted) + list_length(lacking));
	foreach_ptr (const SqlRow, row, lacking)
	{
		int64			shard = row_int8(row, "shardid");
		const SqlRow   *placement = find_placement(stream, shard);
		const MapEntry *found = map_find(keys, &(MapKey){.window = shard});
		const char	   *key =
			found != NULL ? found->payload : key_from_rows(stream, placement, is_sealing);

		if (key != NULL)
			appendStringInfo(rows, "%s(%d, 1, %lld, %lld, %lld, 0, '', %s)",
							 rows->len > 0 ? ", " : "", SHARD_STATE,
							 (long long) row_int8(placement, "source_shard"), (long long) shard,
							 (long long) new_object_id(), quote_literal_cstr(key));
	}
	if (rows->len > 0)
		user_sql(psprintf("INSERT INTO %s VALUES %s", qualified_relation_name(stream->store_table),
						  rows->data));
	role_restore(saved);
}

void
shards_plant_witnesses(const Stream *stream, WindowRange purged)
{
	Oid			type = get_atttype(stream->store_table, SHARD_KEY + 1);
	const char *series = key_series(type);
	SavedRole	saved;
	List	   *rows;

	if (series == NULL || citus_distribution_column(stream->source) == InvalidAttrNumber)
		return;
	saved = begin_calls(citus_acting_role(stream->owner));
	set_local_option("citus.multi_shard_modify_mode", "sequential");
	rows = user_sql(psprintf(
		"SELECT string_agg(format('(%d, %lld, %lld, %%s, 0, 0, %%L, %%L)', i, '', key), ', ') "
		"FROM generate_series(1, (SELECT least(%d * count(*), %d)::int FROM pg_dist_shard "
		"                         WHERE logicalrelid = %u::regclass)) i, CAST(%s AS %s) key",
		SHARD_WITNESS, (long long) purged.first, (long long) purged.end, WITNESSES_PER_SHARD,
		MAX_KEYS, stream->store_table, series, format_type_with_typemod(type, -1)));
	user_sql(psprintf("INSERT INTO %s VALUES %s", qualified_relation_name(stream->store_table),
					  TextDatumGetCString(first_value(linitial(rows)))));
	role_restore(saved);
}

Oid
shard_reader(const Stream *stream, const Criteria *criteria)
{
	return stream_allows_criteria(stream, criteria) ? GetUserId()
													: citus_acting_role(stream->owner);
}

SqlArgument
shards_report(const Stream *stream, const char *subject)
{
	List *replies =
		shards_ask(stream, &(ShardCall){"_sqm_shard_report", &SQL_TEXT(subject), 1, GetUserId()});
	Datum *reports = HOST_ARRAY(Datum, list_length(replies));
	size_t count = 0;

	foreach_ptr (const ShardReply, reply, replies)
		reports[count++] = reply->value;
	return array_argument(TEXTOID, reports, count);
}
