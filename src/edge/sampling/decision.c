/* sqm_sample_size: how many readings to keep for a deadline. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/result_row.h"
#include "edge/sampling/latency_model.h"
#include "core/edge/sampling/decision.h"

PG_FUNCTION_INFO_V1(sqm_sample_size);

enum
{
	ARG_DEADLINE,
	ARG_ARRIVALS,
	ARG_LAST_COUNT,
	ARG_PROCESSING,
	ARG_COMMUNICATION,
	ARG_PAST,
	ARG_NEXT,
	ARG_MAX_DROP,
	ARG_MODEL,
	ARG_FEATURES,
	ARG_HEADROOM,
};

/* Before the first window there are no measurements, and lag() or an outer join gives NULLs. */
static double
measurement(FunctionCallInfo fcinfo, int position, const char *name, int64 last_count)
{
	return last_count == 0 && PG_ARGISNULL(position) ? 0 : latency_argument(fcinfo, position, name);
}

static Datum
decision_to_row(FunctionCallInfo fcinfo, SamplingDecision decision)
{
	Datum values[] = {Int64GetDatum(decision.keep), latency_to_interval(decision.predicted),
					  BoolGetDatum(decision.meets_deadline)};

	return result_row(fcinfo, values);
}

Datum
sqm_sample_size(PG_FUNCTION_ARGS)
{
	Interval *deadline = DatumGetIntervalP(required_argument(fcinfo, ARG_DEADLINE, "deadline"));
	int64	  last_count = PG_ARGISNULL(ARG_LAST_COUNT) ? 0 : PG_GETARG_INT64(ARG_LAST_COUNT);
	SamplingRequest request = {.last_count = last_count};
	LatencyCurve	curve;

	request.deadline = (double) positive_interval_microseconds(deadline, "deadline");
	request.arrivals = DatumGetInt64(required_argument(fcinfo, ARG_ARRIVALS, "arrivals"));
	request.processing = measurement(fcinfo, ARG_PROCESSING, "processing", last_count);
	request.communication = measurement(fcinfo, ARG_COMMUNICATION, "communication", last_count);
	request.past = latency_argument(fcinfo, ARG_PAST, "past");
	request.next = measurement(fcinfo, ARG_NEXT, "next", last_count);
	request.max_drop = DatumGetFloat8(required_argument(fcinfo, ARG_MAX_DROP, "max_drop"));
	request.headroom = DatumGetFloat8(required_argument(fcinfo, ARG_HEADROOM, "headroom"));
	if (!PG_ARGISNULL(ARG_MODEL))
	{
		curve = latency_curve_argument(fcinfo, ARG_MODEL, ARG_FEATURES);
		request.learned_processing = &curve;
	}
	return decision_to_row(fcinfo, sampling_decide(&request));
}
