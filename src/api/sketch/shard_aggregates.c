/*
 * The aggregates in the queries that Citus sends to shards.
 *
 * Citus asks a shard for worker_partial_agg(the aggregate, ROW(its arguments)), which is the text
 * of the state. For each row that builds a record, takes it apart and looks the step up twice in
 * the catalog, which costs many times what the step does. So before such a query is planned, the
 * call becomes one of the aggregate's twin that has no final function, printed. The result is the
 * same, so a backend that has yet to load this library, or a call of another shape, is only slower.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "api/compat.h"
#include "api/sketch/shard_aggregates.h"

static planner_hook_type next_planner;

Oid
wrapped_aggregate(const Aggref *call, const char *wrapper)
{
	Node *first;

	if (list_length(call->args) < 2 || get_func_namespace(call->aggfnoid) != PG_CATALOG_NAMESPACE ||
		strcmp(get_func_name(call->aggfnoid), wrapper) != 0)
		return InvalidOid;
	first = strip_implicit_coercions((Node *) linitial_node(TargetEntry, call->args)->expr);
	if (!IsA(first, Const) || ((Const *) first)->constisnull ||
		(exprType(first) != REGPROCEDUREOID && exprType(first) != OIDOID))
		return InvalidOid;
	return DatumGetObjectId(((Const *) first)->constvalue);
}

bool
is_function_of_sqm(Oid function)
{
	Oid extension = getExtensionOfObject(ProcedureRelationId, function);

	return OidIsValid(extension) && extension == get_extension_oid("sqm", true);
}

/* sqm's twin of an aggregate, for exactly these types of arguments, or InvalidOid. */
static Oid
twin_of(Oid aggregate, List *types)
{
	char	  *name = get_func_name(aggregate);
	oidvector *signature;
	NameData   twin_name;
	Oid		   schema;
	Oid		   twin;

	if (name == NULL || strncmp(name, "sqm_", 4) != 0)
		return InvalidOid;
	signature = buildoidvector(NULL, list_length(types));
	for (int i = 0; i < list_length(types); i++)
		signature->values[i] = list_nth_oid(types, i);
	schema = get_func_namespace(aggregate);
	if (aggregate != GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
									 PointerGetDatum(signature), ObjectIdGetDatum(schema)))
		return InvalidOid;
	namestrcpy(&twin_name, psprintf("_%s_state", name));
	twin = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, NameGetDatum(&twin_name),
						   PointerGetDatum(signature), ObjectIdGetDatum(schema));

	/* Anyone who may create in that schema could give a function such a name. */
	return is_function_of_sqm(twin) ? twin : InvalidOid;
}

static Expr *
unwrapped(Aggref *call)
{
	Oid		aggregate = wrapped_aggregate(call, "worker_partial_agg");
	Expr   *input;
	Aggref *direct;
	Oid		output;
	bool	is_varlena;

	if (!OidIsValid(aggregate) || call->aggorder != NIL || call->aggdistinct != NIL)
		return (Expr *) call;
	input = lsecond_node(TargetEntry, call->args)->expr;
	direct = copyObject(call);
	direct->args = direct->aggargtypes = NIL;
	foreach_ptr (Expr, argument,
				 IsA(input, RowExpr) ? ((RowExpr *) input)->args : list_make1(input))
	{
		direct->args = lappend(
			direct->args, makeTargetEntry(argument, list_length(direct->args) + 1, NULL, false));
		direct->aggargtypes = lappend_oid(direct->aggargtypes, exprType((Node *) argument));
	}
	direct->aggfnoid = twin_of(aggregate, direct->aggargtypes);
	if (!OidIsValid(direct->aggfnoid))
		return (Expr *) call;
	direct->aggtype = get_func_rettype(direct->aggfnoid);
	getTypeOutputInfo(direct->aggtype, &output, &is_varlena);
	return (Expr *) makeFuncExpr(output, CSTRINGOID, list_make1(direct), InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* Citus puts each such call in a column of its own, at the top of the query. */
static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo parameters)
{
	if (query->hasAggs)
		foreach_ptr (TargetEntry, column, query->targetList)
		{
			if (IsA(column->expr, Aggref))
				column->expr = unwrapped((Aggref *) column->expr);
		}
	return next_planner(query, text, options, parameters);
}

/* Citus must be the first library to be preloaded, so its settings are there by now. */
void
shard_aggregates_register_hook(void)
{
	if (planner_hook == NULL || GetConfigOption("citus.version", true, false) == NULL)
		return;
	next_planner = planner_hook;
	planner_hook = plan_query;
	citus_explain_register_hook();
}
