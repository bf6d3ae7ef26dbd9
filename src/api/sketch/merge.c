/*
 * The aggregate sqm_merge.
 *
 * Its state is of type sqm_sketch, not internal, so that anything that can move a value can move
 * the state: a parallel worker, or a Citus worker. Between rows it is an expanded object, a live
 * Sketch that PostgreSQL flattens only when the state has to travel.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/expandeddatum.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "api/compat.h"
#include "api/sketch/datum.h"
#include "api/sketch/shard_aggregates.h"

PG_FUNCTION_INFO_V1(sqm_merge_step);
PG_FUNCTION_INFO_V1(sqm_merge_final);

typedef struct ExpandedSketch
{
	ExpandedObjectHeader header;
	Sketch				*sketch;
} ExpandedSketch;

static const char states_name[] = "sqm_merge states";

/* Encoding is cheap beside the merges before it, and keeping the bytes would cost each group
 * memory. */
static Size
flat_size(ExpandedObjectHeader *header)
{
	Pointer flat = DatumGetPointer(sketch_to_datum(((ExpandedSketch *) header)->sketch));
	Size	size = VARSIZE(flat);

	pfree(flat);
	return size;
}

static void
flatten_into(ExpandedObjectHeader *header, void *result, Size size)
{
	sketch_encode(((ExpandedSketch *) header)->sketch, (uint8 *) VARDATA(result));
	SET_VARSIZE(result, size);
}

static const ExpandedObjectMethods methods = {flat_size, flatten_into};

/*
 * Whether a state may reach a user's function as that function's own, to be deleted with its
 * context. The executor hands a final function a read-only state, but Citus's coordinator does not.
 */
static bool
state_may_be_taken(FunctionCallInfo fcinfo)
{
	Aggref	*call = AggGetAggref(fcinfo);
	Oid		 final_function;
	FmgrInfo found;

	/* Only the executor's own calls have an expression. */
	if (fcinfo->flinfo->fn_expr != NULL || call == NULL || call->aggtype == CSTRINGOID)
		return false;
	final_function =
		GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggfinalfn,
						ObjectIdGetDatum(wrapped_aggregate(call, "coord_combine_agg")));
	if (!OidIsValid(final_function))
		return true;
	fmgr_info(final_function, &found);
	return found.fn_addr != sqm_merge_final;
}

/*
 * The executor leaves an expanded state in place if its context is a child of the aggregate's. All
 * groups share one such child, because hash aggregation visits every child for each new group, and
 * a context each would make that quadratic. Sharing is safe since the executor deletes a state only
 * when it is replaced, which these never are, and the final function hands on a flat copy.
 */
static MemoryContext
states_context(MemoryContext aggregate, bool is_shared)
{
	MemoryContext child;

	for (child = aggregate->firstchild; is_shared && child != NULL; child = child->nextchild)
		if (child->ident == states_name)
			return child;
	child = AllocSetContextCreate(aggregate, "sqm", ALLOCSET_SMALL_MINSIZE,
								  ALLOCSET_DEFAULT_INITSIZE, (Size) 128 * 1024);
	if (is_shared)
		MemoryContextSetIdentifier(child, states_name);
	return child;
}

static ExpandedSketch *
expand(Datum flat, MemoryContext context)
{
	MemoryContext	caller = MemoryContextSwitchTo(context);
	ExpandedSketch *state = palloc(sizeof(ExpandedSketch));

	EOH_init_header(&state->header, &methods, CurrentMemoryContext);
	state->sketch = sketch_from_datum(flat);
	MemoryContextSwitchTo(caller);
	return state;
}

/* Also the combine function. It is strict, so a group's first sketch arrives as its flat state. */
Datum
sqm_merge_step(PG_FUNCTION_ARGS)
{
	Datum			datum = PG_GETARG_DATUM(0);
	MemoryContext	aggregate;
	ExpandedSketch *state;

	if (!AggCheckCallContext(fcinfo, &aggregate))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("_sqm_merge_step can only be called by an aggregate"),
				errhint("Merge two sketches with the || operator."));
	if (VARATT_IS_EXTERNAL_EXPANDED_RW(DatumGetPointer(datum)))
		state = (ExpandedSketch *) DatumGetEOHP(datum);
	else
		state = expand(datum, states_context(aggregate, !state_may_be_taken(fcinfo)));
	sketch_merge_datum(state->sketch, PG_GETARG_DATUM(1));
	return EOHPGetRWDatum(&state->header);
}

Datum
sqm_merge_final(PG_FUNCTION_ARGS)
{
	Datum datum = PG_GETARG_DATUM(0);

	if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(datum)))
		return sketch_to_datum(((ExpandedSketch *) DatumGetEOHP(datum))->sketch);
	PG_RETURN_POINTER(PG_DETOAST_DATUM_COPY(datum));
}
