/*
 * Following DDL, which no table trigger sees.
 *
 * These run in the command's own transaction, under its locks, so a stream's rows change
 * together with its table or not at all. They read under the latest snapshot, because the
 * command has waited for its locks and the transaction's own snapshot may be older than a
 * stream. Missing a change of relations costs only speed, since source/coverage.h finds it later.
 * Nothing else finds a renamed label or a new expression, so sqm_health reports a disabled trigger.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "api/compat.h"
#include "stream/commands/commands.h"

/* Run an action for each stream that was touched in some way, and is still there. */
static void
for_each_stream(Touch		touch, void (*action)(Stream *stream, const Node *command),
				const Node *command)
{
	foreach_ptr (Touched, touched, streams_touched(touch))
	{
		Stream *stream;

		PushActiveSnapshot(fresh_snapshot());
		stream = stream_by_id(touched->id);
		if (stream != NULL)
			action(stream, command);
		PopActiveSnapshot();
	}
}

/* During a restore, or after a partial one, it may not be. */
static bool
is_whole(const Stream *stream)
{
	return stream != NULL && get_rel_name(stream->source) != NULL &&
		   get_rel_name(stream->definition_view) != NULL;
}

static void
follow_source(Stream *stream, const Node *command)
{
	if (!is_whole(stream))
		return;
	definition_view_follow_owner(stream);
	if (stream_is_distributed(stream))
	{
		store_table_follow_owner(stream);
		marker_refresh(stream);
		return;
	}

	/* A converted source is refused from here on, but its DDL must go on working. */
	if (relation_refusal(stream->source) != NULL)
		return;
	follow_relations(stream, FOLLOW_DDL);

	/* TimescaleDB refuses that command on a chunk, so maintenance mends those. */
	if (!is_hypertable(stream->source))
		source_enable_always(stream);
}

/* Refusing the drop would break pg_restore --clean, and allowing it would leave answers stale. */
static void
restore_triggers(Stream *stream, const Node *command)
{
	if (is_whole(stream) && source_restore_triggers(stream))
		ereport(WARNING,
				errmsg("stream \"%s\" needs the dropped trigger, so it was created again",
					   stream->name),
				errhint("Use sqm_drop_stream to stop following the table."));
}

/* True if sealed windows are among them, which stay as they are. */
static bool
invalidate_all_windows(const Stream *stream)
{
	writer_invalidate_windows(writer_open(stream->id), ALL_WINDOWS);
	if (!has_sealed_history(stream))
		return false;
	problem_record_range(stream, PROBLEM_SEALED_ROWS_CHANGED, stream_sealed_windows(stream), 0);
	return true;
}

static void
warn_of_old_labels(const Stream *stream, const AlterEnumStmt *rename)
{
	if (stream_nodes(stream) != NIL)
		ereport(WARNING,
				errmsg("the nodes of stream \"%s\" keep the label \"%s\"", stream->name,
					   rename->oldVal),
				errdetail("Monitors of the new label lack those readings."),
				errhint("Rename it on each node too."));
}

static bits8
dimensions_of_type(const Stream *stream, Oid type)
{
	Layout *layout = stream_layout(stream);
	bits8	dimensions = 0;

	for (int d = 0; d < stream->arity.dimensions; d++)
		dimensions |= (layout->types[dimension_column(d)] == type) << d;
	return dimensions;
}

/* Sketches hold labels as text. Writers that are under way may still use the old name. */
static void
relabel(Stream *stream, const Node *command)
{
	LockRelationOid(stream->source, AccessShareLock);
	lock_without_queue(list_make1_oid(stream->definition_view), STREAM_DEFINE_LOCK);
	stream = stream_lock_latest(stream, STREAM_DEFINE_LOCK);
	if (stream == NULL)
		return;

	/* Each node renames the label in its shards' stores, which must not be moving. */
	if (stream_is_distributed(stream))
		LockRelationOid(stream->store_table, ShareRowExclusiveLock);
	PushActiveSnapshot(fresh_snapshot());
	if (is_whole(stream) && (stream->shard == NULL || OidIsValid(find_shard_store(stream->id))))
	{
		const AlterEnumStmt *rename = (const AlterEnumStmt *) command;
		Oid type = typenameTypeId(NULL, makeTypeNameFromNameList(rename->typeName));

		relabel_stream(stream, dimensions_of_type(stream, type),
					   (Label){rename->oldVal, strlen(rename->oldVal)},
					   (Label){rename->newVal, strlen(rename->newVal)});
		warn_of_old_labels(stream, rename);
		if (stream_is_distributed(stream))
			marker_refresh(stream);
	}
	PopActiveSnapshot();
}

/* A new expression rewrites a generated column, and no row trigger fires. */
static void
follow_expression(Stream *stream, const Node *action)
{
	if (is_whole(stream) &&
		bms_is_member(get_attnum(stream->source, ((const AlterTableCmd *) action)->name),
					  stream_layout(stream)->columns) &&
		invalidate_all_windows(stream))
		problem_warn(stream, PROBLEM_SEALED_ROWS_CHANGED);
}

/* A stream follows its table, as an index does, but whoever swaps tables expects otherwise. */
static void
warn_of_replaced_sources(void)
{
	foreach_ptr (const Touched, touched,
				 extension_awaits_update() ? NIL : streams_touched(TOUCH_FORMER_NAME))
		ereport(WARNING,
				errmsg("stream \"%s\" follows %s, not the table that is now called %s",
					   touched->name, qualified_relation_name(touched->source),
					   qualified_relation_name(touched->relation)),
				errhint("To follow that one, call sqm_set_source."));
}

static void
warn_of_new_parent(const RangeVar *name)
{
	Oid child = RangeVarGetRelid(name, NoLock, true);

	foreach_ptr (const Touched, touched, streams_touched(TOUCH_NEW_PARENT))
		if (touched->source == child)
			ereport(WARNING,
					errmsg("stream \"%s\" follows only %s, not its new parent %s", touched->name,
						   qualified_relation_name(child),
						   qualified_relation_name(touched->relation)),
					errhint("To follow the parent, call sqm_set_source."));
}

static void
follow_action(const AlterTableStmt *command, const AlterTableCmd *action)
{
	if (action->subtype == AT_SetUnLogged)
		foreach_ptr (Touched, touched, streams_touched(TOUCH_RELATION))
			warn_if_unlogged(touched->name, touched->relation);
	else if (action->subtype == AT_AttachPartition)
		warn_of_new_parent(castNode(PartitionCmd, action->def)->name);
	else if (action->subtype == AT_AddInherit)
		warn_of_new_parent(command->relation);
	else if (sets_expression(action))
		for_each_stream(TOUCH_DESCENDANT, follow_expression, (const Node *) action);
}

/* NULL while sqm's own script runs, when its tables may not be in their final shape. */
static const Node *
running_command(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function must be called as an event trigger"));
	if (creating_extension && CurrentExtensionObject == get_extension_oid("sqm", true))
		return NULL;
	return ((EventTriggerData *) fcinfo->context)->parsetree;
}

/* pg_restore --clean drops a stream's views one by one. The restored stream needs its mirrors. */
static bool
may_cascade(const Node *command)
{
	if (IsA(command, AlterTableStmt))
		foreach_ptr (const AlterTableCmd, action, ((const AlterTableStmt *) command)->cmds)
			if (action->behavior == DROP_CASCADE)
				return true;
	return IsA(command, DropOwnedStmt) ||
		   (IsA(command, DropStmt) && ((const DropStmt *) command)->behavior == DROP_CASCADE);
}

static void
before_cascade(const Node *command)
{
	const DropStmt *drop = IsA(command, DropStmt) ? (const DropStmt *) command : NULL;

	PushActiveSnapshot(fresh_snapshot());
	mirrors_prepare_for_cascade();
	foreach_ptr (List, name, drop != NULL && drop->removeType == OBJECT_TABLE ? drop->objects : NIL)
	{
		Oid table = RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true);

		if (OidIsValid(table))
			rescue_prepare(table);
	}
	PopActiveSnapshot();
}

/* The command's own lock comes first, since maintenance holds the table and then saves the stream.
 */
static void
before_rename(const RangeVar *name)
{
	Oid	 table = name != NULL ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	bool is_source;

	if (!OidIsValid(table))
		return;
	PushActiveSnapshot(fresh_snapshot());
	is_source = table_is_source(table);
	PopActiveSnapshot();
	if (!is_source || !has_privs_of_role(GetUserId(), relation_owner(table)))
		return;

	LockRelationOid(table, AccessExclusiveLock);
	PushActiveSnapshot(fresh_snapshot());
	if (get_rel_name(table) != NULL)
		streams_remember_name(table);
	PopActiveSnapshot();
}

static void
before_command(const Node *command)
{
	if (may_cascade(command))
		before_cascade(command);
	else if (IsA(command, RenameStmt) && ((const RenameStmt *) command)->renameType == OBJECT_TABLE)
		before_rename(((const RenameStmt *) command)->relation);
	else if (IsA(command, AlterObjectSchemaStmt))
		before_rename(((const AlterObjectSchemaStmt *) command)->relation);
}

PG_FUNCTION_INFO_V1(sqm_before_ddl);

/* Being called at all loads the library, and so sets the hook of rescue.c. */
Datum
sqm_before_ddl(PG_FUNCTION_ARGS)
{
	if (running_command(fcinfo) != NULL)
		before_command(running_command(fcinfo));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_after_ddl);

Datum
sqm_after_ddl(PG_FUNCTION_ARGS)
{
	const Node *command = running_command(fcinfo);

	if (command == NULL)
		PG_RETURN_VOID();
	check_for_conversion(command);
	notice_citus_conversion(command);
	if (IsA(command, AlterTableStmt))
		foreach_ptr (AlterTableCmd, action, ((const AlterTableStmt *) command)->cmds)
			follow_action((const AlterTableStmt *) command, action);
	else
		warn_of_replaced_sources();
	if (IsA(command, AlterEnumStmt) && ((const AlterEnumStmt *) command)->oldVal != NULL)
		for_each_stream(TOUCH_LABEL_TYPE, relabel, command);
	else
		for_each_stream(TOUCH_ALTERED, follow_source, command);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_after_citus_ddl);

Datum
sqm_after_citus_ddl(PG_FUNCTION_ARGS)
{
	if (running_command(fcinfo) != NULL)
		follow_citus_command(running_command(fcinfo));
	PG_RETURN_VOID();
}

static void
drop_deliberately(Stream *stream, const Node *command)
{
	forget_stream(stream->id);
}

static void
drop_by_cascade(Stream *stream, const Node *command)
{
	if (!rescue_stream(stream))
		forget_stream(stream->id);
}

PG_FUNCTION_INFO_V1(sqm_after_drop);

Datum
sqm_after_drop(PG_FUNCTION_ARGS)
{
	const Node *command = running_command(fcinfo);

	if (command == NULL)
		PG_RETURN_VOID();
	for_each_stream(TOUCH_VIEW_TARGETED, drop_deliberately, command);
	for_each_stream(TOUCH_VIEW_DROPPED, drop_by_cascade, command);
	foreach_ptr (Touched, touched, streams_touched(TOUCH_MONITOR_DROPPED))
		forget_monitor(touched->id);
	for_each_stream(TOUCH_RELATION_DROPPED, follow_source, command);
	for_each_stream(TOUCH_TRIGGER_DROPPED, restore_triggers, command);
	follow_citus_drops();
	PG_RETURN_VOID();
}
