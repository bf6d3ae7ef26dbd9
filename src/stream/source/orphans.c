/* Clearing away or adopting what a dump of the schema alone left. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "catalog/pg_class.h"

#include "stream/source/definition_view.h"
#include "stream/source/orphans.h"
#include "stream/source/region_table.h"

#define WITH_TREE                                                                                  \
	"WITH RECURSIVE tree(member) AS ("                                                             \
	"    SELECT $2 UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = member) "

/* Pairs of a view and a relation that it names. */
#define VIEW_USES                                                                                  \
	"(SELECT ev_class AS view, refobjid AS used "                                                  \
	" FROM pg_depend JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND objid = r.oid "     \
	" WHERE refclassid = 'pg_class'::regclass AND refobjid <> ev_class) uses "

/* $1 is the extension's schema. */
#define SELECT_ORPHAN_VIEWS                                                                        \
	"SELECT c.oid FROM pg_class c "                                                                \
	"WHERE relkind = 'v' AND relnamespace = $1 AND relname ~ '^_sqm_stream_[0-9]+$' "              \
	"AND " IS_NO_STREAM("substr(relname, 13)")

/* What a monitor's view says of itself. */
typedef struct MonitorView
{
	char	   *monitor;
	Oid			definition_view;
	RegionTable regions; /* of a group */
} MonitorView;

static const Const *
constant_of_type(const Node *node, Oid type)
{
	const Const *constant = (const Const *) node;

	return IsA(node, Const) && constant->consttype == type && !constant->constisnull ? constant
																					 : NULL;
}

/* The name in the call that ends the FROM clause of a monitor or a group, or NULL. */
static const Const *
monitor_called(const Query *query)
{
	const List			*from = query->jointree->fromlist;
	const RangeTblEntry *entry;
	const FuncExpr		*call;

	if (from == NIL || list_length(from) > 2 || !IsA(llast(from), RangeTblRef))
		return NULL;
	entry = rt_fetch(llast_node(RangeTblRef, from)->rtindex, query->rtable);
	if (entry->rtekind != RTE_FUNCTION)
		return NULL;
	call = (const FuncExpr *) linitial_node(RangeTblFunction, entry->functions)->funcexpr;
	if (!IsA(call, FuncExpr) || call->args == NIL ||
		get_func_namespace(call->funcid) != extension_schema() ||
		strcmp(get_func_name(call->funcid),
			   list_length(from) == 1 ? "sqm_monitor_at" : "_sqm_group_answers") != 0)
		return NULL;
	return constant_of_type(linitial(call->args), TEXTOID);
}

/* False unless the relation has the form that sqm_create_monitor gives. */
static bool
read_monitor_view(Oid oid, MonitorView *found)
{
	Relation	 view;
	const Query *query;
	const Node	*condition;
	const Const *name;
	const Const *definition_view = NULL;

	if (get_rel_relkind(oid) != RELKIND_VIEW)
		return false;
	view = relation_open(oid, AccessShareLock);
	query = get_view_query(view);
	name = monitor_called(query);
	condition = query->jointree->quals;
	if (name != NULL && condition != NULL && IsA(condition, NullTest))
		definition_view =
			constant_of_type((const Node *) ((const NullTest *) condition)->arg, REGCLASSOID);
	if (definition_view != NULL)
		*found = (MonitorView){.monitor = TextDatumGetCString(name->constvalue),
							   .definition_view = DatumGetObjectId(definition_view->constvalue)};
	if (definition_view != NULL && list_length(query->jointree->fromlist) > 1)
		found->regions = group_table(&(Monitor){.name = found->monitor, .view = oid});
	relation_close(view, NoLock);
	return definition_view != NULL;
}

static char *
view_select(const MonitorView *view, Oid definition_view)
{
	return OidIsValid(view->regions.relation)
			   ? group_view_select(view->monitor, &view->regions, definition_view)
			   : monitor_view_select(view->monitor, definition_view);
}

/* Its monitors' views are tied to the table of monitors instead, until they are adopted. */
static void
drop_definition_view(Oid definition_view)
{
	Oid monitors = monitors_table();

	foreach_ptr (SqlRow, row,
				 CATALOG_SQL("SELECT DISTINCT view FROM " VIEW_USES "WHERE used = $1",
							 SQL_OID(definition_view)))
	{
		Oid			oid = DatumGetObjectId(first_value(row));
		MonitorView view;

		if (read_monitor_view(oid, &view))
			catalog_sql(view_replacement(oid, view_select(&view, monitors)), NULL, 0);
	}
	catalog_sql(psprintf("DROP VIEW %s", qualified_relation_name(definition_view)), NULL, 0);
}

/* A trigger whose definition view is left belongs to a stream on a table above this one. */
static void
drop_triggers(Oid table)
{
	ListCell *cell;

	foreach (
		cell,
		CATALOG_SQL(WITH_TREE
					"SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) "
					"FROM tree JOIN pg_trigger ON tgrelid = member, "
					"     substring(tgname FROM '^_sqm_[a-z_]+_([0-9]+)$') stream "
					"WHERE stream IS NOT NULL AND tgparentid = 0 "
					"AND " IS_NO_STREAM(
						"stream") "AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = $1 "
								  "                AND relname = ('_sqm_stream_' || stream)::name)",
					SQL_OID(extension_schema()), SQL_OID(table)))
		catalog_sql(TextDatumGetCString(((SqlRow *) lfirst(cell))->values[0]), NULL, 0);
}

static void
drop_definition_views(Oid table)
{
	List *definition_views =
		CATALOG_SQL(WITH_TREE SELECT_ORPHAN_VIEWS "AND c.oid IN (SELECT view FROM tree, " VIEW_USES
												  "              WHERE used = member)",
					SQL_OID(extension_schema()), SQL_OID(table));

	foreach_ptr (SqlRow, row, definition_views)
		drop_definition_view(DatumGetObjectId(first_value(row)));
}

void
orphans_drop(Oid table)
{
	if (!OidIsValid(table))
		return;
	drop_definition_views(table);
	drop_triggers(table);
}

/* A stream without a source has no table by which its old definition view could be found. */
static void
drop_if_sourceless_orphan(Oid definition_view)
{
	if (CATALOG_SQL(
			SELECT_ORPHAN_VIEWS "AND c.oid = $2 AND pg_has_role($3, relowner, 'USAGE') "
								"AND NOT EXISTS (SELECT FROM " VIEW_USES "WHERE view = c.oid)",
			SQL_OID(extension_schema()), SQL_OID(definition_view), SQL_OID(GetUserId())) != NIL)
		drop_definition_view(definition_view);
}

bool
orphan_adopt_view(Oid schema, const char *monitor, const char *select, const Stream *stream)
{
	Oid			oid = get_relname_relid(monitor, schema);
	MonitorView view;

	/* The view's owner will read the readings, so a stranger's view of that form does not count. */
	if (!read_monitor_view(oid, &view) || strcmp(view.monitor, monitor) != 0 ||
		!has_privs_of_role(relation_owner(oid), stream->owner))
		return false;
	user_sql(view_replacement(oid, select));
	drop_if_sourceless_orphan(view.definition_view);
	return true;
}

static void
drop_definition_views_if_owner(const RangeVar *name)
{
	Oid table = RangeVarGetRelid(name, NoLock, true);

	if (OidIsValid(table) && has_privs_of_role(GetUserId(), relation_owner(table)))
		drop_definition_views(table);
}

PG_FUNCTION_INFO_V1(sqm_before_drop_table);

/* CASCADE takes orphans by itself, and whoever may not drop a table is told so by the command. */
Datum
sqm_before_drop_table(PG_FUNCTION_ARGS)
{
	const DropStmt *drop;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo) ||
		!IsA(((EventTriggerData *) fcinfo->context)->parsetree, DropStmt))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function must be called as an event trigger for DROP TABLE"));
	drop = (const DropStmt *) ((EventTriggerData *) fcinfo->context)->parsetree;
	if (drop->removeType != OBJECT_TABLE || drop->behavior == DROP_CASCADE)
		PG_RETURN_VOID();

	PushActiveSnapshot(fresh_snapshot());
	if (CATALOG_SQL(SELECT_ORPHAN_VIEWS, SQL_OID(extension_schema())) != NIL)
		foreach_ptr (List, name, drop->objects)
			drop_definition_views_if_owner(makeRangeVarFromNameList(name));
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
