/* From instants to windows. */
#include "postgres.h"

#include "common/int.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "core/grid/grid.h"

/* PostgreSQL counts timestamps from 2000-01-01 UTC too, so windows need no offset. */
PG_FUNCTION_INFO_V1(sqm_window);
Datum
sqm_window(PG_FUNCTION_ARGS)
{
	TimestampTz instant = PG_GETARG_TIMESTAMPTZ(0);
	int64		width = positive_interval_microseconds(PG_GETARG_INTERVAL_P(1), "width");
	TimestampTz start;

	if (TIMESTAMP_NOT_FINITE(instant))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ts must be finite, not %s", timestamptz_to_str(instant)));
	if (pg_mul_s64_overflow(window_number(instant, width), width, &start) ||
		!IS_VALID_TIMESTAMP(start))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("the window of ts \"%s\" starts before the earliest timestamp",
					   timestamptz_to_str(instant)));
	PG_RETURN_TIMESTAMPTZ(start);
}
