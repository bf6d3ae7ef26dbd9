/*
 * Recognising a conversion from its DDL.
 *
 * Citus converts tables in functions, and writes its catalog last. By then it has
 * dropped the definition view, and made copies of it and of the triggers on another table.
 * So a conversion is known by its first statement, which gives a telling name.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "nodes/parsenodes.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "stream/source/citus.h"
#include "stream/source/kinds.h"
#include "stream/catalog/subtransaction.h"
#include "stream/catalog/sql.h"
#include "stream/source/conversion.h"

#define CHANGED_TABLES                                                                             \
	"(SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass)"

typedef struct FollowedTable
{
	const char *stream;
	Oid			table;
} FollowedTable;

/* Those for which a condition on their row of pg_class holds. */
static List *
followed_tables(const char *condition)
{
	List	 *tables = NIL;
	ListCell *cell;

	PushActiveSnapshot(GetLatestSnapshot());
	foreach (cell, catalog_sql(psprintf("SELECT s.name, c.oid FROM @._sqm_streams s "
										"JOIN @._sqm_parts p ON p.stream = s.id "
										"JOIN pg_class c ON c.oid = p.relation::oid "
										"WHERE %s ORDER BY 1, 2",
										condition),
							   NULL, 0))
	{
		const Datum	  *values = ((SqlRow *) lfirst(cell))->values;
		FollowedTable *followed = palloc(sizeof(FollowedTable));

		*followed = (FollowedTable){TextDatumGetCString(values[0]), DatumGetObjectId(values[1])};
		tables = lappend(tables, followed);
	}
	PopActiveSnapshot();
	return tables;
}

static bool
sets_access_method(const AlterTableStmt *command)
{
	ListCell *cell;

	foreach (cell, command->cmds)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_SetAccessMethod)
			return true;
	return false;
}

static void
check_access_method(void)
{
	ListCell *cell;

	foreach (cell, followed_tables("c.oid IN " CHANGED_TABLES))
	{
		const FollowedTable *followed = lfirst(cell);
		const char			*kind = unsupported_kind(followed->table);

		if (kind != NULL)
			refuse_conversion(followed->stream, get_rel_name(followed->table),
							  psprintf("become %s", kind));
	}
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
check_rename_to_shard(const RenameStmt *command)
{
	int64 suffix = citus_name_suffix(command->newname);
	int64 shard_id;
	List *renamed;

	if (suffix < 0)
		return;
	renamed = followed_tables("c.oid IN " CHANGED_TABLES);

	/* currval() fails in a session that has drawn no number. */
	if (renamed != NIL && in_subtransaction(read_newest_shard_id, &shard_id) == NULL &&
		shard_id == suffix)
		refuse_conversion(((FollowedTable *) linitial(renamed))->stream, command->relation->relname,
						  "become a table that Citus manages");
}

/* To replace a table, Citus fills a copy whose name ends in the hash of the table's own. */
static void
check_replacing_copy(const CreateStmt *command)
{
	int64	  suffix = citus_name_suffix(command->relation->relname);
	ListCell *cell;

	if (suffix < 0)
		return;
	foreach (cell,
			 followed_tables("c.relnamespace IN "
							 "(SELECT relnamespace FROM pg_class WHERE oid IN " CHANGED_TABLES ")"))
	{
		const FollowedTable *followed = lfirst(cell);
		const char			*name = get_rel_name(followed->table);

		if (name != NULL && hash_bytes((const unsigned char *) name, (int) strlen(name)) == suffix)
			refuse_conversion(followed->stream, name, "be replaced with a copy by Citus");
	}
}

void
check_for_conversion(const Node *command)
{
	if (IsA(command, AlterTableStmt) && sets_access_method((const AlterTableStmt *) command))
		check_access_method();
	else if (IsA(command, CreateStmt) && citus_is_installed())
		check_replacing_copy((const CreateStmt *) command);
	else if (IsA(command, RenameStmt) && citus_is_installed() &&
			 ((const RenameStmt *) command)->renameType == OBJECT_TABLE)
		check_rename_to_shard((const RenameStmt *) command);
}
