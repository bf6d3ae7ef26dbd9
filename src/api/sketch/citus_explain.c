/*
 * EXPLAIN ANALYZE of the aggregates on Citus, and auto_explain's.
 *
 * To measure a shard's query, Citus calls it through a function with a list of its column types,
 * which it takes from the coordinator's scan. A partial state is a cstring there, and no such list
 * may have a pseudo-type. So the scan's column becomes a _sqm_cstring, which is the same in all but
 * its name, and is a cstring again for the nodes above.
 *
 * It is done as the plan starts, since planning is what loads this library. It is done to all such
 * plans, since a subplan is not told that it will be measured.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "api/compat.h"
#include "api/sketch/shard_aggregates.h"

static ExecutorStart_hook_type next_start;

static bool
find_own_aggregate(Node *node, void *found)
{
	Oid aggregate;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, find_own_aggregate, found);
	aggregate = wrapped_aggregate((Aggref *) node, "coord_combine_agg");
	*(Oid *) found = aggregate;
	return is_function_of_sqm(aggregate);
}

static Node *
relabel_columns(Node *node, void *type)
{
	Var *column;

	if (node == NULL || !IsA(node, Var) || exprType(node) != CSTRINGOID)
		return expression_tree_mutator(node, relabel_columns, type);
	column = copyObject((Var *) node);
	column->vartype = *(Oid *) type;
	return (Node *) makeRelabelType((Expr *) column, CSTRINGOID, -1, InvalidOid,
									COERCE_IMPLICIT_CAST);
}

static bool
is_cstring_column(const TargetEntry *column)
{
	return IsA(column->expr, Var) && exprType((Node *) column->expr) == CSTRINGOID;
}

/* A cached plan stays changed, and has no such column when it next starts. */
static void
retype_scan(CustomScan *scan, Oid aggregate)
{
	Oid type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("_sqm_cstring"),
							   ObjectIdGetDatum(get_func_namespace(aggregate)));
	MemoryContext caller;
	List		 *targets;

	/* Until ALTER EXTENSION UPDATE, anyone could have given that name to a type. */
	if (!OidIsValid(type) || get_typlen(type) != get_typlen(CSTRINGOID))
		return;
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(scan));
	targets = (List *) relabel_columns((Node *) scan->scan.plan.targetlist, &type);
	MemoryContextSwitchTo(caller);
	scan->scan.plan.targetlist = targets;
	foreach_ptr (TargetEntry, column, scan->custom_scan_tlist)
		if (is_cstring_column(column))
			((Var *) column->expr)->vartype = type;
}

/* What Citus leaves for the coordinator is a chain of nodes over one scan. NULL for other plans. */
static CustomScan *
scan_of_states(Plan *plan)
{
	while (plan->lefttree != NULL)
		plan = plan->lefttree;
	if (!IsA(plan, CustomScan) || plan->qual != NIL ||
		strcmp(((CustomScan *) plan)->methods->CustomName, "Citus Adaptive") != 0)
		return NULL;
	foreach_ptr (TargetEntry, column, ((CustomScan *) plan)->custom_scan_tlist)
		if (is_cstring_column(column))
			return (CustomScan *) plan;
	return NULL;
}

static void
start_query(QueryDesc *query, int flags)
{
	CustomScan *scan = scan_of_states(query->plannedstmt->planTree);
	Oid			aggregate;

	for (Plan *plan = query->plannedstmt->planTree; scan != NULL && plan != NULL;
		 plan = plan->lefttree)
		if (find_own_aggregate((Node *) plan->targetlist, &aggregate) ||
			find_own_aggregate((Node *) plan->qual, &aggregate))
		{
			retype_scan(scan, aggregate);
			break;
		}
	next_start(query, flags);
}

void
citus_explain_register_hook(void)
{
	next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = start_query;
}
