/* sqm_sample_size and sqm_learn_sample_size: how many readings to keep for a deadline. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/result_row.h"
#include "edge/sampling/latency_model.h"
#include "core/edge/sampling/cost.h"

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
	else if (!PG_ARGISNULL(ARG_FEATURES) &&
			 array_length_without_nulls(PG_GETARG_ARRAYTYPE_P(ARG_FEATURES), "features") > 0)
		ereport(
			WARNING, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("features are not used, because model is NULL"),
			errhint("Give a model from sqm_latency_train, or NULL features until there is one."));
	return decision_to_row(fcinfo, sampling_decide(&request));
}

enum
{
	LEARN_DEADLINE,
	LEARN_ARRIVALS,
	LEARN_EARLIER_ARRIVALS,
	LEARN_EARLIER_KEPT,
	LEARN_EARLIER_LATENCIES,
	LEARN_PAST,
	LEARN_MAX_DROP,
};

/* Before the first window, array_agg() gives NULL. */
static const void *
history_argument(FunctionCallInfo fcinfo, int position, const char *name, int *count)
{
	ArrayType *array = PG_ARGISNULL(position) ? NULL : PG_GETARG_ARRAYTYPE_P(position);

	*count = array != NULL ? array_length_without_nulls(array, name) : 0;
	return array != NULL ? ARR_DATA_PTR(array) : NULL;
}

static CostLearner
learn_from_history(FunctionCallInfo fcinfo)
{
	CostLearner	 learner = {0};
	int			 count, kept_count, latency_count;
	const int64 *arrivals =
		history_argument(fcinfo, LEARN_EARLIER_ARRIVALS, "earlier_arrivals", &count);
	const int64 *kept = history_argument(fcinfo, LEARN_EARLIER_KEPT, "earlier_kept", &kept_count);
	const Interval *latencies =
		history_argument(fcinfo, LEARN_EARLIER_LATENCIES, "earlier_latencies", &latency_count);

	check_same_length(kept_count, "earlier_kept", count, "earlier_arrivals");
	check_same_length(latency_count, "earlier_latencies", count, "earlier_arrivals");
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (kept[i] < 0 || kept[i] > arrivals[i])
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("earlier_kept must be from 0 to the window's %lld arrivals, not %lld",
						   (long long) arrivals[i], (long long) kept[i]));
		cost_learner_update(&learner, arrivals[i], kept[i],
							latency_of_interval(&latencies[i], "earlier_latencies"));
	}
	return learner;
}

PG_FUNCTION_INFO_V1(sqm_learn_sample_size);

Datum
sqm_learn_sample_size(PG_FUNCTION_ARGS)
{
	Interval   *limit = DatumGetIntervalP(required_argument(fcinfo, LEARN_DEADLINE, "deadline"));
	double		deadline = (double) positive_interval_microseconds(limit, "deadline");
	int64		arrivals = DatumGetInt64(required_argument(fcinfo, LEARN_ARRIVALS, "arrivals"));
	double		past = latency_argument(fcinfo, LEARN_PAST, "past");
	double		max_drop = DatumGetFloat8(required_argument(fcinfo, LEARN_MAX_DROP, "max_drop"));
	CostLearner learner = learn_from_history(fcinfo);
	SamplingDecision decision = cost_learner_decide(&learner, arrivals, deadline - past, max_drop);

	decision.predicted += past;
	return decision_to_row(fcinfo, decision);
}
