/* Creating a stream's definition view. */
#include "postgres.h"

#include "access/xact.h"
#include "commands/tablecmds.h"
#include "commands/view.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "stream/source/engines.h"
#include "stream/source/definition_view.h"
#include "stream/source/region_table.h"

/* The sketch column ties the definition view to the extension. */
static char *
definition_view_select(Oid source, char *const columns[SOURCE_COLUMNS])
{
	StringInfoData sql;

	initStringInfo(&sql);
	if (OidIsValid(source) && citus_is_installed())
		appendStringInfo(&sql, "SELECT %s AS sketch", citus_wakening_constant());
	else
		appendStringInfo(&sql, "SELECT NULL::%s.sqm_sketch AS sketch",
						 quote_identifier(get_namespace_name(extension_schema())));
	for (int role = 0; role < SOURCE_COLUMNS; role++)
		if (columns[role] != NULL)
			appendStringInfo(&sql, ", %s AS %s", quote_identifier(columns[role]),
							 quote_identifier(view_column_name(role)));
	if (OidIsValid(source))
		appendStringInfo(&sql, " FROM %s", qualified_relation_name(source));
	appendStringInfoString(&sql, " LIMIT 0");
	return sql.data;
}

static _Noreturn void
refuse_filter(const char *filter, const char *reason)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("filter must be one immutable boolean expression over the row, not \"%s\"", filter),
		errdetail_internal("%s", reason));
}

/* The parser takes a whole SELECT without its first word, so all other clauses must be absent. */
static Node *
parse_filter(const char *filter)
{
	RawStmt	   *parsed = linitial(raw_parser(filter, RAW_PARSE_PLPGSQL_EXPR));
	SelectStmt *select = castNode(SelectStmt, parsed->stmt);
	SelectStmt *bare = makeNode(SelectStmt);

	bare->targetList = select->targetList;
	if (list_length(select->targetList) != 1 || !equal(select, bare) ||
		linitial_node(ResTarget, select->targetList)->name != NULL)
		refuse_filter(filter, "It is not a single expression.");
	return linitial_node(ResTarget, select->targetList)->val;
}

static void
point_into_filter(void *filter)
{
	int position = geterrposition();

	errcontext("filter \"%s\"", (const char *) filter);
	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(filter);
	}
}

/* Planning runs the filter's constant parts, so it is done as the owner, as for an index. */
static bool
is_immutable(Node *filter, Oid owner)
{
	SavedRole saved = role_assume(owner);
	bool	  is_mutable =
		contain_mutable_functions((Node *) expression_planner(copyObjectImpl(filter)));

	role_restore(saved);
	return !is_mutable;
}

/* As the caller, and never as text in another statement: even a literal can run a user's code. */
static Query *
analyze_with_filter(const char *select, const char *filter, Oid owner)
{
	RawStmt				*statement = linitial(raw_parser(select, RAW_PARSE_DEFAULT));
	ErrorContextCallback context = {error_context_stack, point_into_filter, (void *) filter};
	Query				*query;

	error_context_stack = &context;
	castNode(SelectStmt, statement->stmt)->whereClause = parse_filter(filter);
	query = parse_analyze_fixedparams(statement, filter, NULL, 0, NULL);
	error_context_stack = context.previous;

	if (query->hasSubLinks)
		refuse_filter(filter, "It has a subquery.");
	foreach_ptr (Var, column, pull_var_clause(query->jointree->quals, 0))
		if (column->varattno <= 0)
			refuse_filter(filter, "It uses a system column or the whole row.");
	if (!is_immutable(query->jointree->quals, owner))
		refuse_filter(filter, "It calls a function that is not immutable.");
	return query;
}

static void
give_view(Oid view, Oid owner)
{
	SavedRole saved = role_assume(extension_owner());

	ATExecChangeOwner(view, owner, false, AccessExclusiveLock);
	role_restore(saved);
	CommandCounterIncrement();
}

/* Whoever renames a label locks its type, and would not see a stream that has yet to commit. */
static void
hold_enum_labels(Oid source, char *const columns[SOURCE_COLUMNS])
{
	for (int d = 0; d < MAX_DIMENSIONS && columns[dimension_column(d)] != NULL; d++)
	{
		Oid type =
			getBaseType(get_atttype(source, get_attnum(source, columns[dimension_column(d)])));

		if (type_is_enum(type))
			LockDatabaseObject(TypeRelationId, type, 0, RowShareLock);
	}
}

Oid
definition_view_create(int64 stream_id, Oid owner, Oid source, char *const columns[SOURCE_COLUMNS],
					   const char *filter)
{
	char  *name = psprintf(DEFINITION_VIEW_PREFIX "%lld", (long long) stream_id);
	char  *select = definition_view_select(source, columns);
	Query *filtered = filter ? analyze_with_filter(select, filter, owner) : NULL;
	Oid	   definition_view;

	view_sql(extension_owner(), psprintf("CREATE VIEW @.%s AS %s", name, select));
	hold_enum_labels(source, columns);
	definition_view = get_relname_relid(name, extension_schema());
	give_view(definition_view, owner);
	if (filtered != NULL)
	{
		StoreViewQuery(definition_view, filtered, true);
		CommandCounterIncrement();
	}
	return definition_view;
}

char *
monitor_view_select(const char *monitor, Oid definition_view)
{
	return psprintf("SELECT * FROM @.sqm_monitor_at(%s, statement_timestamp()) "
					"WHERE '%u'::regclass IS NOT NULL",
					quote_literal_cstr(monitor), definition_view);
}

void
definition_view_step_aside(const Stream *stream)
{
	RenameRelationInternal(stream->definition_view,
						   psprintf("_sqm_former_%u", stream->definition_view), true, false);
	CommandCounterIncrement();
}

/* Replacing a view would otherwise undo what its owner has changed about it. */
char *
view_replacement(Oid view, const char *select)
{
	SqlRow *kept = linitial(CATALOG_SQL(
		"SELECT concat('(', (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) "
		"                    FROM pg_attribute WHERE attrelid = $1), ')', "
		"              (SELECT ' WITH (' || string_agg(format('%I = %L', option_name, option_value), "
		"                                              ', ') || ')' "
		"               FROM pg_class, pg_options_to_table(reloptions) WHERE oid = $1))",
		SQL_OID(view)));

	return psprintf("CREATE OR REPLACE VIEW %s %s AS %s", qualified_relation_name(view),
					TextDatumGetCString(kept->values[0]), select);
}

void
definition_view_move_monitors(const Stream *stream)
{
	foreach_ptr (const Monitor, monitor, stream_monitors(stream))
	{
		RegionTable table;

		if (get_rel_name(monitor->view) == NULL)
			continue;
		citus_disown_view(monitor->view);
		if (monitor->is_group)
			table = group_table(monitor);
		view_sql(
			extension_owner(),
			view_replacement(monitor->view,
							 monitor->is_group
								 ? group_view_select(monitor->name, &table, stream->definition_view)
								 : monitor_view_select(monitor->name, stream->definition_view)));
	}
}

void
definition_view_supersede(Oid former, const Stream *stream)
{
	char *name = psprintf(DEFINITION_VIEW_PREFIX "%lld", (long long) stream->id);

	view_sql(extension_owner(), psprintf("DROP VIEW %s", qualified_relation_name(former)));
	if (strcmp(get_rel_name(stream->definition_view), name) != 0)
		RenameRelationInternal(stream->definition_view, name, true, false);
	CommandCounterIncrement();
}

/* Whoever owns a monitor's view can read the readings, and let others do so. */
static void
give_monitors(const Stream *stream, Oid new_owner)
{
	foreach_ptr (Monitor, monitor, stream_monitors(stream))
	{
		Oid view = monitor->view;

		if (get_rel_name(view) != NULL && has_privs_of_role(relation_owner(view), stream->owner) &&
			!has_privs_of_role(relation_owner(view), new_owner))
			give_view(view, new_owner);
	}
}

void
definition_view_follow_owner(const Stream *stream)
{
	Oid owner = relation_owner(stream->source);

	if (owner == stream->owner)
		return;
	give_monitors(stream, owner);
	give_view(stream->definition_view, owner);
}
