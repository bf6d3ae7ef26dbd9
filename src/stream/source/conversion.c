/* Refusing the DDL that gives a source another access method. */
#include "postgres.h"

#include "nodes/parsenodes.h"
#include "utils/lsyscache.h"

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

void
check_for_conversion(const Node *command)
{
	if (IsA(command, AlterTableStmt) && sets_access_method((const AlterTableStmt *) command))
		check_access_method();
}
