/* sqm_dfe: split one query's readings among stations. */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "utils/builtins.h"

#include "api/arguments.h"
#include "edge/planning/inputs.h"
#include "api/result_row.h"
#include "core/edge/planning/dfe.h"

static const double *
read_received(ArrayType *array, int station_count)
{
	const double *received = read_volumes(array, "received", station_count, "errors");

	for (int i = 0; i < station_count; i++)
		if (received[i] > 0)
			return received;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("received must not be all zero"), errhint("Leave it NULL for equal shares."));
}

static DfeProblem
read_problem(FunctionCallInfo fcinfo)
{
	ArrayType *errors = DatumGetArrayTypeP(required_argument(fcinfo, 0, "errors"));
	ArrayType *unit_latencies = DatumGetArrayTypeP(required_argument(fcinfo, 1, "unit_latencies"));
	DfeProblem problem = {.stations = read_stations(errors, unit_latencies, "")};

	problem.bound = DatumGetFloat8(required_argument(fcinfo, 2, "bound"));
	check_error(problem.bound, "bound");
	problem.volume = DatumGetFloat8(required_argument(fcinfo, 3, "volume"));
	check_number(problem.volume, "volume", 0, PLANNING_MAX_VOLUME);
	if (!PG_ARGISNULL(5))
		problem.received = read_received(PG_GETARG_ARRAYTYPE_P(5), problem.stations.count);
	problem.seed = DatumGetInt64(required_argument(fcinfo, 6, "seed"));
	return problem;
}

PG_FUNCTION_INFO_V1(sqm_dfe);
Datum
sqm_dfe(PG_FUNCTION_ARGS)
{
	DfeProblem problem = read_problem(fcinfo);
	DfeMethod  method = choose_option(TextDatumGetCString(required_argument(fcinfo, 4, "method")),
									  "method", dfe_method_names);
	double	   least = stations_least_error(&problem.stations);
	double	  *fractions = HOST_ARRAY(double, problem.stations.count);
	SplitCost  cost;
	Datum	   values[4];

	if (problem.bound < least)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bound %s cannot be met: the least bound that can is %s",
					   double_to_shortest_decimal(problem.bound),
					   double_to_shortest_decimal(least)),
				errdetail("That is the error of the most accurate station."));
	cost = dfe_plan(&problem, method, fractions);

	values[0] = PointerGetDatum(float8_array(fractions, problem.stations.count));
	values[1] = Float8GetDatum(cost.error);
	values[2] = Float8GetDatum(cost.latency);
	values[3] = BoolGetDatum(cost.error <= problem.bound);
	return result_row(fcinfo, values);
}
