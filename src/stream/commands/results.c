/* Periods, squares and answers as SQL values. */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/rangetypes.h"
#include "utils/tuplestore.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/geometry/postgis.h"
#include "api/sketch/datum.h"
#include "stream/commands/commands.h"

static TypeCacheEntry *
range_type(void)
{
	return lookup_type_cache(TSTZRANGEOID, TYPECACHE_RANGE_INFO);
}

Period
period_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	return period_of_range(required_argument(fcinfo, position, name));
}

Times
periods_argument(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position) ? (Times){0} : times_of_multirange(PG_GETARG_DATUM(position));
}

Datum
square_polygon(const Stream *stream, int level, CellId square)
{
	double column = cell_column(square);
	double row = cell_row(square);
	double size = ldexp(stream->cell_size, level);

	return geometry_box(column * size, row * size, (column + 1) * size, (row + 1) * size,
						stream->srid);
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

void
return_answer_rows(FunctionCallInfo fcinfo, Datum key, const Answer *answer, const double *phis,
				   int count, double bound)
{
	Datum period = period_to_range(answer->period);
	Datum missing_nodes = PointerGetDatum(strlist_to_textarray(answer->missing_nodes));

	for (int i = 0; i < count; i++)
	{
		QuantileAnswer quantile = answer_quantile(answer, phis[i]);
		bool		   none = quantile.readings == 0;
		Datum		   values[] = {key,
								   period,
								   Float8GetDatum(phis[i]),
								   Float8GetDatum(quantile.value),
								   Float8GetDatum(quantile.bounds.low),
								   Float8GetDatum(quantile.bounds.high),
								   Int64GetDatum(quantile.readings),
								   Float8GetDatum(quantile.error),
								   Float8GetDatum(quantile.confidence),
								   BoolGetDatum(quantile.error <= bound && answer->missing_nodes == NIL),
								   missing_nodes};
		bool		   nulls[lengthof(values)] = {false, false, false, none, none, none};

		return_row(fcinfo, values + (key == 0), nulls + (key == 0));
	}
}
