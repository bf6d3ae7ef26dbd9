/*
 * A reservoir's draws follow from its seed and the values that filled it. Groups that agree in both
 * would keep the same positions, so under a merge their errors would add up, where the stated error
 * has them cancel. So each call of the aggregate remembers how its groups began, and gives a repeat
 * draws of its own. All other groups still depend on nothing but their seed and their rows.
 */
#include "postgres.h"

#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "access/parallel.h"
#include "optimizer/cost.h"
#include "utils/hsearch.h"

#include "edge/sampling/seeds.h"

/* Past this many, every further group is taken for a repeat. */
#define MAX_BEGINNINGS 1000000

typedef struct Beginnings
{
	HTAB  *states; /* of the reservoirs' generators */
	uint64 repeats;
	uint64 copy;
} Beginnings;

static bool
varies(Node *expression, void *unused)
{
	if (expression == NULL)
		return false;
	if (IsA(expression, Param))
		return ((Param *) expression)->paramkind == PARAM_EXEC;
	return IsA(expression, Var) || expression_tree_walker(expression, varies, NULL);
}

/*
 * A plan may hold a call once for each partition, or repeat it in each parallel worker, and those
 * copies cannot see each other's groups. This numbers them where they are sure to share the seed.
 */
static uint64
number_of_copy(FunctionCallInfo fcinfo)
{
	const Aggref *call = AggGetAggref(fcinfo);
	const Agg	 *plan = call != NULL ? (Agg *) ((PlanState *) fcinfo->context)->plan : NULL;
	uint64		  copy = 0;

	if (call == NULL || varies(list_nth(call->args, fcinfo->nargs - 2), NULL))
		return 0;
	if (enable_partitionwise_aggregate && plan->numCols > 0)
		copy = (uint64) plan->plan.plan_node_id << 16;
	if (IsParallelWorker() && !bms_is_empty(plan->plan.extParam))
		copy += ParallelWorkerNumber + 1;
	return copy;
}

static Beginnings *
beginnings_of_call(FunctionCallInfo fcinfo)
{
	FmgrInfo *call = fcinfo->flinfo;

	if (call->fn_extra == NULL)
	{
		HASHCTL layout = {
			.keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = call->fn_mcxt};
		Beginnings *known = MemoryContextAlloc(call->fn_mcxt, sizeof(Beginnings));

		*known = (Beginnings){.states = hash_create("sqm sample seeds", 16, &layout,
													HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
							  .copy = number_of_copy(fcinfo)};
		call->fn_extra = known;
	}
	return call->fn_extra;
}

void
part_from_other_groups(FunctionCallInfo fcinfo, Reservoir *reservoir)
{
	Beginnings *known = beginnings_of_call(fcinfo);
	bool		is_repeat = true;

	if (known->copy != 0)
		reservoir_stir(reservoir, known->copy);
	if (hash_get_num_entries(known->states) < MAX_BEGINNINGS)
		hash_search(known->states, &reservoir->random.state, HASH_ENTER, &is_repeat);
	if (is_repeat)
		reservoir_stir(reservoir, ++known->repeats);
}
