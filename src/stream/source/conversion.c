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

#include "stream/source/engines.h"
#include "stream/source/kinds.h"

static bool
sets_access_method(const AlterTableStmt *command)
{
	foreach_ptr (AlterTableCmd, action, command->cmds)
		if (action->subtype == AT_SetAccessMethod)
			return true;
	return false;
}

static void
check_access_method(void)
{
	foreach_ptr (const Touched, followed, streams_touched(TOUCH_RELATION))
	{
		const char *kind = member_refusal(latest_stream(followed->id)->source, followed->relation);

		if (kind != NULL)
			refuse_conversion(followed->name, get_rel_name(followed->relation),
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
	renamed = streams_touched(TOUCH_RELATION);

	/* currval() fails in a session that has drawn no number. */
	if (renamed != NIL && in_subtransaction(read_newest_shard_id, &shard_id) == NULL &&
		shard_id == suffix)
		refuse_conversion(((Touched *) linitial(renamed))->name, command->relation->relname,
						  "become a table that Citus manages");
}

/* To replace a table, Citus fills a copy whose name ends in the hash of the table's own. */
static void
check_replacing_copy(const CreateStmt *command)
{
	int64 suffix = citus_name_suffix(command->relation->relname);

	if (suffix < 0)
		return;
	foreach_ptr (const Touched, followed, streams_touched(TOUCH_SCHEMA))
	{
		const char *name = get_rel_name(followed->relation);

		if (name != NULL && hash_bytes((const unsigned char *) name, (int) strlen(name)) == suffix)
			refuse_conversion(followed->name, name, "be replaced with a copy by Citus");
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
