/* The SqmStreamScan node: it answers from the stream if it can, and otherwise from its child. */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "stream/planner/run.h"
#include "stream/planner/scan.h"

/* Each new label is tried with each of these. */
#define MAX_ANY_ROWS 10000

typedef enum ScanPhase
{
	PHASE_UNSTARTED,
	PHASE_ANSWERED,
	PHASE_DECLINED,
} ScanPhase;

typedef struct StreamScanState
{
	CustomScanState node;
	Run				run;
	ScanPhase		phase;
	bool			is_always_instant; /* then nothing but the child is set up */
	List		   *operands;		   /* their ExprStates; NULL for one that is given */
	TupleTableSlot *stored_row;

	/* Over all runs, for EXPLAIN. */
	Origins		origins;
	int64		declines;
	const char *reason; /* of the first */
} StreamScanState;

/* Whether an operand's value lies ready, as a constant's does, or a prepared statement's parameter.
 */
static bool
take_given_value(const EState *estate, const Node *operand, ParamExternData *into)
{
	const Param	 *parameter = (const Param *) operand;
	ParamListInfo given = estate->es_param_list_info;

	if (IsA(operand, Const))
	{
		into->value = ((const Const *) operand)->constvalue;
		into->isnull = ((const Const *) operand)->constisnull;
		return true;
	}
	if (!IsA(operand, Param) || parameter->paramkind != PARAM_EXTERN || given == NULL ||
		given->paramFetch != NULL || parameter->paramid > given->numParams ||
		given->params[parameter->paramid - 1].ptype != parameter->paramtype)
		return false;
	*into = given->params[parameter->paramid - 1];
	return true;
}

static bool
is_instant(const ScanShape *shape, Period period)
{
	return shape->may_be_few_rows && ((double) period.end - (double) period.start) * MAX_WIDENING <
										 (double) shape->unit_window;
}

/* Roughly, what the limits that are given leave of time. It holds for every run. */
static Period
given_period(const Run *run, const List *operands)
{
	Period			period = ALL_TIME;
	ParamExternData limit;

	foreach_ptr (const Condition, condition, run->shape->conditions)
	{
		if (condition->kind != CONDITION_TIME || condition->operand == NO_OPERAND ||
			!take_given_value(run->estate, list_nth(operands, condition->operand), &limit) ||
			limit.isnull)
			continue;
		if (condition->is_lower)
			period.start = Max(period.start, DatumGetTimestamp(limit.value));
		else
			period.end = Min(period.end, DatumGetTimestamp(limit.value));
	}
	return period;
}

/* A scan that leaves a few rows to its child must add next to nothing, so all that can wait does.
 */
static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	StreamScanState	 *state = (StreamScanState *) node;
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	Run				 *run = &state->run;

	foreach_ptr (Plan, child, plan->custom_plans)
		node->custom_ps = lappend(node->custom_ps, ExecInitNode(child, estate, flags));
	run->shape = shape_unpack(plan->custom_private);
	run->estate = estate;
	state->is_always_instant = is_instant(run->shape, given_period(run, plan->custom_exprs));
	if (state->is_always_instant)
		return;
	foreach_ptr (Node, operand, plan->custom_exprs)
		state->operands =
			lappend(state->operands, take_given_value(estate, operand, &(ParamExternData){0})
										 ? NULL
										 : ExecInitExpr((Expr *) operand, &node->ss.ps));
	run->result_shape = node->ss.ss_ScanTupleSlot->tts_tupleDescriptor;
	run->memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm stream scan", ALLOCSET_DEFAULT_SIZES);
	run->stored_srid = -1;
}

static const Node *
operand_expression(const StreamScanState *state, int position)
{
	return list_nth(((CustomScan *) state->node.ss.ps.plan)->custom_exprs, position);
}

/* A joined column has been copied already, and a parameter outlasts the run. */
static void
evaluate_operand(StreamScanState *state, Binding *binding, int position)
{
	const Node		*operand = operand_expression(state, position);
	ParamExternData *parameter = &binding->parameters->params[OPERAND_PARAMETER(position) - 1];
	int16			 length;
	bool			 is_by_value;

	if (take_given_value(state->run.estate, operand, parameter))
		return;
	parameter->value = ExecEvalExprSwitchContext(
		list_nth(state->operands, position), state->node.ss.ps.ps_ExprContext, &parameter->isnull);
	if (parameter->isnull || IsA(operand, Var) || IsA(operand, Param))
		return;
	get_typlenbyval(parameter->ptype, &length, &is_by_value);
	parameter->value = datumCopy(parameter->value, is_by_value, length);
}

/* Gates come first, as in the ordinary plan. What a shut one guards may fail, so it stays NULL. */
static void
bind_operands(StreamScanState *state, Binding *binding)
{
	int		   count = list_length(state->operands);
	Bitmapset *gates = NULL;

	binding->parameters = makeParamList(OPERAND_PARAMETER(count) - 1);
	for (int i = 0; i < count; i++)
		binding->parameters->params[OPERAND_PARAMETER(i) - 1] =
			(ParamExternData){.isnull = true, .ptype = exprType(operand_expression(state, i))};
	foreach_ptr (const Condition, condition, state->run.shape->conditions)
		if (condition->kind == CONDITION_GATE)
		{
			evaluate_operand(state, binding, condition->operand);
			if (!is_true(operand_value(binding, condition->operand)))
				return;
			gates = bms_add_member(gates, condition->operand);
		}
	for (int i = 0; i < count; i++)
		if (!bms_is_member(i, gates))
			evaluate_operand(state, binding, i);
}

/* The operands find the joined columns in the scan's slot. */
static Binding *
bind_row(StreamScanState *state, TupleTableSlot *joined)
{
	TupleTableSlot *slot = ExecStoreAllNullTuple(state->node.ss.ss_ScanTupleSlot);
	ExprContext	   *context = state->node.ss.ps.ps_ExprContext;
	int				count = joined != NULL ? joined->tts_tupleDescriptor->natts : 0;
	Binding		   *binding = palloc0(sizeof(Binding));

	binding->joined = HOST_ARRAY(NullableDatum, count);
	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(slot->tts_tupleDescriptor, i);
		Datum			  value = slot_getattr(joined, i + 1, &slot->tts_isnull[i]);

		slot->tts_values[i] =
			slot->tts_isnull[i] ? 0 : datumCopy(value, column->attbyval, column->attlen);
		binding->joined[i] = (NullableDatum){slot->tts_values[i], slot->tts_isnull[i]};
	}
	context->ecxt_scantuple = slot;
	bind_operands(state, binding);
	ResetExprContext(context);
	binding->times = selected_times(&state->run, binding);
	return binding;
}

/* Returns why it stopped short, or NULL. */
static const char *
bind_all(StreamScanState *state)
{
	Run		  *run = &state->run;
	PlanState *joined =
		run->shape->join_use != JOIN_USE_NONE ? lsecond(state->node.custom_ps) : NULL;
	bool has_room = true;

	run->bindings = joined == NULL ? list_make1(bind_row(state, NULL)) : NIL;
	while (joined != NULL && has_room)
	{
		MemoryContext	own = MemoryContextSwitchTo(state->node.ss.ps.state->es_query_cxt);
		TupleTableSlot *row = ExecProcNode(joined);

		MemoryContextSwitchTo(own);
		if (TupIsNull(row))
			break;
		run->bindings = lappend(run->bindings, bind_row(state, row));
		has_room = MemoryContextMemAllocated(own, false) < get_hash_memory_limit() &&
				   (run->shape->join_use == JOIN_USE_EACH_ROW ||
					list_length(run->bindings) <= MAX_ANY_ROWS);
	}
	return has_room ? NULL : "the joined table has too many rows, so narrow it, or raise work_mem";
}

static bool
is_bound_to_instant(const Run *run)
{
	Times times = ((Binding *) linitial(run->bindings))->times;

	return is_instant(run->shape, times.count > 0 ? times_hull(times) : (Period){0});
}

static void
answer(void *argument)
{
	StreamScanState *state = argument;

	PushActiveSnapshot(state->node.ss.ps.state->es_snapshot);
	run_answer(&state->run);
	PopActiveSnapshot();
}

/*
 * A parallel child puts the whole query in parallel mode, which forbids subtransactions and new
 * snapshots for the sake of its workers. While it has none, the mode guards nothing.
 */
static const char *
answer_serially(StreamScanState *state)
{
	bool		was_parallel = IsInParallelMode();
	const char *reason =
		"workers of a parallel query are running, so set max_parallel_workers_per_gather to 0";
	ErrorData *error;

	if (was_parallel && (IsParallelWorker() || ParallelContextActive()))
		return reason;
	if (was_parallel)
		ExitParallelMode();
	if (!IsInParallelMode())
	{
		error = in_subtransaction(answer, state);
		reason = error != NULL ? error->message : NULL;
		if (reason != NULL && state->declines == 0)
			reason = MemoryContextStrdup(state->run.estate->es_query_cxt, reason);
		if (error != NULL && error->sqlerrcode == ERRCODE_DATA_CORRUPTED)
		{
			error->elevel = WARNING;
			ThrowErrorData(error);
		}
	}
	if (was_parallel)
		EnterParallelMode();
	return reason;
}

static void
prepare_results(StreamScanState *state)
{
	EState		 *estate = state->node.ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	state->run.results = tuplestore_begin_heap(false, false, work_mem);
	state->run.table_rows.memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm table rows", ALLOCSET_DEFAULT_SIZES);
	state->stored_row =
		ExecInitExtraTupleSlot(estate, state->run.result_shape, &TTSOpsMinimalTuple);
	MemoryContextSwitchTo(caller);
}

static const char *
try_stream(StreamScanState *state)
{
	const char *reason;

	if (IsolationIsSerializable())
		return "SERIALIZABLE must see which rows are read, so use REPEATABLE READ";
	if ((reason = bind_all(state)) != NULL)
		return reason;
	if (state->run.bindings != NIL && is_bound_to_instant(&state->run))
		return INDEX_IS_SOONER;
	if (state->run.results == NULL)
		prepare_results(state);
	compile_templates(&state->run);
	return answer_serially(state);
}

static const char *
run_once(StreamScanState *state)
{
	Run			 *run = &state->run;
	MemoryContext caller = MemoryContextSwitchTo(run->memory);
	const char	 *reason;

	run->origins = (Origins){0};
	reason = try_stream(state);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(run->memory);
	return reason;
}

static void
start(StreamScanState *state)
{
	const char *reason = state->is_always_instant ? INDEX_IS_SOONER : run_once(state);

	state->phase = reason == NULL ? PHASE_ANSWERED : PHASE_DECLINED;
	if (reason == NULL)
		add_origins(&state->origins, state->run.origins);
	else if (state->declines++ == 0)
		report_declined(state->reason = reason);
}

static TupleTableSlot *
next_group(ScanState *node)
{
	StreamScanState *state = (StreamScanState *) node;

	if (!tuplestore_gettupleslot(state->run.results, true, false, state->stored_row))
		return ExecClearTuple(node->ss_ScanTupleSlot);
	return ExecCopySlot(node->ss_ScanTupleSlot, state->stored_row);
}

/*
 * An UPDATE that has waited for a row runs its subqueries again. In older minor releases,
 * ExecScan() then calls this in place of next_group().
 */
static bool
recheck_group(ScanState *node, TupleTableSlot *slot)
{
	return !TTS_EMPTY(next_group(node));
}

/* The child has computed the target list and HAVING itself. The parent expects a virtual slot. */
static TupleTableSlot *
next_row(CustomScanState *node)
{
	StreamScanState *state = (StreamScanState *) node;
	TupleTableSlot	*row;

	if (state->phase == PHASE_UNSTARTED)
		start(state);
	if (state->phase == PHASE_ANSWERED)
		return ExecScan(&node->ss, next_group, recheck_group);
	row = ExecProcNode(linitial(node->custom_ps));
	if (TupIsNull(row) || TTS_IS_VIRTUAL(row))
		return row;
	return ExecCopySlot(node->ss.ps.ps_ResultTupleSlot, row);
}

static void
rescan(CustomScanState *node)
{
	StreamScanState *state = (StreamScanState *) node;

	foreach_ptr (PlanState, child, node->custom_ps)
	{
		if (node->ss.ps.chgParam != NULL)
			UpdateChangedParamSet(child, node->ss.ps.chgParam);
		if (child->chgParam == NULL)
			ExecReScan(child);
	}
	if (state->run.results != NULL)
		tuplestore_clear(state->run.results);
	state->phase = PHASE_UNSTARTED;
}

static void
end_scan(CustomScanState *node)
{
	foreach_ptr (PlanState, child, node->custom_ps)
		ExecEndNode(child);
	if (((StreamScanState *) node)->run.results != NULL)
		tuplestore_end(((StreamScanState *) node)->run.results);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *output)
{
	const StreamScanState *state = (StreamScanState *) node;

	ExplainPropertyText("Stream", NameStr(state->run.shape->stream_name), output);
	if (!output->analyze)
		return;
	ExplainPropertyInteger("Rows from Summaries", NULL, state->origins.summaries, output);
	ExplainPropertyInteger("Rows from Detail", NULL, state->origins.detail, output);
	ExplainPropertyInteger("Rows from Source", NULL, state->origins.source, output);
	if (state->declines == 0)
		return;
	ExplainPropertyInteger("Declined Loops", NULL, state->declines, output);
	ExplainPropertyText("Declined Because", state->reason, output);
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {.CustomName = STREAM_SCAN_NAME,
											  .BeginCustomScan = begin_scan,
											  .ExecCustomScan = next_row,
											  .EndCustomScan = end_scan,
											  .ReScanCustomScan = rescan,
											  .ExplainCustomScan = explain_scan};
	StreamScanState				  *state = palloc0(sizeof(StreamScanState));

	NodeSetTag(state, T_CustomScanState);
	state->node.methods = &methods;
	return (Node *) state;
}

const CustomScanMethods stream_scan_methods = {STREAM_SCAN_NAME, create_state};
