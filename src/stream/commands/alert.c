/* Creating and dropping alerts. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

enum
{
	NAME,
	MONITOR,
	PHI,
	ABOVE,
	BELOW,
	HOLD,
	CLEAR_AT,
	MIN_READINGS,
};

/* NaN if it is not given. */
static double
threshold_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		return NAN;
	if (!isfinite(PG_GETARG_FLOAT8(position)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be finite, not %g", name, PG_GETARG_FLOAT8(position)));
	return PG_GETARG_FLOAT8(position);
}

static void
check_thresholds(double above, double below, double clear_at)
{
	if (isnan(above) && isnan(below))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("above and below must not both be NULL"),
				errhint("Give the threshold by name, as in above => 100."));
	if (below > above)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("below must be at most above, %.15g, not %.15g", above, below),
				errdetail("An alert with both fires outside the range between them."));
	if (!isnan(above) && !isnan(below) && !isnan(clear_at))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("clear_at must be NULL when above and below are both given, not %.15g",
					   clear_at),
				errhint("Create an alert for each threshold."));
	if (clear_at > above)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("clear_at must be at most above, %.15g, not %.15g", above, clear_at));
	if (clear_at < below)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("clear_at must be at least below, %.15g, not %.15g", below, clear_at));
}

static AlertSettings
read_settings(FunctionCallInfo fcinfo)
{
	AlertSettings settings = {.phi = DatumGetFloat8(required_argument(fcinfo, PHI, "phi"))};

	sketch_check_phi(settings.phi);
	settings.above = threshold_argument(fcinfo, ABOVE, "above");
	settings.below = threshold_argument(fcinfo, BELOW, "below");
	settings.clear_at = threshold_argument(fcinfo, CLEAR_AT, "clear_at");
	check_thresholds(settings.above, settings.below, settings.clear_at);
	settings.hold = DatumGetIntervalP(required_argument(fcinfo, HOLD, "hold"));
	settings.min_readings = DatumGetInt64(required_argument(fcinfo, MIN_READINGS, "min_readings"));
	if (interval_microseconds(settings.hold, "hold") < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("hold must be at least 0, not %s", interval_text(settings.hold)));
	if (settings.min_readings < 1)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("min_readings must be at least 1, not %lld", (long long) settings.min_readings));
	return settings;
}

PG_FUNCTION_INFO_V1(sqm_create_alert);

Datum
sqm_create_alert(PG_FUNCTION_ARGS)
{
	char		 *name = TextDatumGetCString(required_argument(fcinfo, NAME, "name"));
	Monitor		 *monitor;
	AlertSettings settings;

	PreventCommandIfReadOnly("sqm_create_alert()");
	check_object_name("an alert's", name);
	monitor = monitor_by_name(TextDatumGetCString(required_argument(fcinfo, MONITOR, "monitor")));
	stream_check_owner(monitor_stream(monitor));
	settings = read_settings(fcinfo);
	alert_insert(name, monitor, &settings);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_drop_alert);

Datum
sqm_drop_alert(PG_FUNCTION_ARGS)
{
	char  *name = TextDatumGetCString(required_argument(fcinfo, NAME, "name"));
	Alert *alert = alert_find(name);

	PreventCommandIfReadOnly("sqm_drop_alert()");
	if (alert == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("alert \"%s\" does not exist", name));
	stream_check_owner(monitor_stream(monitor_by_id(alert->monitor)));
	alert_delete(alert);
	PG_RETURN_VOID();
}
