/* Periods and answers as SQL values. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/rangetypes.h"
#include "utils/tuplestore.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/sketch/datum.h"
#include "stream/commands/commands.h"

static TypeCacheEntry *
range_type(void)
{
	return lookup_type_cache(TSTZRANGEOID, TYPECACHE_RANGE_INFO);
}

/* Time is in whole microseconds, so any range can be made half-open. */
static TimestampTz
bound_instant(const RangeBound *bound, bool take_next)
{
	TimestampTz instant;

	if (bound->infinite)
		return bound->lower ? DT_NOBEGIN : DT_NOEND;
	instant = DatumGetTimestampTz(bound->val);
	if (!take_next || TIMESTAMP_NOT_FINITE(instant))
		return instant;
	return IS_VALID_TIMESTAMP(instant + 1) ? instant + 1 : DT_NOEND;
}

Period
period_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	RangeBound lower;
	RangeBound upper;
	bool	   is_empty;

	range_deserialize(range_type(), DatumGetRangeTypeP(required_argument(fcinfo, position, name)),
					  &lower, &upper, &is_empty);
	if (is_empty)
		return (Period){0, 0};
	return (Period){bound_instant(&lower, !lower.inclusive),
					bound_instant(&upper, upper.inclusive)};
}

Datum
period_to_range(Period period)
{
	RangeBound lower = {TimestampTzGetDatum(period.start), period.start == DT_NOBEGIN, true, true};
	RangeBound upper = {TimestampTzGetDatum(period.end), period.end == DT_NOEND, false, false};

	return RangeTypePGetDatum(
		serialize_range(range_type(), &lower, &upper, period.start >= period.end));
}

NullableDatum
answer_sketch(const Answer *answer)
{
	if (sketch_count(answer->sketch) == 0 && sketch_loss(answer->sketch).missing == 0)
		return (NullableDatum){0, true};
	return (NullableDatum){sketch_to_datum(answer->sketch), false};
}

void
return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	CHECK_FOR_INTERRUPTS();
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static Datum
text_array(List *strings)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);

	foreach_ptr (char, string, strings)
		accumArrayResult(array, CStringGetTextDatum(string), false, TEXTOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

Datum
return_answer_rows(FunctionCallInfo fcinfo, const Answer *answer, const double *phis, int count,
				   double bound)
{
	Datum period = period_to_range(answer->period);
	Datum missing_nodes = text_array(answer->missing_nodes);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < count; i++)
	{
		QuantileAnswer quantile = answer_quantile(answer, phis[i]);
		bool		   none = quantile.readings == 0;
		Datum		   values[] = {period,
								   Float8GetDatum(phis[i]),
								   Float8GetDatum(quantile.value),
								   Float8GetDatum(quantile.bounds.low),
								   Float8GetDatum(quantile.bounds.high),
								   Int64GetDatum(quantile.readings),
								   Float8GetDatum(quantile.error),
								   Float8GetDatum(quantile.confidence),
								   BoolGetDatum(quantile.error <= bound && answer->missing_nodes == NIL),
								   missing_nodes};
		bool		   nulls[lengthof(values)] = {false, false, none, none, none};

		return_row(fcinfo, values, nulls);
	}
	return (Datum) 0;
}
