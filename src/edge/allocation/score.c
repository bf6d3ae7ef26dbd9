/* sqm_allocation_score and sqm_allocate. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#include "edge/allocation/model.h"
#include "api/arguments.h"
#include "api/compat.h"
#include "core/edge/allocation/ranges.h"

#define MAX_NODES 1000000

/* The fields of sqm_edge_node. */
#define NODE_FIELDS 4

PG_FUNCTION_INFO_V1(sqm_allocation_score);
PG_FUNCTION_INFO_V1(sqm_allocate);

/* What a call site keeps from row to row. */
typedef struct CallSite
{
	ModelCache cache;
	TupleDesc  result_type;
} CallSite;

static CallSite *
call_site(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_extra == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
		CallSite	 *site = palloc0(sizeof(CallSite));

		get_call_result_type(fcinfo, NULL, &site->result_type);
		BlessTupleDesc(site->result_type);
		fcinfo->flinfo->fn_extra = site;
		MemoryContextSwitchTo(caller);
	}
	return fcinfo->flinfo->fn_extra;
}

Datum
sqm_allocation_score(PG_FUNCTION_ARGS)
{
	CallSite	   *site = call_site(fcinfo);
	EdgeQuery		query;
	EdgeNode		node;
	AllocationScore result;

	/* Strict in all but the model. */
	for (int position = 0; position < 5; position++)
		if (PG_ARGISNULL(position))
			PG_RETURN_NULL();

	query = (EdgeQuery){PG_GETARG_FLOAT8(0), PG_GETARG_FLOAT8(1)};
	node = (EdgeNode){PG_GETARG_FLOAT8(2), PG_GETARG_FLOAT8(3), PG_GETARG_FLOAT8(4), NULL};
	result = allocation_score(model_argument(fcinfo, 5, &site->cache), query, &node);
	return HeapTupleGetDatum(
		heap_form_tuple(site->result_type,
						(Datum[]){Float8GetDatum(result.score), Float8GetDatum(result.low),
								  Float8GetDatum(result.high)},
						(bool[3]){false}));
}

static EdgeNode
read_node(Datum element, TupleDesc node_type)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(element);
	HeapTupleData	tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	Datum			fields[NODE_FIELDS];
	bool			nulls[NODE_FIELDS];
	EdgeNode		node;

	heap_deform_tuple(&tuple, node_type, fields, nulls);
	for (int i = 0; i < NODE_FIELDS; i++)
		if (nulls[i])
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s must not be NULL", NameStr(TupleDescAttr(node_type, i)->attname)));
	node = (EdgeNode){DatumGetFloat8(fields[1]), DatumGetFloat8(fields[2]),
					  DatumGetFloat8(fields[3]), TextDatumGetCString(fields[0])};
	require_valid_node(&node);
	return node;
}

static void
name_the_element(void *position)
{
	errcontext("element %d of nodes", *(int *) position + 1);
}

static EdgeNode *
read_nodes(ArrayType *array, int *count)
{
	int					 position = 0;
	ErrorContextCallback context = {error_context_stack, name_the_element, &position};
	TupleDesc			 node_type;
	ArrayIterator		 elements;
	EdgeNode			*nodes;
	Datum				 element;
	bool				 is_null;

	*count = array_length_without_nulls(array, "nodes");
	check_max_length(*count, "nodes", MAX_NODES);
	node_type = lookup_rowtype_tupdesc(ARR_ELEMTYPE(array), -1);
	if (node_type->natts != NODE_FIELDS)
		elog(ERROR, "the type sqm_edge_node has been altered");

	nodes = palloc(sizeof(EdgeNode) * *count);
	elements = array_create_iterator(array, 0, NULL);
	error_context_stack = &context;
	for (; array_iterate(elements, &element, &is_null); position++)
	{
		CHECK_FOR_INTERRUPTS();
		nodes[position] = read_node(element, node_type);
	}
	error_context_stack = context.previous;
	ReleaseTupleDesc(node_type);
	return nodes;
}

Datum
sqm_allocate(PG_FUNCTION_ARGS)
{
	ReturnSetInfo		  *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const AllocationModel *model = model_argument(fcinfo, 4, &call_site(fcinfo)->cache);
	int					   wanted = DatumGetInt32(required_argument(fcinfo, 3, "k"));
	int					   count = 0;
	EdgeNode			  *nodes = NULL;
	EdgeQuery			   query;
	RankedNode			  *ranked;

	query.complexity = DatumGetFloat8(required_argument(fcinfo, 0, "complexity"));
	query.deadline = DatumGetFloat8(required_argument(fcinfo, 1, "deadline"));
	if (wanted < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("k must be at least 1, not %d", wanted));

	/* array_agg() of no nodes is NULL. */
	if (!PG_ARGISNULL(2))
		nodes = read_nodes(PG_GETARG_ARRAYTYPE_P(2), &count);

	InitMaterializedSRF(fcinfo, 0);
	ranked = palloc(sizeof(RankedNode) * Min(wanted, count));
	count = allocation_rank(model, query, nodes, count, ranked, wanted);
	for (int i = 0; nodes != NULL && i < count; i++)
	{
		Datum row[] = {CStringGetTextDatum(nodes[ranked[i].position].name),
					   Float8GetDatum(ranked[i].score)};

		CHECK_FOR_INTERRUPTS();
		tuplestore_putvalues(result->setResult, result->setDesc, row, (bool[2]){false});
	}
	return (Datum) 0;
}
