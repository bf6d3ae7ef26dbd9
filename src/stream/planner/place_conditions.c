/* Recognising PostGIS's predicates on a source's points. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "api/geometry/postgis.h"
#include "stream/planner/matching.h"

/* What each is with the point as its first argument, and as its second. */
static const struct
{
	const char	 *name;
	ConditionKind kinds[2];
} predicates[] = {
	{"st_intersects", {CONDITION_INTERSECTS, CONDITION_INTERSECTS}},
	{"st_within", {CONDITION_INSIDE, CONDITION_TOUCHES}},
	{"st_coveredby", {CONDITION_INSIDE, CONDITION_TOUCHES}},
	{"st_contains", {CONDITION_TOUCHES, CONDITION_INSIDE}},
	{"st_containsproperly", {CONDITION_TOUCHES, CONDITION_INSIDE}},
	{"st_covers", {CONDITION_TOUCHES, CONDITION_INSIDE}},
	{"st_dwithin", {CONDITION_NEAR, CONDITION_NEAR}},
	{"geometry_overlaps", {CONDITION_BOXES, CONDITION_BOXES}},
};

static bool
is_call(Node *node, const char *name, int argument_count)
{
	const char *own = function_name(node, postgis_schema());

	return own != NULL && strcmp(own, name) == 0 &&
		   list_length(function_arguments(node)) == argument_count;
}

/* The last argument of a call, if it is a constant SRID. Otherwise -1. */
static int32
srid_argument(Node *call)
{
	const Const *srid = llast(function_arguments(call));

	return IsA(srid, Const) && srid->consttype == INT4OID && !srid->constisnull
			   ? DatumGetInt32(srid->constvalue)
			   : -1;
}

static bool
has_coordinates(const Matching *matching, Node *call)
{
	return is_column(matching, without_widening(linitial(function_arguments(call))), COLUMN_X) &&
		   is_column(matching, without_widening(lsecond(function_arguments(call))), COLUMN_Y);
}

/* Whether a node makes the point of a source that has x and y, in the SRID that the stream assumes.
 */
static bool
is_made_point(const Matching *matching, Node *node)
{
	Node *bare = is_call(node, "st_setsrid", 2) ? linitial(function_arguments(node)) : node;
	bool  is_plain = is_call(bare, "st_makepoint", 2) || is_call(bare, "st_point", 2);
	int32 srid = is_plain && bare == node ? 0 : -1;

	if (!(is_plain || is_call(bare, "st_point", 3)) || !has_coordinates(matching, bare))
		return false;
	if (srid < 0)
		srid = srid_argument(node);
	return srid == layout_srid(matching->layout, matching->stream);
}

/* The source's point within an argument, or NULL. It may be transformed, or cast to geography. */
static Node *
find_point(const Matching *matching, Node *argument, Condition *condition)
{
	bool is_cast = is_call(argument, "geography", 1) &&
				   exprType(linitial(function_arguments(argument))) == geometry_type();

	condition->srid = is_call(argument, "st_transform", 2) ? srid_argument(argument) : 0;
	if (is_cast || condition->srid > 0)
		argument = linitial(function_arguments(argument));
	return is_column(matching, argument, COLUMN_GEOM) || is_made_point(matching, argument)
			   ? argument
			   : NULL;
}

/* A stream carries points of any SRID to its grid, where the query would fail or pass them by. */
static void
check_srid(const Matching *matching, const Condition *condition)
{
	if (matching->stream->srid != 0 && layout_srid(matching->layout, matching->stream) == 0)
		decline("column \"%s\" may hold points of any SRID, so declare it as geometry(Point, %d)",
				matching->layout->names[COLUMN_GEOM], matching->stream->srid);
	if (matching->stream->srid == 0 && (condition->srid != 0 || condition->is_geography))
		decline("stream \"%s\" has no SRID, so compare its points as they are",
				matching->stream->name);
}

/* A stream keeps no Z. Between datums a height moves a point, if only by centimetres. */
static void
check_z(const Matching *matching, const Condition *condition)
{
	const Layout *layout = matching->layout;
	int32		  srid = layout_srid(layout, matching->stream);
	bool		  is_transformed = condition->srid != 0 && condition->srid != srid;

	if (layout->names[COLUMN_GEOM] != NULL && (is_transformed || srid != matching->stream->srid) &&
		declares_z(layout->geom_typmod) && (is_transformed || srid_is_geocentric(srid)))
		decline("a transform of column \"%s\" depends on its Z, which the stream does not keep",
				layout->names[COLUMN_GEOM]);
}

bool
match_place_condition(Matching *matching, Node *clause)
{
	const char *name = function_name(clause, postgis_schema());
	List	   *arguments = name != NULL ? function_arguments(clause) : NIL;
	Condition	condition = {.distance = NO_OPERAND, .on_spheroid = NO_OPERAND};
	size_t		known = 0;
	int			side;
	Node	   *point;

	while (name != NULL && known < lengthof(predicates) &&
		   strcmp(predicates[known].name, name) != 0)
		known++;
	if (list_length(arguments) < 2 || known == lengthof(predicates))
		return false;
	side = is_of_source(matching, linitial(arguments)) ? 0 : 1;
	point = find_point(matching, list_nth(arguments, side), &condition);
	if (point == NULL || is_of_source(matching, list_nth(arguments, 1 - side)))
		return false;

	condition.kind = predicates[known].kinds[side];
	condition.type = getBaseType(exprType(point));
	condition.is_geography = getBaseType(exprType(list_nth(arguments, side))) == geography_type();
	check_srid(matching, &condition);
	check_z(matching, &condition);
	condition.operand = add_operand(matching, list_nth(arguments, 1 - side));
	if (list_length(arguments) > 2)
		condition.distance = add_operand(matching, lthird(arguments));
	if (list_length(arguments) > 3)
		condition.on_spheroid = add_operand(matching, lfourth(arguments));
	condition.template = add_template(matching, clause, point);
	add_condition(matching, condition);
	return true;
}
