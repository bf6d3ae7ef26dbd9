/* Reading a stream's definition view. */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "api/geometry/postgis.h"
#include "stream/source/layout.h"

static const char *const first_names[MORE_MEASURES] = {"value", "time", "geom", "x", "y", "label"};

const char *
view_column_name(SourceColumn role)
{
	if (role < MORE_MEASURES)
		return first_names[role];
	return role < MORE_DIMENSIONS ? psprintf("value_%d", role - MORE_MEASURES + 2)
								  : psprintf("label_%d", role - MORE_DIMENSIONS + 2);
}

/* The reverse. SOURCE_COLUMNS for any other column. */
static SourceColumn
role_of(const TargetEntry *target)
{
	const char *name = target->resname != NULL ? target->resname : "";
	const char *suffix = strchr(name, '_');
	long		number = suffix != NULL ? strtol(suffix + 1, NULL, 10) : 0;

	for (int role = 0; role < MORE_MEASURES; role++)
		if (strcmp(name, first_names[role]) == 0)
			return role;
	if (number >= 2 && number <= MAX_MEASURES && strncmp(name, "value_", strlen("value_")) == 0)
		return measure_column((int) number - 1);
	if (number >= 2 && number <= MAX_DIMENSIONS && strncmp(name, "label_", strlen("label_")) == 0)
		return dimension_column((int) number - 1);
	return SOURCE_COLUMNS;
}

LabelKind
label_kind(Oid type)
{
	if (type == INT2OID || type == INT4OID || type == INT8OID)
		return LABEL_NUMBER;
	return type == BOOLOID ? LABEL_BOOLEAN : LABEL_STRING;
}

static _Noreturn void
definition_view_is_damaged(const Stream *stream)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the view that defines stream \"%s\" was changed or lost", stream->name),
			errhint("Drop the stream, and create it again."));
}

/* A reshape has replaced the view since the active snapshot, which still shows its rule. */
static Query *
query_in_snapshot(const Stream *stream)
{
	List  *rules = CATALOG_SQL("SELECT ev_action::text FROM pg_rewrite WHERE ev_class = $1",
							   SQL_OID(stream->definition_view));
	Query *query = NULL;
	bool   is_valid = rules != NIL;

	if (is_valid)
		query = linitial(stringToNode(TextDatumGetCString(first_value(linitial(rules)))));
	foreach_ptr (const Var, column, is_valid ? pull_var_clause((Node *) query->targetList, 0) : NIL)
		is_valid &= get_atttype(stream->source, column->varattno) == column->vartype;
	if (!is_valid)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not read stream \"%s\" due to a concurrent reshape", stream->name),
				errdetail("A column that it had when this snapshot was taken has since changed."),
				errhint("Try again."));
	return query;
}

/* The view also goes when the stream is dropped, and sqm_set_source replaces it. */
static void
check_not_redefined(const Stream *stream)
{
	const Stream *latest = latest_stream(stream->id);

	if (latest != NULL ? latest->definition_view != stream->definition_view
					   : stream_by_id(stream->id) != NULL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not read stream \"%s\" due to a concurrent change", stream->name),
				errdetail("It was dropped, or its source was set, after this snapshot was taken."),
				errhint("Try again."));
}

static Query *
definition_view_query(const Stream *stream)
{
	Relation definition_view = try_relation_open(stream->definition_view, AccessShareLock);
	Query	*query;

	if (definition_view == NULL && stream_is_outdated(stream))
		return query_in_snapshot(stream);
	if (definition_view == NULL)
		check_not_redefined(stream);
	if (definition_view == NULL || definition_view->rd_rel->relkind != RELKIND_VIEW)
		definition_view_is_damaged(stream);
	query = (Query *) copyObjectImpl(get_view_query(definition_view));
	relation_close(definition_view, AccessShareLock);
	return query;
}

static bool
take_column(Layout *layout, Oid source, const TargetEntry *target)
{
	const Var	*column = (const Var *) target->expr;
	SourceColumn role = role_of(target);

	if (role == SOURCE_COLUMNS)
		return true;
	if (!IsA(column, Var) || column->varattno <= 0)
		return false;
	layout->names[role] = get_attname(source, column->varattno, true);
	layout->types[role] = getBaseType(column->vartype);
	layout->numbers[role] = column->varattno;
	layout->columns = bms_add_member(layout->columns, column->varattno);
	if (role == COLUMN_GEOM)
	{
		layout->geom_typmod = column->vartypmod;
		getBaseTypeAndTypmod(column->vartype, &layout->geom_typmod);
	}
	return layout->names[role] != NULL;
}

/*
 * The definition view's owner can replace it, so nothing about it is taken on trust. NULL unless it
 * has the form that sqm gives. Under GROUP BY, PostgreSQL 18 numbers columns by their keys.
 */
static Layout *
read_layout(Query *query, Oid *source)
{
	Layout		*layout = palloc0(sizeof(Layout));
	List		*from = query->jointree->fromlist;
	RangeTblRef *only = list_length(from) == 1 ? linitial(from) : NULL;

	if (only == NULL || !IsA(only, RangeTblRef) || query->hasSubLinks ||
		query->groupClause != NIL ||
		!OidIsValid(*source = rt_fetch(only->rtindex, query->rtable)->relid))
		return NULL;
	foreach_ptr (TargetEntry, target, query->targetList)
		if (!take_column(layout, *source, target))
			return NULL;
	if (!layout->names[COLUMN_VALUE] || !layout->names[COLUMN_TIME] ||
		!(layout->names[COLUMN_GEOM] || (layout->names[COLUMN_X] && layout->names[COLUMN_Y])))
		return NULL;

	layout->filter = query->jointree->quals;
	ChangeVarNodes(layout->filter, only->rtindex, 1, 0);
	foreach_ptr (Var, column, pull_var_clause(layout->filter, 0))
	{
		if (column->varattno <= 0)
			return NULL;
		layout->filter_columns = bms_add_member(layout->filter_columns, column->varattno);
	}
	layout->columns = bms_add_members(layout->columns, layout->filter_columns);
	return layout;
}

Layout *
stream_layout(const Stream *stream)
{
	Oid		source = InvalidOid;
	Layout *layout = read_layout(definition_view_query(stream), &source);

	if (layout == NULL || source != stream->source)
		definition_view_is_damaged(stream);
	return layout;
}

static char *
filter_text(Node *filter, Oid source)
{
	SavedRole saved = role_assume(GetUserId());
	char	 *text;

	pin_output_formats();
	text =
		deparse_expression(filter, deparse_context_for(get_rel_name(source), source), false, false);
	role_restore(saved);
	return text;
}

static SourceColumns *
columns_of_layout(const Layout *layout, Oid source)
{
	SourceColumns *columns = palloc0(sizeof(SourceColumns));

	memcpy(columns->names, layout->names, sizeof(columns->names));
	for (int d = 0; d < MAX_DIMENSIONS; d++)
		if (layout->names[dimension_column(d)] != NULL)
			columns->kinds[d] = (char) label_kind(layout->types[dimension_column(d)]);
	columns->table = source;
	columns->filter = layout->filter != NULL ? filter_text(layout->filter, source) : NULL;
	return columns;
}

SourceColumns *
view_columns(Oid view)
{
	Stream	stand_in = {.definition_view = view, .name = get_rel_name(view)};
	Oid		source = InvalidOid;
	Layout *layout = read_layout(definition_view_query(&stand_in), &source);

	return layout != NULL ? columns_of_layout(layout, source) : NULL;
}

SourceColumns *
stream_columns(const Stream *stream)
{
	return columns_of_layout(stream_layout(stream), stream->source);
}

static Datum
ask_about_typmod(const char *function, int32 typmod)
{
	const char *postgis = quote_identifier(get_namespace_name(postgis_schema()));
	List *rows = CATALOG_SQL(psprintf("SELECT %s.%s($1)", postgis, function), SQL_INT4(typmod));

	return first_value(linitial(rows));
}

int32
declared_srid(Oid type, int32 typmod)
{
	/* Every statement that writes asks, and the answer depends on the modifier alone. */
	static int32 known_typmod = -1;
	static int32 srid = 0;

	if (typmod != known_typmod)
		srid = DatumGetInt32(ask_about_typmod("postgis_typmod_srid", typmod));
	known_typmod = typmod;
	if (srid > 0)
		return srid;
	return type == geography_type() ? LONGITUDE_LATITUDE_SRID : 0;
}

bool
stored_srid(Oid source, const char *column, int32 *srid)
{
	List *rows = user_sql(psprintf("SELECT %1$s FROM %2$s WHERE %1$s IS NOT NULL LIMIT 1",
								   quote_identifier(column), qualified_relation_name(source)));

	*srid = rows == NIL ? 0 : geometry_srid(first_value(linitial(rows)));
	return rows != NIL;
}

static bool
srid_has_projection(int32 srid, const char *name)
{
	return CATALOG_SQL(psprintf("SELECT FROM %s.spatial_ref_sys WHERE srid = $1 "
								"AND proj4text LIKE '%%+proj=%s%%'",
								quote_identifier(get_namespace_name(postgis_schema())), name),
					   SQL_INT4(srid)) != NIL;
}

bool
srid_is_in_degrees(int32 srid)
{
	return srid_has_projection(srid, "longlat");
}

bool
srid_is_geocentric(int32 srid)
{
	return srid_has_projection(srid, "geocent");
}

bool
declares_z(int32 typmod)
{
	return strchr(TextDatumGetCString(ask_about_typmod("postgis_typmod_type", typmod)), 'Z') !=
		   NULL;
}

bool
declares_points(int32 typmod)
{
	const char *shape = TextDatumGetCString(ask_about_typmod("postgis_typmod_type", typmod));

	return strncmp(shape, "Point", strlen("Point")) == 0 ||
		   (strncmp(shape, "Geometry", strlen("Geometry")) == 0 &&
			strstr(shape, "Collection") == NULL);
}

void
stream_check_has_labels(const Stream *stream)
{
	if (stream->arity.dimensions == 0 || (get_rel_name(stream->source) != NULL &&
										  stream_layout(stream)->names[COLUMN_LABEL] == NULL))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("label must be NULL, because stream \"%s\" has no label_column", stream->name));
}

int32
layout_srid(const Layout *layout, const Stream *stream)
{
	if (layout->names[COLUMN_GEOM] == NULL)
		return stream->srid == 0 ? 0 : LONGITUDE_LATITUDE_SRID;
	return declared_srid(layout->types[COLUMN_GEOM], layout->geom_typmod);
}
