/* Following DDL that no table trigger sees. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "api/compat.h"
#include "stream/source/kinds.h"
#include "stream/source/ordinary.h"
#include "stream/capture/writer.h"
#include "stream/catalog/rewrite.h"
#include "stream/catalog/sql.h"
#include "stream/source/definition_view.h"
#include "stream/source/conversion.h"
#include "stream/commands/drop.h"
#include "stream/commands/rescue.h"
#include "stream/maintain/order.h"
#include "stream/remote/mirror.h"

#define DROPPED_RELATIONS                                                                          \
	"(SELECT objid FROM pg_event_trigger_dropped_objects() "                                       \
	"WHERE classid = 'pg_class'::regclass AND objsubid = 0)"

#define CHANGED_RELATIONS                                                                          \
	"SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass"

static List *
latest_rows(const char *sql)
{
	List *rows;

	hold_definition_tables();
	PushActiveSnapshot(GetLatestSnapshot());
	rows = catalog_sql(sql, NULL, 0);
	PopActiveSnapshot();
	return rows;
}

/* Run an action for each id that a query gives, each under the latest snapshot. */
static void
for_each_id(const char *sql, void (*action)(int64 id))
{
	ListCell *cell;

	foreach (cell, latest_rows(sql))
	{
		PushActiveSnapshot(GetLatestSnapshot());
		action(DatumGetInt64(((SqlRow *) lfirst(cell))->values[0]));
		PopActiveSnapshot();
	}
}

/* NULL unless it is whole. During a restore, or after a partial one, it may not be. */
static Stream *
whole_stream(int64 id)
{
	Stream *stream = stream_by_id(id);

	if (stream == NULL || get_rel_name(stream->source) == NULL ||
		get_rel_name(stream->definition_view) == NULL)
		return NULL;
	return stream;
}

static void
follow_source(int64 stream_id)
{
	Stream *stream = whole_stream(stream_id);

	if (stream == NULL)
		return;
	definition_view_follow_owner(stream);

	/* The stream is refused from here on, but its table's DDL must go on working. */
	if (unsupported_kind(stream->source) != NULL)
		return;
	follow_relations(stream, FOLLOW_DDL);
	source_enable_always(stream);
}

/* Refusing the drop would break pg_restore --clean, and allowing it would leave answers stale. */
static void
restore_triggers(int64 stream_id)
{
	Stream *stream = whole_stream(stream_id);

	if (stream != NULL && source_restore_triggers(stream))
		ereport(WARNING,
				errmsg("stream \"%s\" needs the dropped trigger, so it was created again",
					   stream->name),
				errhint("Use sqm_drop_stream to stop following the table."));
}

static void
invalidate_all_windows(int64 stream_id)
{
	Writer *writer = writer_open(stream_id);

	if (writer == NULL)
		return;
	writer_invalidate_windows(writer, ALL_WINDOWS);
	if (has_sealed_history(writer_stream(writer)))
		problem_record_range(writer_stream(writer), PROBLEM_SEALED_ROWS_CHANGED,
							 stream_sealed_windows(writer_stream(writer)), 0);
}

/* A mirror keeps the label that its coordinator asked for. */
static void
relabel_monitors(Stream *stream, const AlterEnumStmt *rename)
{
	/* Late readings of sealed windows must be rolled up while their label still matches. */
	if (stream->sealed_before > stream->expired_before && stream_monitors(stream) != NIL)
	{
		require_read_committed();
		settle_stream(stream);
	}
	CATALOG_SQL("UPDATE @._sqm_monitors SET label = $3 "
				"WHERE stream = $1 AND label = $2 AND NOT starts_with(name, '_sqm_')",
				SQL_INT8(stream->id), SQL_TEXT(rename->oldVal), SQL_TEXT(rename->newVal));
	stream_cache_invalidate(stream);
}

static void
warn_of_old_labels(const Stream *stream, const AlterEnumStmt *rename)
{
	if (stream->sealed_before > stream->expired_before)
		ereport(WARNING, errmsg("sealed windows of stream \"%s\" keep the label \"%s\"",
								stream->name, rename->oldVal));
	if (stream_nodes(stream) != NIL)
		ereport(WARNING,
				errmsg("the nodes of stream \"%s\" keep the label \"%s\"", stream->name,
					   rename->oldVal),
				errdetail("Monitors of the new label lack those readings."),
				errhint("Rename it on each node too. Their sealed windows will still keep it."));
}

/* Sketches hold labels as text. Writers that are under way may still use the old name. */
static void
relabel(int64 stream_id, const AlterEnumStmt *rename)
{
	Stream *stream = latest_stream(stream_id);

	if (stream == NULL)
		return;
	LockRelationOid(stream->source, AccessShareLock);
	LockRelationOid(stream->definition_view, STREAM_DEFINE_LOCK);
	PushActiveSnapshot(GetLatestSnapshot());
	stream = whole_stream(stream_id);
	if (stream != NULL)
	{
		relabel_monitors(stream, rename);
		invalidate_all_windows(stream_id);
		warn_of_old_labels(stream, rename);
	}
	PopActiveSnapshot();
}

static void
follow_enum_rename(const AlterEnumStmt *rename)
{
	ListCell *cell;

	foreach (cell, latest_rows(
					   "WITH RECURSIVE renamed(type) AS ("
					   "    SELECT objid FROM pg_event_trigger_ddl_commands() "
					   "    UNION SELECT oid FROM pg_type JOIN renamed ON typbasetype = type) "
					   "SELECT id FROM @._sqm_streams JOIN pg_attribute ON attrelid = anchor::oid "
					   "WHERE attname = 'label' AND atttypid IN (TABLE renamed) ORDER BY 1"))
		relabel(DatumGetInt64(((SqlRow *) lfirst(cell))->values[0]), rename);
}

/* A new expression rewrites a generated column, and no row trigger fires. */
static void
follow_expression(const char *column)
{
	ListCell *cell;

	foreach (cell, latest_rows("WITH RECURSIVE rewritten(objid) AS (" CHANGED_RELATIONS
							   "    UNION SELECT inhrelid FROM pg_inherits "
							   "    JOIN rewritten ON inhparent = objid) "
							   "SELECT DISTINCT stream FROM @._sqm_parts "
							   "WHERE relation::oid IN (TABLE rewritten) ORDER BY 1"))
	{
		Stream *stream;

		PushActiveSnapshot(GetLatestSnapshot());
		stream = whole_stream(DatumGetInt64(((SqlRow *) lfirst(cell))->values[0]));
		if (stream != NULL &&
			bms_is_member(get_attnum(stream->source, column), stream_layout(stream)->columns))
		{
			invalidate_all_windows(stream->id);
			if (has_sealed_history(stream))
				problem_warn(stream, PROBLEM_SEALED_ROWS_CHANGED);
		}
		PopActiveSnapshot();
	}
}

static void
warn_of_unlogged_relations(void)
{
	ListCell *cell;

	foreach (cell, latest_rows("SELECT DISTINCT s.name, relation::oid FROM @._sqm_parts p "
							   "JOIN @._sqm_streams s ON s.id = p.stream "
							   "WHERE relation::oid IN (" CHANGED_RELATIONS ") ORDER BY 1"))
	{
		const Datum *part = ((SqlRow *) lfirst(cell))->values;

		warn_if_unlogged(TextDatumGetCString(part[0]), DatumGetObjectId(part[1]));
	}
}

/* A stream follows its table, as an index does. Whoever swaps tables expects it to keep the name.
 */
static void
warn_of_replaced_sources(void)
{
	ListCell *cell;

	if (extension_awaits_update())
		return;
	foreach (
		cell,
		latest_rows(
			"WITH changed AS (" CHANGED_RELATIONS ") "
			"SELECT s.name, source::oid::regclass::text, c.oid::regclass::text "
			"FROM @._sqm_streams s, pg_class c "
			"WHERE c.oid IN (TABLE changed) AND relkind IN ('r', 'p') "
			"AND c.oid::regclass::text = ANY (former_names) AND c.oid <> source::oid ORDER BY 1"))
	{
		const Datum *names = ((SqlRow *) lfirst(cell))->values;

		ereport(WARNING,
				errmsg("stream \"%s\" follows %s, not the table that is now called %s",
					   TextDatumGetCString(names[0]), TextDatumGetCString(names[1]),
					   TextDatumGetCString(names[2])),
				errhint("To follow that one, call sqm_set_source."));
	}
}

static void
warn_of_new_parent(Oid child)
{
	ListCell *cell;

	foreach (cell, CATALOG_SQL("SELECT s.name, inhparent::regclass::text FROM @._sqm_streams s "
							   "JOIN pg_inherits ON inhrelid = source::oid WHERE inhrelid = $1 "
							   "AND inhparent NOT IN (SELECT relation::oid FROM @._sqm_parts) "
							   "ORDER BY 1, 2",
							   SQL_OID(child)))
	{
		const Datum *names = ((SqlRow *) lfirst(cell))->values;

		ereport(WARNING,
				errmsg("stream \"%s\" follows only %s, not its new parent %s",
					   TextDatumGetCString(names[0]), qualified_relation_name(child),
					   TextDatumGetCString(names[1])),
				errhint("To follow the parent, call sqm_set_source."));
	}
}

static void
follow_actions(const AlterTableStmt *command)
{
	ListCell *cell;

	foreach (cell, command->cmds)
	{
		const AlterTableCmd *action = lfirst_node(AlterTableCmd, cell);

		if (action->subtype == AT_SetUnLogged)
			warn_of_unlogged_relations();
		else if (action->subtype == AT_AttachPartition)
			warn_of_new_parent(
				RangeVarGetRelid(castNode(PartitionCmd, action->def)->name, NoLock, true));
		else if (action->subtype == AT_AddInherit)
			warn_of_new_parent(RangeVarGetRelid(command->relation, NoLock, true));
		else if (sets_expression(action))
			follow_expression(action->name);
	}
}

static bool
renames_enum_value(const Node *command)
{
	return IsA(command, AlterEnumStmt) && ((const AlterEnumStmt *) command)->oldVal != NULL;
}

static bool
is_ready(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function must be called as an event trigger"));

	/* While sqm's own script runs, its tables may not be in their final shape. */
	return !(creating_extension && CurrentExtensionObject == get_extension_oid("sqm", true));
}

PG_FUNCTION_INFO_V1(sqm_after_ddl);

Datum
sqm_after_ddl(PG_FUNCTION_ARGS)
{
	const Node *command;

	if (!is_ready(fcinfo))
		PG_RETURN_VOID();
	command = ((EventTriggerData *) fcinfo->context)->parsetree;
	check_for_conversion(command);
	if (IsA(command, AlterTableStmt))
		follow_actions((const AlterTableStmt *) command);
	else
		warn_of_replaced_sources();
	if (renames_enum_value(command))
		follow_enum_rename((const AlterEnumStmt *) command);
	else
		for_each_id(
			"WITH changed AS (" CHANGED_RELATIONS ") "
			"SELECT DISTINCT stream FROM @._sqm_parts WHERE relation::oid IN (TABLE changed "
			"    UNION SELECT inhparent FROM pg_inherits JOIN changed ON inhrelid = objid) "
			"ORDER BY 1",
			follow_source);
	PG_RETURN_VOID();
}

static void
rescue_or_forget(int64 stream_id)
{
	if (!rescue_stream(stream_id))
		forget_stream(stream_id);
}

static void
before_command(const Node *command)
{
	const DropStmt *drop = IsA(command, DropStmt) ? (const DropStmt *) command : NULL;
	const RangeVar *moved = NULL;
	ListCell	   *cell;

	if (IsA(command, RenameStmt) && ((const RenameStmt *) command)->renameType == OBJECT_TABLE)
		moved = ((const RenameStmt *) command)->relation;
	else if (IsA(command, AlterObjectSchemaStmt))
		moved = ((const AlterObjectSchemaStmt *) command)->relation;
	else if (drop == NULL || drop->removeType != OBJECT_TABLE || drop->behavior != DROP_CASCADE)
		return;

	hold_definition_tables();
	PushActiveSnapshot(GetLatestSnapshot());
	if (moved != NULL)
		streams_remember_name(RangeVarGetRelid(moved, NoLock, true));
	foreach (cell, drop != NULL ? drop->objects : NIL)
	{
		Oid table = RangeVarGetRelid(makeRangeVarFromNameList(lfirst(cell)), NoLock, true);

		if (OidIsValid(table))
			rescue_prepare(table);
	}
	PopActiveSnapshot();
}

PG_FUNCTION_INFO_V1(sqm_before_ddl);

/* Being called at all loads the library, and so sets the hook of rescue.c. */
Datum
sqm_before_ddl(PG_FUNCTION_ARGS)
{
	if (is_ready(fcinfo))
		before_command(((EventTriggerData *) fcinfo->context)->parsetree);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_after_drop);

Datum
sqm_after_drop(PG_FUNCTION_ARGS)
{
	if (!is_ready(fcinfo))
		PG_RETURN_VOID();
	for_each_id("SELECT id FROM @._sqm_streams JOIN pg_event_trigger_dropped_objects() "
				"ON classid = 'pg_class'::regclass AND objid = anchor::oid",
				warn_of_mirrors_left);
	for_each_id("SELECT id FROM @._sqm_streams JOIN pg_event_trigger_dropped_objects() "
				"ON classid = 'pg_class'::regclass AND objid = anchor::oid AND original",
				forget_stream);
	for_each_id("SELECT id FROM @._sqm_streams WHERE anchor::oid IN " DROPPED_RELATIONS
				" ORDER BY name",
				rescue_or_forget);
	for_each_id("SELECT id FROM @._sqm_monitors WHERE view::oid IN " DROPPED_RELATIONS,
				forget_monitor);
	for_each_id(
		"SELECT DISTINCT stream FROM @._sqm_parts WHERE relation::oid IN " DROPPED_RELATIONS,
		follow_source);
	for_each_id(
		"SELECT DISTINCT s.id FROM @._sqm_streams s, pg_event_trigger_dropped_objects() d "
		"WHERE d.object_type = 'trigger' AND d.address_names[3] ~ ('^_sqm_.*_' || s.id || '$')",
		restore_triggers);
	PG_RETURN_VOID();
}
