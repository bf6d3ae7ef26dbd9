/* Recognising the parts of expressions, and taking them apart into templates and operands. */
#include "postgres.h"

#include <float.h>

#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_namespace.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "api/geometry/postgis.h"
#include "stream/planner/matching.h"

Node *
without_relabeling(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

bool
is_of_source(const Matching *matching, Node *node)
{
	return bms_is_member((int) matching->source->relid, pull_varnos(matching->root, node));
}

bool
is_column(const Matching *matching, Node *node, SourceColumn role)
{
	const Var *column = (Var *) without_relabeling(node);

	return IsA(column, Var) && column->varno == (int) matching->source->relid &&
		   column->varattno > 0 && column->varattno == matching->layout->numbers[role];
}

int
measure_of(const Matching *matching, Node *node)
{
	for (int m = 0; m < matching->stream->arity.measures; m++)
		if (is_column(matching, node, measure_column(m)))
			return m;
	return -1;
}

int
dimension_of(const Matching *matching, Node *node)
{
	for (int d = 0; d < matching->stream->arity.dimensions; d++)
		if (is_column(matching, node, dimension_column(d)))
			return d;
	return -1;
}

Node *
without_widening(Node *node)
{
	const char *name = function_name(node, PG_CATALOG_NAMESPACE);
	Node	   *argument;
	Oid			from;

	if (name == NULL || list_length(function_arguments(node)) != 1)
		return node;
	argument = linitial(function_arguments(node));
	from = getBaseType(exprType(argument));
	if (is_number_type(from) &&
		(strcmp(name, "float8") == 0 || strcmp(name, "numeric") == 0 ||
		 (strcmp(name, "int8") == 0 && (from == INT2OID || from == INT4OID))))
		return argument;
	return node;
}

/* A bigint's are checked one by one. */
bool
survives_float8(Node *measure)
{
	Node *column = without_relabeling(measure);
	int32 typmod = exprTypmod(column);

	return getBaseTypeAndTypmod(exprType(column), &typmod) != NUMERICOID ||
		   (typmod >= (int32) VARHDRSZ && (typmod - VARHDRSZ) >> 16 <= DBL_DIG &&
			((typmod - VARHDRSZ) & 0xFFFF) <= DBL_DIG);
}

const char *
function_name(Node *node, Oid schema)
{
	Oid function = IsA(node, FuncExpr) ? ((FuncExpr *) node)->funcid
				   : IsA(node, OpExpr) ? get_opcode(((OpExpr *) node)->opno)
									   : InvalidOid;

	if (!OidIsValid(function) || get_func_namespace(function) != schema)
		return NULL;

	/* Others may create functions in PostGIS's schema. */
	if (function >= FirstNormalObjectId && !function_is_of_postgis(function))
		return NULL;
	return get_func_name(function);
}

List *
function_arguments(Node *node)
{
	return IsA(node, FuncExpr) ? ((FuncExpr *) node)->args : ((OpExpr *) node)->args;
}

int
add_operand(Matching *matching, Node *node)
{
	if (is_of_source(matching, node))
		decline("an argument depends on %s, so make it the same for all rows",
				column_names_of(matching, node));
	if (contain_volatile_functions(node))
		decline("an argument or a condition is volatile, so compute it in a subquery");
	for (int i = 0; i < list_length(matching->operands); i++)
		if (equal(list_nth(matching->operands, i), node))
			return i;
	matching->operands = lappend(matching->operands, copyObjectImpl(node));
	return list_length(matching->operands) - 1;
}

static Node *
parameter_for(Node *node, int number)
{
	Param *parameter = makeNode(Param);

	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = number;
	parameter->paramtype = exprType(node);
	parameter->paramtypmod = exprTypmod(node);
	parameter->paramcollid = exprCollation(node);
	parameter->location = -1;
	return (Node *) parameter;
}

typedef struct TemplateMaker
{
	Matching *matching;
	Node	 *subject;
} TemplateMaker;

static Node *
put_in_parameters(Node *node, void *context)
{
	const TemplateMaker *maker = context;

	if (node == NULL)
		return NULL;
	if (equal(node, maker->subject))
		return parameter_for(node, SUBJECT_PARAMETER);
	if (IsA(node, List) || IsA(node, Const) || is_of_source(maker->matching, node))
		return expression_tree_mutator(node, put_in_parameters, context);
	return parameter_for(node, OPERAND_PARAMETER(add_operand(maker->matching, node)));
}

int
add_template(Matching *matching, Node *expression, Node *subject)
{
	Node *template = put_in_parameters(expression, &(TemplateMaker){matching, subject});

	fix_opfuncids(template);
	matching->shape.templates = lappend(matching->shape.templates, template);
	return list_length(matching->shape.templates) - 1;
}

char *
column_names_of(const Matching *matching, Node *node)
{
	StringInfo names = makeStringInfo();
	Bitmapset *numbers = NULL;

	pull_varattnos(node, matching->source->relid, &numbers);
	for (int member = -1; (member = bms_next_member(numbers, member)) >= 0;)
	{
		char *name = get_attname(matching->stream->source,
								 (AttrNumber) (member + FirstLowInvalidHeapAttributeNumber), true);

		appendStringInfo(names, "%s\"%s\"", names->len > 0 ? " and " : "", name ? name : "*");
	}
	return names->len > 0 ? names->data : "no column of the table";
}
