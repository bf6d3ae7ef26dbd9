/* Putting a stream scan in the place of a query's aggregation. */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "stream/planner/matching.h"
#include "stream/planner/planner.h"
#include "stream/planner/scan.h"

/* A rough price, which matters only to the joins above and to JIT. */
#define LEAST_COST 50
#define COST_SHARE 0.01

typedef struct Candidate
{
	PlannerInfo *root;
	RelOptInfo	*input;
	RelOptInfo	*grouped;
	Node		*having;
	RelOptInfo	*source;
	Oid			 table;
	List		*streams;
	Matching	 matching;
} Candidate;

static bool							stream_scan_is_enabled = true;
static create_upper_paths_hook_type next_hook = NULL;

/* The rows of such a relation can be fetched by a second plan, with no effect but its cost. */
static bool
can_be_read_twice(const PlannerInfo *root, const RelOptInfo *relation)
{
	const RangeTblEntry *entry = planner_rt_fetch(relation->relid, root);

	foreach_ptr (RestrictInfo, restriction, relation->baserestrictinfo)
		if (contain_volatile_functions((Node *) restriction->clause))
			return false;
	return relation->lateral_relids == NULL && relation->fdwroutine == NULL &&
		   entry->tablesample == NULL &&
		   (entry->rtekind == RTE_RELATION || entry->rtekind == RTE_VALUES ||
			entry->rtekind == RTE_FUNCTION) &&
		   !contain_volatile_functions((Node *) list_make2(entry->functions, entry->values_lists));
}

static bool
is_semijoin(const Matching *matching)
{
	const List *joins = matching->root->join_info_list;

	return list_length(joins) == 1 &&
		   linitial_node(SpecialJoinInfo, joins)->jointype == JOIN_SEMI &&
		   bms_equal(linitial_node(SpecialJoinInfo, joins)->min_lefthand, matching->source->relids);
}

/* The one dimension that all of some conditions test, or -1. */
static int
only_dimension(const List *conditions)
{
	foreach_ptr (const Condition, condition, conditions)
		if (condition->kind != CONDITION_LABEL ||
			condition->field != ((Condition *) linitial(conditions))->field)
			return -1;
	return conditions != NIL ? ((Condition *) linitial(conditions))->field : -1;
}

static bool
needs_joined_columns(const Candidate *candidate)
{
	foreach_ptr (
		Node, column,
		pull_var_clause((Node *) list_make2(candidate->root->processed_tlist, candidate->having),
						PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS))
		if (!is_of_source(&candidate->matching, column))
			return true;
	return false;
}

static void
match_join(Candidate *candidate)
{
	Matching	*matching = &candidate->matching;
	PlannerInfo *root = candidate->root;
	ScanShape	*shape = &matching->shape;
	Relids		 others = bms_difference(candidate->input->relids, matching->source->relids);
	int			 own_count = list_length(shape->conditions);
	int			 other;
	List		*clauses;
	List		*added;

	if (!bms_get_singleton_member(others, &other) || root->placeholder_list != NIL ||
		(root->join_info_list != NIL && !is_semijoin(matching)) ||
		!can_be_read_twice(root, matching->joined = find_base_rel(root, other)))
		decline("a stream takes only an inner join to one table, so aggregate in a LATERAL "
				"subquery, or write = ANY (ARRAY(SELECT ...))");
	clauses =
		list_concat(implied_join_clauses(root, candidate->input->relids, others, matching->source),
					matching->source->joininfo);
	match_conditions(matching, clauses);
	added = list_copy_tail(shape->conditions, own_count);

	shape->joined_dimension = only_dimension(added);
	if (shape->joined_dimension >= 0 &&
		(is_semijoin(matching) ||
		 (!needs_joined_columns(candidate) &&
		  innerrel_is_unique(root, candidate->input->relids, matching->source->relids,
							 matching->joined, JOIN_INNER, clauses, true))))
		shape->join_use = JOIN_USE_ANY_ROW;
	foreach_ptr (const Condition, condition, added)
		if (is_about_places(condition) && !is_semijoin(matching))
			shape->join_use = JOIN_USE_EACH_ROW;
	if (shape->join_use == JOIN_USE_NONE)
		decline("the join is not by region, so aggregate by the table's own columns in a subquery, "
				"and join that");
}

static void
match_stream(void *argument)
{
	Candidate	 *candidate = argument;
	Matching	 *matching = &candidate->matching;
	const Stream *stream = matching->stream;
	ScanShape	 *shape = &matching->shape;

	check_source_is_supported(stream);
	if (stream_is_distributed(stream))
		decline("stream \"%s\" is distributed, so each shard decides: see the tasks in EXPLAIN",
				stream->name);
	if (stream->detail_from == AFTER_ALL_WINDOWS)
		decline("stream \"%s\" keeps no detail, so call sqm_set_detail", stream->name);
	matching->layout = stream_layout(stream);
	*shape = (ScanShape){.stream_id = stream->id,
						 .source = stream->source,
						 .unit_window = stream->unit_window,
						 .bucket = NO_OPERAND,
						 .bucket_zone = NO_OPERAND,
						 .filter = matching->layout->filter};
	namestrcpy(&shape->stream_name, stream->name);
	memcpy(shape->numbers, matching->layout->numbers, sizeof(shape->numbers));

	match_conditions(matching, matching->source->baserestrictinfo);
	if (candidate->input != matching->source)
		match_join(candidate);
	match_columns(matching, candidate->grouped->reltarget->exprs, candidate->having);
	check_worth(matching);
}

static Plan *
plan_stream_scan(PlannerInfo *root, RelOptInfo *grouped, CustomPath *path, List *targets,
				 List *clauses, List *children)
{
	const Candidate *candidate = linitial(path->custom_private);
	CustomScan		*scan = makeNode(CustomScan);

	scan->scan.plan.targetlist = targets;
	scan->scan.plan.qual = copyObjectImpl(candidate->having);
	scan->custom_plans = children;
	scan->custom_exprs = candidate->matching.operands;
	scan->custom_private = shape_pack(&candidate->matching.shape);
	scan->custom_scan_tlist = add_to_flat_tlist(NIL, candidate->matching.outputs);
	scan->methods = &stream_scan_methods;
	return &scan->scan.plan;
}

/* It has no Gather, which is not parallel safe, and whose workers would rule the stream out. */
static Path *
joined_rows_path(const Matching *matching)
{
	PathTarget *target = create_empty_pathtarget();
	Path	   *serial = get_cheapest_parallel_safe_total_inner(matching->joined->pathlist);

	for (int i = 0; i < list_length(matching->outputs); i++)
		if (((OutputColumn *) list_nth(matching->shape.columns, i))->kind == OUTPUT_JOINED)
			add_column_to_pathtarget(target, list_nth(matching->outputs, i), 0);
	return (Path *) create_projection_path(matching->root, matching->joined,
										   serial ? serial : matching->joined->cheapest_total_path,
										   set_pathtarget_cost_width(matching->root, target));
}

/* The other paths go, so that add_path() cannot free the one that becomes the child. */
static void
use_stream_scan(Candidate *candidate)
{
	static const CustomPathMethods methods = {.CustomName = STREAM_SCAN_NAME,
											  .PlanCustomPath = plan_stream_scan};
	RelOptInfo					  *grouped = candidate->grouped;
	Path						  *ordinary = linitial(grouped->pathlist);
	CustomPath					  *path = makeNode(CustomPath);

	candidate->matching.shape.ordinary_cost = ordinary->total_cost;
	path->path.pathtype = T_CustomScan;
	path->path.parent = grouped;
	path->path.pathtarget = grouped->reltarget;
	path->path.rows = ordinary->rows;
	path->path.startup_cost = path->path.total_cost =
		Min(ordinary->total_cost, LEAST_COST + ordinary->total_cost * COST_SHARE);
	path->custom_paths = list_make1(ordinary);
	if (candidate->matching.joined != NULL)
		path->custom_paths = lappend(path->custom_paths, joined_rows_path(&candidate->matching));
	path->custom_private = list_make1(candidate);
	path->methods = &methods;
	grouped->pathlist = list_make1(path);
	grouped->partial_pathlist = NIL;
}

/* The relation whose column the first of sqm's aggregates takes, or NULL. Names suffice so far. */
static RelOptInfo *
aggregated_relation(PlannerInfo *root, RelOptInfo *grouped, Node *having)
{
	List *parts = pull_var_clause((Node *) list_make2(grouped->reltarget->exprs, having),
								  PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
	int	  relation;

	foreach_ptr (Aggref, aggregate, parts)
		if (IsA(aggregate, Aggref) && aggregate_kind_by_name(aggregate) != OUTPUT_JOINED &&
			aggregate->args != NIL &&
			bms_get_singleton_member(
				bms_intersect(pull_varnos(root, linitial(aggregate->args)), root->all_baserels),
				&relation))
			return find_base_rel(root, relation);
	return NULL;
}

static bool
has_foreign_aggregate(const PlannerInfo *root)
{
	foreach_ptr (const AggTransInfo, transition, root->aggtransinfos)
		if (transition->transfn_oid >= FirstNormalObjectId)
			return true;
	return false;
}

/* What rules out every stream, and costs nothing to see. NULL if nothing does. */
static const char *
obstacle(const Candidate *candidate)
{
	const RangeTblEntry *entry = planner_rt_fetch(candidate->source->relid, candidate->root);

	if (entry->rtekind != RTE_RELATION)
		return "it aggregates the rows of a subquery or a function, so aggregate the table itself";
	if (candidate->input == candidate->source && index_finds_few_rows(candidate->source))
		return INDEX_IS_SOONER;
	if (entry->securityQuals != NIL)
		return "row-level security applies and a stream holds all rows, so ask as a role that is exempt";
	if (entry->tablesample != NULL || (!entry->inh && has_subclass(entry->relid)))
		return "a stream holds all rows, so leave out ONLY or TABLESAMPLE";
	if (candidate->root->parse->groupingSets != NIL)
		return "it has grouping sets, so group by the finest, and combine sqm_agg with sqm_merge";
	if (IsInParallelMode() || !ActiveSnapshotSet())
		return "it is planned within a parallel query, so mark its function PARALLEL UNSAFE";
	return NULL;
}

static void
find_streams(void *argument)
{
	Candidate *candidate = argument;

	if (extension_awaits_update())
		decline("sqm is still at 0.1.0, so run ALTER EXTENSION sqm UPDATE");
	candidate->streams = streams_of_source(candidate->table);
	if (candidate->streams == NIL)
		decline(
			"table \"%s\" has none, so call sqm_create_stream, or ask the table whose part it is",
			get_rel_name(candidate->table));
}

static void
consider_streams(Candidate *candidate)
{
	PlannerGlobal *global = candidate->root->glob;
	const char	  *reason = obstacle(candidate);
	ErrorData	  *error;
	List		  *reasons = NIL;

	candidate->table = planner_rt_fetch(candidate->source->relid, candidate->root)->relid;
	if (reason == NULL && (error = in_subtransaction(find_streams, candidate)) != NULL)
		reason = error->message;
	if (reason != NULL)
		report_declined(reason);

	/* Any change of a stream invalidates its definition view, and so this plan, declined or not. */
	foreach_ptr (const Stream, stream, candidate->streams)
	{
		global->relationOids = lappend_oid(global->relationOids, stream->definition_view);
		candidate->matching =
			(Matching){.root = candidate->root, .source = candidate->source, .stream = stream};
		if ((error = in_subtransaction(match_stream, candidate)) == NULL)
		{
			use_stream_scan(memcpy(palloc(sizeof(Candidate)), candidate, sizeof(Candidate)));
			return;
		}
		reasons = lappend(reasons, error->message);
	}
	foreach_ptr (const char, message, reasons)
		report_declined(message);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				void *extra)
{
	Candidate candidate = {.root = root, .input = input, .grouped = output};

	if (next_hook != NULL)
		next_hook(root, stage, input, output, extra);
	if (stage != UPPERREL_GROUP_AGG || !stream_scan_is_enabled ||
		output->reloptkind != RELOPT_UPPER_REL || !has_foreign_aggregate(root) ||
		output->pathlist == NIL || IS_DUMMY_REL(input))
		return;
	candidate.having = ((GroupPathExtraData *) extra)->havingQual;
	candidate.source = aggregated_relation(root, output, candidate.having);
	if (candidate.source != NULL)
		consider_streams(&candidate);
}

void
stream_scan_register(void)
{
	DefineCustomBoolVariable("sqm.enable_stream_scan", "Enables answering plain SQL from streams.",
							 NULL, &stream_scan_is_enabled, true, PGC_USERSET, GUC_EXPLAIN, NULL,
							 NULL, NULL);
	DefineCustomBoolVariable(
		"sqm.report_declined",
		"Says in a notice why no stream answers a query that has an sqm aggregate.", NULL,
		&reports_declined, false, PGC_USERSET, 0, NULL, NULL, NULL);
	RegisterCustomScanMethods(&stream_scan_methods);
	next_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
