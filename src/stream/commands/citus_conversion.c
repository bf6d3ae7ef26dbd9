/*
 * Keeping a stream while Citus converts its source.
 *
 * Citus distributes a plain table where it is, with no DDL. For all else it drops the views over
 * the table and makes a new table, in a function that writes its own catalog last. Such a
 * conversion is known by its first statement, which gives a telling name, and the stream then lets
 * go of the table. Either way it follows the result when the function returns or, if this library
 * was not loaded when that began, before the commit.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "stream/commands/commands.h"

#define UNSAFE_TRIGGERS "citus.enable_unsafe_triggers"

static needs_fmgr_hook_type next_needs_hook = NULL;
static fmgr_hook_type		next_function_hook = NULL;

/* The user had not allowed triggers, so sqm's must be the only ones that have been let through. */
static bool has_let_triggers_through = false;

void
allow_triggers_until_commit(void)
{
	if (strcmp(GetConfigOption(UNSAFE_TRIGGERS, false, false), "on") == 0)
		return;
	set_config_option(UNSAFE_TRIGGERS, "on", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
					  false);
	has_let_triggers_through = true;
}

static void
refuse_other_triggers(void)
{
	foreach_ptr (
		const SqlRow, row,
		catalog_sql(
			"SELECT DISTINCT tgrelid FROM pg_trigger JOIN pg_dist_partition ON logicalrelid = tgrelid "
			"WHERE NOT tgisinternal AND tgparentid = 0 AND NOT starts_with(tgname, '_sqm_')",
			NULL, 0))
	{
		Oid table = DatumGetObjectId(first_value(row));

		if (citus_has_just_changed(table) && !citus_keeps_local(table))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot distribute relation \"%s\" because it has triggers",
						   get_rel_name(table)),
					errhint("Drop those that are not a stream's, or set " UNSAFE_TRIGGERS "."));
	}
}

static void
begin_conversion(Stream *stream)
{
	Oid store_table = release_source(stream);

	conversion_begin(stream, store_table);
	allow_triggers_until_commit();
}

/* Numbers come from a sequence, unless a setting counts them. */
static void
read_newest_shard_id(void *shard_id)
{
	SqlRow *row = linitial(
		catalog_sql("SELECT coalesce(nullif(current_setting('citus.next_shard_id')::int8, 0) - 1, "
					"                currval('pg_dist_shardid_seq'))",
					NULL, 0));

	*(int64 *) shard_id = DatumGetInt64(row->values[0]);
}

/* To manage a local table, Citus draws a shard's number and renames the table to that shard. */
static void
follow_rename_to_shard(const RenameStmt *command)
{
	int64 suffix = citus_name_suffix(command->newname);
	List *renamed = suffix >= 0 ? streams_touched(TOUCH_RELATION) : NIL;
	int64 shard_id;

	/* currval() fails in a session that has drawn no number. */
	if (renamed == NIL || in_subtransaction(read_newest_shard_id, &shard_id) != NULL ||
		shard_id != suffix)
		return;
	foreach_ptr (const Touched, touched, renamed)
	{
		Stream *stream = latest_stream(touched->id);

		if (stream->shard != NULL || citus_manages(touched->relation))
			continue;
		if (stream->source != touched->relation || extension_awaits_update())
			refuse_conversion(touched->name, command->relation->relname,
							  "become a table that Citus manages");
		begin_conversion(stream);
	}
}

/* To replace a table, Citus fills a copy whose name ends in the hash of the table's own. */
static bool
is_copy_of(Oid copy, Oid table)
{
	const char *name = get_rel_name(table);

	return name != NULL && get_rel_namespace(table) == get_rel_namespace(copy) &&
		   hash_bytes((const unsigned char *) name, (int) strlen(name)) ==
			   citus_name_suffix(get_rel_name(copy));
}

static void
follow_replacing_copy(const CreateStmt *command)
{
	Oid copy = RangeVarGetRelid(command->relation, NoLock, true);

	if (!OidIsValid(copy) || citus_name_suffix(command->relation->relname) < 0)
		return;
	foreach_ptr (const Touched, touched, streams_touched(TOUCH_SCHEMA))
		if (is_copy_of(copy, touched->relation) &&
			(latest_stream(touched->id)->source != touched->relation ||
			 relation_refusal(copy) != NULL || extension_awaits_update()))
			refuse_conversion(touched->name, get_rel_name(touched->relation),
							  "be replaced with a copy by Citus");
	foreach_ptr (Stream, stream, all_streams())
		if (is_copy_of(copy, stream->source) || is_copy_of(copy, stream->store_table))
			begin_conversion(stream);
}

void
notice_citus_conversion(const Node *command)
{
	if (!citus_is_installed() || stream_is_being_distributed())
		return;
	PushActiveSnapshot(fresh_snapshot());
	if (IsA(command, CreateStmt))
		follow_replacing_copy((const CreateStmt *) command);
	else if (IsA(command, RenameStmt) && ((const RenameStmt *) command)->renameType == OBJECT_TABLE)
		follow_rename_to_shard((const RenameStmt *) command);
	PopActiveSnapshot();
}

static void
check_outcome(const Stream *stream)
{
	const char *kind = citus_manages(stream->source) ? citus_refusal(stream->source)
													 : relation_refusal(stream->source);

	if (kind != NULL)
		refuse_conversion(stream->name, get_rel_name(stream->source), psprintf("become %s", kind));
}

static void
end_conversion(const TableConversion *conversion)
{
	Oid view = get_relname_relid(
		psprintf(DEFINITION_VIEW_PREFIX "%lld", (long long) conversion->stream_id),
		extension_schema());
	const SourceColumns *columns = OidIsValid(view) ? view_columns(view) : NULL;
	Stream				*stream;

	if (columns == NULL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("the source of stream \"%s\" was dropped while Citus converted it",
					   conversion->name),
				errhint("Commit the conversion first."));
	conversion_end(conversion, view, columns->table);
	if (conversion->store_table != NULL)
		store_table_drop(DatumGetObjectId(
			DirectFunctionCall1(regclassin, CStringGetDatum(conversion->store_table))));
	stream = stream_by_id(conversion->stream_id);
	check_outcome(stream);
	stream_cache_invalidate(stream);
	follow_anew(stream);
}

/* A restore may have loaded a stream's row, and not yet its readings. */
static void
follow_distribution(Stream *stream)
{
	if (!(citus_has_just_changed(stream->source) || citus_has_just_changed(stream->store_table)) ||
		stream_is_in_place(stream) || session_loads_dump() || restore_is_running())
		return;
	check_outcome(stream);
	relocate_stream(stream);
}

static bool
can_follow_citus(void)
{
	return !creating_extension && !stream_is_being_distributed() && extension_exists() &&
		   !extension_awaits_update();
}

static void
follow_conversions(void)
{
	PushActiveSnapshot(GetTransactionSnapshot());
	if (has_let_triggers_through)
	{
		refuse_other_triggers();
		set_config_option(UNSAFE_TRIGGERS, "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
						  true, 0, false);
		has_let_triggers_through = false;
	}
	foreach_ptr (const TableConversion, conversion, conversions_take())
		end_conversion(conversion);
	PopActiveSnapshot();
	PushActiveSnapshot(fresh_snapshot());
	foreach_ptr (Stream, stream, all_streams())
		follow_distribution(stream);
	PopActiveSnapshot();
}

static bool
has_written_citus_tables(void)
{
	Oid		catalog = get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE);
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, catalog);
	return OidIsValid(catalog) && lock_is_held(&tag, RowExclusiveLock);
}

/* Citus was loaded first, so its own callback, which prepares the nodes' transactions, comes later.
 */
static void
on_transaction(XactEvent event, void *unused)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
		has_let_triggers_through = false;
	else if (TransactionIdIsValid(GetTopTransactionIdIfAny()) &&
			 (has_conversions() || has_written_citus_tables()) && can_follow_citus())
	{
		follow_conversions();
		late_end_all();
	}
}

static bool
converts_tables(Oid function)
{
	static const char *const names[] = {"create_distributed_table",
										"create_distributed_table_concurrently",
										"create_reference_table",
										"alter_distributed_table",
										"undistribute_table",
										"citus_add_local_table_to_metadata",
										"alter_table_set_access_method",
										"update_distributed_table_colocation",
										"citus_schema_distribute",
										"citus_schema_undistribute"};
	const char				*name =
		 get_func_namespace(function) == PG_CATALOG_NAMESPACE ? get_func_name(function) : "";

	for (size_t i = 0; i < lengthof(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static bool
needs_hook(Oid function)
{
	return (next_needs_hook != NULL && next_needs_hook(function)) || converts_tables(function);
}

/* Citus refuses to distribute a table that has triggers, and a stream's will not stay. */
static void
around_function(FmgrHookEventType event, FmgrInfo *function, Datum *argument)
{
	if (next_function_hook != NULL)
		next_function_hook(event, function, argument);
	if (event == FHET_ABORT || !converts_tables(function->fn_oid) || !can_follow_citus())
		return;
	if (event == FHET_START)
		allow_triggers_until_commit();
	else
		follow_conversions();
}

void
citus_register_hooks(void)
{
	if (!citus_is_loaded())
		return;
	RegisterXactCallback(on_transaction, NULL);
	next_needs_hook = needs_fmgr_hook;
	needs_fmgr_hook = needs_hook;
	next_function_hook = fmgr_hook;
	fmgr_hook = around_function;
}
