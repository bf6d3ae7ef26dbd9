/* sqm_ebd: plan the cells of concurrent queries. */
#include "postgres.h"

#include <math.h>

#include "common/shortest_dec.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "api/arguments.h"
#include "edge/planning/id_positions.h"
#include "edge/planning/inputs.h"
#include "core/edge/planning/ebd.h"

#define MAX_QUERIES 100000
#define MAX_PAIRS 20000000

/* An array of sqm_ebd_cell or sqm_ebd_query. Both start with an id. */
typedef struct Records
{
	int			 count;
	Datum		*rows;
	int64		*ids;
	IdPositions *positions;
} Records;

/* "owner" follows the field's name in a message. */
static Datum
required_field(Datum row, int number, const char *name, const char *owner)
{
	bool  is_null;
	Datum value = GetAttributeByNum(DatumGetHeapTupleHeader(row), number, &is_null);

	if (is_null)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s%s must not be NULL", name, owner));
	return value;
}

static Records
read_records(FunctionCallInfo fcinfo, int position, const char *name, int most)
{
	ArrayType *array = DatumGetArrayTypeP(required_argument(fcinfo, position, name));
	Records	   records = {.count = array_length_without_nulls(array, name)};

	check_count(records.count, name, most);
	deconstruct_array(array, ARR_ELEMTYPE(array), -1, false, TYPALIGN_DOUBLE, &records.rows, NULL,
					  &records.count);
	records.ids = HOST_ARRAY(int64, records.count);
	for (int i = 0; i < records.count; i++)
		records.ids[i] = DatumGetInt64(required_field(records.rows[i], 1, "an id in ", name));
	records.positions = id_positions_create(records.ids, records.count, name);
	return records;
}

static const EbdCell *
read_cells(const Records *records)
{
	EbdCell *cells = HOST_ARRAY(EbdCell, records->count);

	for (int i = 0; i < records->count; i++)
	{
		Datum row = records->rows[i];
		char  owner[32];
		char  name[NAMEDATALEN];
		Datum errors;
		Datum unit_latencies;

		CHECK_FOR_INTERRUPTS();
		pg_lltoa(records->ids[i], stpcpy(owner, " of cell "));
		join_name(name, "volume", owner);
		cells[i].volume = DatumGetFloat8(required_field(row, 2, "volume", owner));
		check_number(cells[i].volume, name, 0, PLANNING_MAX_VOLUME);
		errors = required_field(row, 3, "errors", owner);
		unit_latencies = required_field(row, 4, "unit_latencies", owner);
		cells[i].stations =
			read_stations(DatumGetArrayTypeP(errors), DatumGetArrayTypeP(unit_latencies), owner);
	}
	return cells;
}

/* "last_user" holds for each cell the mark of the last query to list it, to catch repeats. */
static EbdQuery
read_query(Datum row, int64 id, const Records *cells, int *last_user, int mark)
{
	char		 owner[32];
	char		 name[NAMEDATALEN];
	EbdQuery	 query;
	const int64 *ids;
	int			*positions;

	pg_lltoa(id, stpcpy(owner, " of query "));
	join_name(name, "bound", owner);
	query.bound = DatumGetFloat8(required_field(row, 2, "bound", owner));
	check_error(query.bound, name);

	join_name(name, "cells", owner);
	ids = int8_elements(DatumGetArrayTypeP(required_field(row, 3, "cells", owner)), name,
						&query.cell_count);
	check_count(query.cell_count, name, MAX_PLANNED_CELLS);

	query.cells = positions = HOST_ARRAY(int, query.cell_count);
	for (int i = 0; i < query.cell_count; i++)
	{
		positions[i] = id_position(cells->positions, ids[i]);
		if (positions[i] < 0)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be ids in cells, but %lld is unknown", name, (long long) ids[i]));
		if (last_user[positions[i]] == mark)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not repeat an id, but %lld is repeated", name, (long long) ids[i]));
		last_user[positions[i]] = mark;
	}
	return query;
}

static const EbdQuery *
read_queries(const Records *records, const Records *cells)
{
	EbdQuery *queries = HOST_ARRAY(EbdQuery, records->count);
	int		 *last_user = HOST_ARRAY_ZERO(int, cells->count);
	int		  pairs = 0;

	for (int i = 0; i < records->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		queries[i] = read_query(records->rows[i], records->ids[i], cells, last_user, i + 1);
		pairs += queries[i].cell_count;
		if (pairs > MAX_PAIRS)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("queries must list at most %d cells in all, but the first %d list %d",
						   MAX_PAIRS, i + 1, pairs));
	}
	return queries;
}

static EbdOptions
read_options(FunctionCallInfo fcinfo)
{
	EbdOptions options;

	options.objective =
		choose_option(TextDatumGetCString(required_argument(fcinfo, 2, "objective")), "objective",
					  ebd_objective_names);
	options.method = choose_option(TextDatumGetCString(required_argument(fcinfo, 3, "method")),
								   "method", ebd_method_names);
	options.lambda = DatumGetFloat8(required_argument(fcinfo, 4, "lambda"));
	if (!(options.lambda > 1 && isfinite(options.lambda)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("lambda must be finite and above 1, not %s",
					   double_to_shortest_decimal(options.lambda)));
	options.max_iterations = PG_ARGISNULL(5) ? EBD_UNCAPPED : PG_GETARG_INT32(5);
	if (options.max_iterations < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_iterations must be at least 0, not %d", PG_GETARG_INT32(5)));
	return options;
}

static void
check_bounds_can_be_met(const EbdProblem *problem, const int64 *query_ids)
{
	for (int i = 0; i < problem->query_count; i++)
	{
		double bound = problem->queries[i].bound;
		double least = ebd_least_bound(problem, &problem->queries[i]);

		if (bound < least * (1 - PLANNING_ROUNDING))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("bound %s of query %lld cannot be met: the least bound that can is %s",
						   double_to_shortest_decimal(bound), (long long) query_ids[i],
						   double_to_shortest_decimal(least)),
					errdetail("That is its error when the most accurate station of each cell "
							  "takes all of the cell's readings."));
	}
}

PG_FUNCTION_INFO_V1(sqm_ebd);
Datum
sqm_ebd(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	EbdOptions	   options = read_options(fcinfo);
	Records		   cells = read_records(fcinfo, 0, "cells", MAX_PLANNED_CELLS);
	Records		   queries = read_records(fcinfo, 1, "queries", MAX_QUERIES);
	EbdProblem	   problem = {.cell_count = cells.count, .query_count = queries.count};
	CellPlan	  *plans;

	problem.cells = read_cells(&cells);
	problem.queries = read_queries(&queries, &cells);
	check_bounds_can_be_met(&problem, queries.ids);
	plans = ebd_plan(&problem, &options);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < cells.count; i++)
	{
		ArrayType *fractions = float8_array(plans[i].fractions, problem.cells[i].stations.count);
		bool	   nulls[5] = {false};

		/* A cell's bound is the error that it makes: any slack is left with its queries. */
		Datum values[5] = {Int64GetDatum(cells.ids[i]), Float8GetDatum(plans[i].cost.error),
						   Float8GetDatum(plans[i].cost.error),
						   Float8GetDatum(plans[i].cost.latency), PointerGetDatum(fractions)};

		CHECK_FOR_INTERRUPTS();
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		pfree(fractions);
	}
	return (Datum) 0;
}
