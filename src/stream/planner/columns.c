/* Turning a query's group keys and aggregates into the columns of a stream scan. */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "stream/planner/matching.h"

static const struct
{
	const char *name;
	OutputKind	kind;
} aggregates[] = {
	{"sqm_agg", OUTPUT_SKETCH},
	{"sqm_quantile", OUTPUT_QUANTILE},
	{"sqm_quantiles", OUTPUT_QUANTILES},
	{"_sqm_agg_state", OUTPUT_SKETCH},
	{"_sqm_quantile_state", OUTPUT_QUANTILE},
	{"_sqm_quantiles_state", OUTPUT_QUANTILES},
};

/* The functions of time that never go down, while the offset of their zone stays the same. */
typedef struct TimeFunction
{
	Oid	 function;
	int	 time; /* the positions of two arguments */
	int	 zone;
	bool truncates;
} TimeFunction;

static const TimeFunction time_functions[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, 1, NO_OPERAND, true},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, 1, 2, true},
	{F_DATE_TRUNC_TEXT_TIMESTAMP, 1, NO_OPERAND, true},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, 1, NO_OPERAND, true},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, 1, NO_OPERAND, true},
	{F_DATE_TIMESTAMPTZ, 0, NO_OPERAND, true},
	{F_DATE_TIMESTAMP, 0, NO_OPERAND, true},
	{F_TIMESTAMP_TIMESTAMPTZ, 0, NO_OPERAND, false},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, 1, 0, false},
};

/* Nothing locks a function, so it may have been dropped while the planner waited for a table. */
static const char *
aggregate_name(const Aggref *aggregate)
{
	const char *name = get_func_name(aggregate->aggfnoid);

	return name != NULL ? name : "";
}

OutputKind
aggregate_kind_by_name(const Aggref *aggregate)
{
	const char *name;

	if (aggregate->aggfnoid < FirstNormalObjectId)
		return OUTPUT_JOINED;
	name = aggregate_name(aggregate);
	for (size_t i = 0; i < lengthof(aggregates); i++)
		if (strcmp(name, aggregates[i].name) == 0)
			return aggregates[i].kind;
	return OUTPUT_JOINED;
}

static void
add_column(Matching *matching, Node *expression, OutputColumn column)
{
	if (list_member(matching->outputs, expression))
		return;
	matching->outputs = lappend(matching->outputs, expression);
	matching->shape.columns =
		lappend(matching->shape.columns,
				memcpy(palloc(sizeof(OutputColumn)), &column, sizeof(OutputColumn)));
	if (column.kind >= OUTPUT_COUNT)
		matching->shape.measures |= 1U << column.field;
}

static OutputColumn
typed_as(Node *column, OutputKind kind, int field)
{
	int32 typmod = exprTypmod(without_relabeling(column));
	Oid	  type = getBaseTypeAndTypmod(exprType(without_relabeling(column)), &typmod);

	return (OutputColumn){.kind = kind, .field = field, .type = type, .typmod = typmod};
}

/* An offset of days or months is not the same length at all times. */
static bool
is_fixed_offset(const Node *offset)
{
	const Const *constant = (const Const *) offset;

	return IsA(offset, Const) &&
		   (constant->constisnull || (DatumGetIntervalP(constant->constvalue)->month == 0 &&
									  DatumGetIntervalP(constant->constvalue)->day == 0));
}

/* TimescaleDB's takes a width and a time, and then an origin, an offset, or a zone with both. */
static const TimeFunction *
time_bucket_function(const FuncExpr *call)
{
	static const TimeFunction in_utc = {InvalidOid, 1, NO_OPERAND, true};
	static const TimeFunction in_zone = {InvalidOid, 1, 2, true};
	const Node				 *last;

	if (!is_time_bucket(call->funcid) ||
		(call->funcresulttype != TIMESTAMPTZOID && call->funcresulttype != TIMESTAMPOID))
		return NULL;
	last = llast(call->args);
	if (exprType(last) != INTERVALOID)
		return &in_utc;
	if (list_length(call->args) == 3)
		return is_fixed_offset(last) ? &in_utc : NULL;

	/* An offset would move the zone's changes. */
	return IsA(last, Const) && ((const Const *) last)->constisnull ? &in_zone : NULL;
}

static const TimeFunction *
time_function(const FuncExpr *call)
{
	for (size_t i = 0; i < lengthof(time_functions); i++)
		if (call->funcid == time_functions[i].function)
			return &time_functions[i];
	return time_bucket_function(call);
}

/* The time column at the heart of some functions of it, or NULL. */
static Node *
time_within(Matching *matching, Node *node, bool *truncates)
{
	const FuncExpr	   *call = (FuncExpr *) node;
	const TimeFunction *function;
	Node			   *time;

	if (is_column(matching, node, COLUMN_TIME))
		return node;
	if (!IsA(call, FuncExpr) || (function = time_function(call)) == NULL)
		return NULL;
	time = list_nth(call->args, function->time);

	/* Around another function, one that has a zone would meet its changes at other times. */
	if (exprType(time) == TIMESTAMPTZOID && !is_column(matching, time, COLUMN_TIME) &&
		!(call->funcid == F_DATE_TIMESTAMPTZ && IsA(time, FuncExpr) &&
		  ((FuncExpr *) time)->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ))
		return NULL;
	foreach_ptr (Node, argument, call->args)
		if (argument != time && contain_var_clause(argument))
			return NULL;
	if (function->zone != NO_OPERAND)
		matching->shape.bucket_zone = add_operand(matching, list_nth(call->args, function->zone));
	*truncates |= function->truncates;
	return time_within(matching, time, truncates);
}

static bool
match_bucket(Matching *matching, Node *key)
{
	bool  truncates = false;
	Node *time = time_within(matching, key, &truncates);

	if (time == NULL || !truncates)
		return false;
	if (matching->shape.bucket != NO_OPERAND)
		decline("the query groups by time twice, so keep only the finer key");
	matching->shape.bucket = add_template(matching, key, time);
	matching->shape.bucket_type = exprType(key);
	add_column(matching, key, (OutputColumn){.kind = OUTPUT_BUCKET});
	return true;
}

/* A stream tells labels apart by their bytes. */
static bool
match_label_key(Matching *matching, Node *key)
{
	int			 dimension = dimension_of(matching, key);
	OutputColumn column = typed_as(key, OUTPUT_LABEL, dimension);
	Oid			 collation = exprCollation(key);

	if (dimension < 0 || (getBaseType(exprType(key)) == BPCHAROID) != (column.type == BPCHAROID))
		return false;
	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		decline(
			"the collation of %s is nondeterministic, so group by a column that has one spelling",
			column_names_of(matching, key));
	matching->shape.group_by |= 1 << dimension;
	add_column(matching, key, column);
	return true;
}

static void
match_key(Matching *matching, const SortGroupClause *clause, Node *key)
{
	if (clause->eqop != lookup_type_cache(exprType(key), TYPECACHE_EQ_OPR)->eq_opr ||
		!(match_label_key(matching, key) || match_bucket(matching, key)))
		decline("stream \"%s\" cannot group by that expression of %s, so keep to its dimensions, "
				"and date_trunc or date_bin of its time",
				matching->stream->name, column_names_of(matching, key));
}

static void
match_joined_key(Matching *matching, const SortGroupClause *clause, Node *key)
{
	if (contain_volatile_functions(key) || contain_subplans(key) || !OidIsValid(clause->sortop))
		decline("a group key is volatile, a subquery or cannot be sorted, so group by columns");
	if (contain_var_clause(key))
		add_column(matching, key,
				   (OutputColumn){.kind = OUTPUT_JOINED,
								  .sort_operator = clause->sortop,
								  .collation = exprCollation(key)});
}

static Node *
argument_of(const Aggref *aggregate, int position)
{
	return (Node *) list_nth_node(TargetEntry, aggregate->args, position)->expr;
}

static int
aggregated_measure(const Matching *matching, Node *value)
{
	int measure =
		measure_of(matching, exprType(value) == FLOAT8OID ? without_widening(value) : value);

	/* An integer can be taken for an oid, whose order is another. */
	if (measure < 0 || !is_number_type(getBaseType(exprType(value))))
		decline(
			"an aggregate of %s is not of a measure of stream \"%s\", so aggregate one as it is",
			column_names_of(matching, value), matching->stream->name);
	return measure;
}

static int
setting_operand(Matching *matching, const Aggref *aggregate, int position)
{
	if (position >= list_length(aggregate->args))
		return NO_OPERAND;
	if (contain_var_clause(argument_of(aggregate, position)))
		decline("phi or epsilon depends on a column, so make it the same for all rows");
	return add_operand(matching, argument_of(aggregate, position));
}

static OutputColumn
sqm_column(Matching *matching, const Aggref *aggregate, OutputKind kind)
{
	int			 epsilon = kind == OUTPUT_SKETCH ? 1 : 2;
	OutputColumn column = {.kind = kind,
						   .field = aggregated_measure(matching, argument_of(aggregate, 0)),
						   .phi = kind == OUTPUT_SKETCH ? NO_OPERAND
														: setting_operand(matching, aggregate, 1),
						   .epsilon = setting_operand(matching, aggregate, epsilon),
						   .is_state = aggregate_name(aggregate)[0] == '_'};
	const Const *given =
		column.epsilon == NO_OPERAND ? NULL : list_nth(matching->operands, column.epsilon);

	if (list_length(aggregate->args) > epsilon + 1)
		decline("a stream has no weights, so leave the weight out");

	/* Another stream may be fine enough. The scan checks again, for an epsilon that is not
	 * constant. */
	if (given == NULL || (IsA(given, Const) && !given->constisnull))
		check_epsilon(matching->stream,
					  given ? DatumGetFloat8(given->constvalue) : SKETCH_DEFAULT_EPSILON);
	return column;
}

static OutputColumn
builtin_column(Matching *matching, const Aggref *aggregate)
{
	const char	*name = aggregate_name(aggregate);
	Node		*value = aggregate->args != NIL ? argument_of(aggregate, 0) : NULL;
	bool		 is_count = strcmp(name, "count") == 0;
	OutputColumn column;

	if (aggregate->aggfnoid >= FirstNormalObjectId ||
		!(is_count || strcmp(name, "min") == 0 || strcmp(name, "max") == 0))
		decline("a stream cannot give %s exactly, so ask for it in a query of its own", name);
	if (is_count && (value == NULL || (IsA(value, Const) && !((Const *) value)->constisnull)))
		return (OutputColumn){.kind = OUTPUT_ROWS};
	column = typed_as(value,
					  is_count		   ? OUTPUT_COUNT
					  : name[1] == 'i' ? OUTPUT_MIN
									   : OUTPUT_MAX,
					  aggregated_measure(matching, value));
	if (!is_count && !survives_float8(value))
		decline("%s has more digits than a stream keeps, so take its %s as float8",
				column_names_of(matching, value), name);
	return column;
}

static void
match_aggregate(Matching *matching, Aggref *aggregate)
{
	OutputKind	 kind = aggregate_kind_by_name(aggregate);
	OutputColumn column = kind != OUTPUT_JOINED && function_is_of_sqm(aggregate->aggfnoid)
							  ? sqm_column(matching, aggregate, kind)
							  : builtin_column(matching, aggregate);

	if (aggregate->aggfilter != NULL || aggregate->aggdistinct != NIL || aggregate->aggorder != NIL)
		decline("an aggregate has FILTER, DISTINCT or ORDER BY, so move the condition to WHERE or "
				"leave the clause out");
	add_column(matching, (Node *) aggregate, column);
}

static bool
match_aggregates(Node *node, void *context)
{
	Matching *matching = context;

	if (node == NULL || list_member(matching->outputs, node))
		return false;
	if (IsA(node, Aggref))
		match_aggregate(matching, (Aggref *) node);
	else if (IsA(node, Var) || IsA(node, GroupingFunc))
		decline("the result needs more than its group keys, so select only those and aggregates");
	else
		expression_tree_walker(node, match_aggregates, context);
	return false;
}

/* One that is not a key is the same throughout a group, or else is needed only by operands. */
static void
add_joined_columns(Matching *matching, List *expressions)
{
	foreach_ptr (Node, column, pull_var_clause((Node *) expressions, PVC_INCLUDE_AGGREGATES))
		if (IsA(column, Var) && !is_of_source(matching, column))
			add_column(matching, column, (OutputColumn){.kind = OUTPUT_JOINED});
}

void
match_columns(Matching *matching, List *targets, Node *having)
{
	List *keys = matching->root->parse->groupClause;
	List *wanted = lappend(list_copy(targets), having);

	matching->shape.has_grouping = keys != NIL;
	foreach_ptr (SortGroupClause, clause, keys)
	{
		Node *key = get_sortgroupclause_expr(clause, matching->root->processed_tlist);

		if (expression_returns_set(key))
			decline("a group key returns a set, so call its function in FROM");
		if (!is_of_source(matching, key))
			match_joined_key(matching, clause, key);
	}
	add_joined_columns(matching, wanted);
	add_joined_columns(matching, matching->operands);
	foreach_ptr (SortGroupClause, clause, keys)
	{
		Node *key = get_sortgroupclause_expr(clause, matching->root->processed_tlist);

		if (is_of_source(matching, key))
			match_key(matching, clause, key);
	}
	match_aggregates((Node *) wanted, matching);
}
