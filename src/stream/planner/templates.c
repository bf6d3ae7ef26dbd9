/* Evaluating templates (shape.h): the query's own expressions, for values of the scan's choice. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "stream/planner/run.h"

struct Templates
{
	ExprState  **states;
	Oid			*subject_types;
	ExprContext *context;
};

static bool
find_subject_type(Node *node, void *type)
{
	if (node != NULL && IsA(node, Param) && ((Param *) node)->paramid == SUBJECT_PARAMETER)
		*(Oid *) type = ((Param *) node)->paramtype;
	return expression_tree_walker(node, find_subject_type, type);
}

/* With no parent, so that their parameters are a binding's and not the statement's. */
void
compile_templates(Run *run)
{
	int			  count = list_length(run->shape->templates);
	MemoryContext caller;
	Templates	 *templates;

	if (run->templates != NULL)
		return;
	caller = MemoryContextSwitchTo(run->estate->es_query_cxt);
	templates = palloc(sizeof(Templates));
	*templates = (Templates){HOST_ARRAY(ExprState *, count), HOST_ARRAY(Oid, count),
							 CreateExprContext(run->estate)};
	for (int i = 0; i < count; i++)
	{
		templates->states[i] = ExecInitExpr(list_nth(run->shape->templates, i), NULL);
		find_subject_type(list_nth(run->shape->templates, i), &templates->subject_types[i]);
	}
	run->templates = templates;
	MemoryContextSwitchTo(caller);
}

NullableDatum
template_value(const Run *run, int template, const Binding *binding, NullableDatum subject)
{
	const Templates *templates = run->templates;
	ParamExternData *parameter = &binding->parameters->params[SUBJECT_PARAMETER - 1];
	NullableDatum	 result;

	parameter->value = subject.value;
	parameter->isnull = subject.isnull;
	parameter->ptype = templates->subject_types[template];
	ResetExprContext(templates->context);
	templates->context->ecxt_param_list_info = binding->parameters;
	result.value =
		ExecEvalExprSwitchContext(templates->states[template], templates->context, &result.isnull);
	return result;
}

bool
template_holds(const Run *run, int template, const Binding *binding, Datum subject)
{
	return is_true(template_value(run, template, binding, (NullableDatum){subject, false}));
}

/* A comparison with NULL holds nowhere, so an upper one changes at once, and a lower one never. */
int64
bisect_condition(const Run *run, const Condition *condition, const Binding *binding, int64 low,
				 int64 high, Datum (*subject_at)(int64 position, Oid type))
{
	while (low < high)
	{
		int64 middle = low + (int64) (((uint64) high - (uint64) low) / 2);

		if (template_holds(run, condition->template, binding,
						   subject_at(middle, condition->type)) == condition->is_lower)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}
