/* Reading the table of a monitor group's regions. */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/geometry/postgis.h"
#include "stream/source/guard.h"
#include "stream/source/region_table.h"

/* A condition on "region" goes down to the table, and so only those regions are asked about. */
char *
group_view_select(const char *name, const RegionTable *table, Oid definition_view)
{
	return psprintf("SELECT r.region, a.* "
					"FROM (SELECT DISTINCT key::text COLLATE \"default\" AS region "
					"      FROM (SELECT %s AS key, %s AS geom FROM %s) regions) r, "
					"     @._sqm_group_answers(%s, r.region) a "
					"WHERE '%u'::regclass IS NOT NULL",
					quote_identifier(table->key_column), quote_identifier(table->geom_column),
					qualified_relation_name(table->relation), quote_literal_cstr(name),
					definition_view);
}

/* The first item of a query's FROM, if it is of that kind. */
static const RangeTblEntry *
first_source(const Query *query, RTEKind kind)
{
	const List			*from = query->jointree->fromlist;
	const RangeTblEntry *entry;

	if (from == NIL || !IsA(linitial(from), RangeTblRef))
		return NULL;
	entry = rt_fetch(linitial_node(RangeTblRef, from)->rtindex, query->rtable);
	return entry->rtekind == kind ? entry : NULL;
}

static char *
selected_column(const Query *query, Oid relation, int position)
{
	const Var *column = list_length(query->targetList) == 2 && query->groupClause == NIL
							? (Var *) list_nth_node(TargetEntry, query->targetList, position)->expr
							: NULL;

	return column != NULL && IsA(column, Var) && column->varattno > 0
			   ? get_attname(relation, column->varattno, true)
			   : NULL;
}

/* The view's owner can replace it, so nothing about it is taken on trust. */
RegionTable
group_table(const Monitor *group)
{
	Relation			 view = try_relation_open(group->view, AccessShareLock);
	const RangeTblEntry *entry = view != NULL && view->rd_rel->relkind == RELKIND_VIEW
									 ? first_source(get_view_query(view), RTE_SUBQUERY)
									 : NULL;
	const RangeTblEntry *inner = entry != NULL ? first_source(entry->subquery, RTE_SUBQUERY) : NULL;
	const RangeTblEntry *relation =
		inner != NULL ? first_source(inner->subquery, RTE_RELATION) : NULL;
	RegionTable table = {0};

	if (relation != NULL)
		table = (RegionTable){relation->relid, selected_column(inner->subquery, relation->relid, 0),
							  selected_column(inner->subquery, relation->relid, 1)};
	if (table.key_column == NULL || table.geom_column == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the view of monitor group \"%s\" was changed or lost", group->name),
				errhint("Drop the group with sqm_drop_monitor, and create it again."));
	relation_close(view, NoLock);
	return table;
}

static char *
select_regions(const RegionTable *table, List *names)
{
	StringInfo	sql = makeStringInfo();
	const char *postgis = quote_identifier(get_namespace_name(postgis_schema()));

	appendStringInfo(
		sql,
		"SELECT * FROM (SELECT %1$s::text COLLATE \"C\", %2$s::%3$s.geometry, sha256(%3$s.st_asewkb(%2$s, 'NDR')) FROM %4$s) regions(name, geom, digest) ",
		quote_identifier(table->key_column), quote_identifier(table->geom_column), postgis,
		qualified_relation_name(table->relation));
	foreach_ptr (char, name, names)
		appendStringInfo(sql, "%s%s", name == linitial(names) ? "WHERE name IN (" : ", ",
						 quote_literal_cstr(name));
	appendStringInfo(sql, "%s ORDER BY name LIMIT %d", names != NIL ? ")" : "",
					 MAX_GROUP_REGIONS + 1);
	return sql->data;
}

static ErrorData *
fault_of(int sqlstate, const char *message)
{
	ErrorData *fault = palloc0(sizeof(ErrorData));

	fault->sqlerrcode = sqlstate;
	fault->message = pstrdup(message);
	return fault;
}

/* A slot stands where a cell would, so it has the range of one. */
static CellId
slot_of(Datum digest)
{
	const uint8 *bytes = (const uint8 *) VARDATA_ANY(DatumGetPointer(digest));
	uint64		 hash = take_uint64(&(ByteReader){bytes, bytes + sizeof(uint64), "digest"});

	return cell_at((int32) (hash >> 33), (int32) (hash & PG_INT32_MAX));
}

List *
group_regions(const Monitor *group, List *names)
{
	RegionTable	 table = group_table(group);
	SavedRole	 saved = role_assume(relation_owner(group->view));
	List		*rows = user_sql(select_regions(&table, names));
	List		*regions = NIL;
	GroupRegion *region = NULL;

	role_restore(saved);
	if (list_length(rows) > MAX_GROUP_REGIONS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a monitor group can have at most %d regions", MAX_GROUP_REGIONS));
	foreach_ptr (SqlRow, row, rows)
	{
		char *name = row_text(row, "name");

		CHECK_FOR_INTERRUPTS();
		if (region != NULL && name != NULL && strcmp(region->name, name) == 0)
		{
			region->fault =
				fault_of(ERRCODE_UNIQUE_VIOLATION, "its key is that of more than one row");
			continue;
		}
		region = palloc0(sizeof(GroupRegion));
		region->name = name;
		region->geometry = row_value(row, "geom");
		if (name == NULL || region->geometry == 0)
			region->fault = fault_of(ERRCODE_NULL_VALUE_NOT_ALLOWED,
									 name == NULL ? "its key is NULL" : "its geometry is NULL");
		else
			region->slot = slot_of(row_value(row, "digest"));
		regions = lappend(regions, region);
	}
	return regions;
}

typedef struct Trial
{
	GroupRegion	 *region;
	const Stream *stream;
} Trial;

static void
try_region(void *argument)
{
	const Trial *trial = argument;
	Datum		 geometry = stream_region_geometry(trial->stream, trial->region->geometry);

	stream_check_region_srid(trial->stream, geometry);
	trial->region->geometry = geometry != 0 ? geometry : trial->region->geometry;
}

bool
group_region_check(GroupRegion *region, const Stream *stream)
{
	if (region->fault == NULL && !region->is_checked)
		region->fault = run_guarded(stream->owner, try_region, &(Trial){region, stream});
	if (region->fault == NULL && !region->is_checked)
		region->fault = stream_region_fault(stream, region->geometry);
	region->is_checked = true;
	return region->fault == NULL;
}
