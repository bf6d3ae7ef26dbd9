/* Turning a query's conditions into tests that detail can make. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "stream/planner/matching.h"

void
add_condition(Matching *matching, Condition condition)
{
	matching->shape.conditions =
		lappend(matching->shape.conditions,
				memcpy(palloc(sizeof(Condition)), &condition, sizeof(Condition)));
}

static bool
is_time_type(Oid type)
{
	return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

/* The clause with another of PostgreSQL's operators for the same types. */
static Node *
with_operator(const OpExpr *clause, char *name)
{
	OpExpr *other = copyObjectImpl(clause);
	Oid		left, right;

	op_input_types(clause->opno, &left, &right);
	other->opno =
		OpernameGetOprid(list_make2(makeString("pg_catalog"), makeString(name)), left, right);
	other->opfuncid = InvalidOid;
	return (Node *) other;
}

/* Each test changes its verdict just once as its subject grows. So the scan can bisect. */
static bool
add_comparison(Matching *matching, const OpExpr *clause, int side, Node *subject, Condition model)
{
	char *name = get_opname(clause->opno);
	bool  is_equality = strcmp(name, "=") == 0;

	if (!is_equality && strcmp(name + 1, "") != 0 && strcmp(name + 1, "=") != 0)
		return false;
	model.type = getBaseType(exprType(subject));
	model.is_strict = strchr(name, '=') == NULL;
	for (int rises = 0; rises <= 1; rises++)
		if (is_equality || name[0] == (rises ? '>' : '<'))
		{
			model.is_lower = rises == (side == 0);
			model.template = add_template(matching,
										  is_equality ? with_operator(clause, rises ? ">=" : "<=")
													  : (Node *) clause,
										  subject);
			add_condition(matching, model);
		}
	return is_equality || name[0] == '>' || name[0] == '<';
}

static bool
match_time(Matching *matching, const OpExpr *clause, int side)
{
	Node	   *subject = list_nth(clause->args, side);
	Node	   *other = list_nth(clause->args, 1 - side);
	Oid			type = getBaseType(exprType(other));
	const char *name = get_opname(clause->opno);

	if (is_time_type(type))
		return add_comparison(matching, clause, side, subject,
							  (Condition){.kind = CONDITION_TIME,
										  .operand = type == matching->layout->types[COLUMN_TIME]
														 ? add_operand(matching, other)
														 : NO_OPERAND,
										  .mixes_zones = matching->stream->timezone != NULL &&
														 type == TIMESTAMPTZOID});
	if (strcmp(name, side == 0 ? "<@" : "@>") != 0 ||
		!(type == TSTZRANGEOID || type == TSRANGEOID || type == TSTZMULTIRANGEOID ||
		  type == TSMULTIRANGEOID))
		return false;
	add_condition(matching, (Condition){.kind = CONDITION_TIME_RANGE,
										.type = type,
										.operand = add_operand(matching, other)});
	return true;
}

static bool
match_measure(Matching *matching, const OpExpr *clause, int side)
{
	Node *compared = list_nth(clause->args, side);
	Node *column = without_widening(compared);
	int	  measure = measure_of(matching, column);
	bool  is_float8 = exprType(compared) == FLOAT8OID;

	if (measure < 0 || !is_number_type(exprType(list_nth(clause->args, 1 - side))))
		return false;
	if (!is_float8 && !survives_float8(column))
		decline("%s has more digits than a stream keeps, so compare it as float8",
				column_names_of(matching, column));
	return add_comparison(matching, clause, side, is_float8 ? compared : column,
						  (Condition){.kind = CONDITION_MEASURE, .field = measure});
}

static bool
match_comparison(Matching *matching, const OpExpr *clause)
{
	int side;

	if (!IsA(clause, OpExpr) || clause->opno >= FirstNormalObjectId ||
		list_length(clause->args) != 2)
		return false;
	side = is_of_source(matching, linitial(clause->args)) ? 0 : 1;
	if (is_of_source(matching, list_nth(clause->args, 1 - side)))
		return false;
	return is_column(matching, list_nth(clause->args, side), COLUMN_TIME)
			   ? match_time(matching, clause, side)
			   : match_measure(matching, clause, side);
}

static bool
match_not_null(Matching *matching, const NullTest *clause)
{
	int measure;

	if (!IsA(clause, NullTest) || clause->nulltesttype != IS_NOT_NULL)
		return false;

	/* Every reading has these, and rows that lack them are gaps. */
	for (SourceColumn role = COLUMN_TIME; role <= COLUMN_Y; role++)
		if (is_column(matching, (Node *) clause->arg, role))
			return true;
	measure = measure_of(matching, (Node *) clause->arg);
	if (measure >= 0)
		add_condition(matching, (Condition){.kind = CONDITION_HAS_MEASURE, .field = measure});
	return measure >= 0;
}

static bool
is_not_builtin_and_immutable(Oid function, void *unused)
{
	return function >= FirstNormalObjectId || func_volatile(function) != PROVOLATILE_IMMUTABLE;
}

/* Such a test may run as the stream's owner, and is made once for each label. */
static bool
is_unfit_for_labels(Node *node, void *matching)
{
	if (node == NULL || !is_of_source(matching, node))
		return false;
	return !runs_only_its_functions(node) ||
		   check_functions_in_node(node, is_not_builtin_and_immutable, NULL) ||
		   expression_tree_walker(node, is_unfit_for_labels, matching);
}

static bool
match_label(Matching *matching, Node *clause)
{
	Node *subject = NULL;
	int	  dimension;
	int32 typmod;

	if (is_unfit_for_labels(clause, matching))
		return false;
	foreach_ptr (Node, column, pull_var_clause(clause, PVC_RECURSE_PLACEHOLDERS))
		if (is_of_source(matching, column))
		{
			if (subject != NULL && !equal(subject, column))
				return false;
			subject = column;
		}
	if ((dimension = dimension_of(matching, subject)) < 0)
		return false;

	/* A label has lost its trailing spaces, which only a declared length brings back. */
	typmod = exprTypmod(subject);
	if (getBaseTypeAndTypmod(exprType(subject), &typmod) == BPCHAROID && typmod < 0)
		return false;
	add_condition(matching, (Condition){.kind = CONDITION_LABEL,
										.field = dimension,
										.template = add_template(matching, clause, subject)});
	return true;
}

static bool
match_condition(Matching *matching, RestrictInfo *restriction)
{
	Node			*clause = (Node *) restriction->clause;
	const Condition *added;

	if (!is_of_source(matching, clause))
	{
		add_condition(matching, (Condition){.kind = CONDITION_GATE,
											.operand = add_operand(matching, clause)});
		return true;
	}
	if (match_label(matching, clause) || match_not_null(matching, (NullTest *) clause))
		return true;
	if (!match_comparison(matching, (OpExpr *) clause) && !match_place_condition(matching, clause))
		return false;
	added = llast(matching->shape.conditions);
	if (is_about_time(added) || is_about_places(added))
		matching->time_and_place = lappend(matching->time_and_place, restriction);
	return true;
}

/* As the planner has the query's own conditions, less what a NOT NULL constraint makes needless. */
static List *
stream_filter(const Matching *matching)
{
	Node *filter = eval_const_expressions(NULL, copyObjectImpl(matching->layout->filter));
	List *clauses = NIL;

	ChangeVarNodes(filter, 1, (int) matching->source->relid, 0);
	foreach_ptr (Expr, clause, make_ands_implicit(canonicalize_qual((Expr *) filter, false)))
		if (!planner_drops_clause(matching->root, clause))
			clauses = lappend(clauses, clause);
	return clauses;
}

void
match_conditions(Matching *matching, List *clauses)
{
	List *filter = stream_filter(matching);

	if (filter != NIL && (contain_mutable_functions((Node *) filter) ||
						  !predicate_implied_by(filter, matching->source->baserestrictinfo, false)))
		decline("stream \"%s\" holds only the rows of its filter, so add %s to WHERE",
				matching->stream->name, stream_columns(matching->stream)->filter);
	foreach_ptr (RestrictInfo, restriction, clauses)
	{
		Node *clause = (Node *) restriction->clause;
		bool  is_of_filter = filter != NIL && !contain_mutable_functions(clause) &&
							predicate_implied_by(list_make1(clause), filter, false);

		if (!is_of_filter && !match_condition(matching, restriction))
			decline("stream \"%s\" cannot test the condition on %s, so keep to a range of its "
					"time or of a measure, a spatial predicate, or a test of one dimension",
					matching->stream->name, column_names_of(matching, clause));
	}
}
