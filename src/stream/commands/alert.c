/* Creating and dropping alerts. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "stream/catalog/monitor.h"
#include "stream/catalog/sql.h"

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
check_thresholds(FunctionCallInfo fcinfo)
{
	double above = threshold_argument(fcinfo, ABOVE, "above");
	double below = threshold_argument(fcinfo, BELOW, "below");
	double clear_at = threshold_argument(fcinfo, CLEAR_AT, "clear_at");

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

static void
check_patience(FunctionCallInfo fcinfo)
{
	Datum hold = required_argument(fcinfo, HOLD, "hold");
	int64 min_readings = DatumGetInt64(required_argument(fcinfo, MIN_READINGS, "min_readings"));

	if (interval_microseconds(DatumGetIntervalP(hold), "hold") < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("hold must be at least 0, not %s", interval_text(DatumGetIntervalP(hold))));
	if (min_readings < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("min_readings must be at least 1, not %lld", (long long) min_readings));
}

PG_FUNCTION_INFO_V1(sqm_create_alert);

Datum
sqm_create_alert(PG_FUNCTION_ARGS)
{
	char	*name = TextDatumGetCString(required_argument(fcinfo, NAME, "name"));
	Monitor *monitor;

	PreventCommandIfReadOnly("sqm_create_alert()");
	check_object_name("an alert's", name);
	monitor = monitor_by_name(TextDatumGetCString(required_argument(fcinfo, MONITOR, "monitor")));
	stream_check_owner(monitor_stream(monitor));
	sketch_check_phi(DatumGetFloat8(required_argument(fcinfo, PHI, "phi")));
	check_thresholds(fcinfo);
	check_patience(fcinfo);

	/* The lock makes a drop of the monitor wait, and then see this alert. */
	if (CATALOG_SQL("SELECT id FROM @._sqm_monitors WHERE id = $1 FOR KEY SHARE",
					SQL_INT8(monitor->id)) == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("monitor \"%s\" does not exist", monitor->name));
	if (CATALOG_SQL("INSERT INTO @._sqm_alerts "
					"(id, name, monitor, phi, above, below, hold, clear_at, min_readings) "
					"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) "
					"ON CONFLICT (name) DO NOTHING RETURNING id",
					SQL_INT8(new_object_id()), SQL_TEXT(name), SQL_INT8(monitor->id),
					SQL_FORWARD(FLOAT8OID, PHI), SQL_FORWARD(FLOAT8OID, ABOVE),
					SQL_FORWARD(FLOAT8OID, BELOW), SQL_FORWARD(INTERVALOID, HOLD),
					SQL_FORWARD(FLOAT8OID, CLEAR_AT), SQL_FORWARD(INT8OID, MIN_READINGS)) == NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("alert \"%s\" already exists", name));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_drop_alert);

Datum
sqm_drop_alert(PG_FUNCTION_ARGS)
{
	char   *name = TextDatumGetCString(required_argument(fcinfo, NAME, "name"));
	List   *found;
	SqlRow *alert;

	PreventCommandIfReadOnly("sqm_drop_alert()");
	found = CATALOG_SQL("SELECT a.id, m.id FROM @._sqm_alerts a "
						"JOIN @._sqm_monitors m ON m.id = a.monitor WHERE a.name = $1",
						SQL_TEXT(name));
	if (found == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("alert \"%s\" does not exist", name));
	alert = linitial(found);
	stream_check_owner(monitor_stream(monitor_by_id(DatumGetInt64(alert->values[1]))));
	CATALOG_SQL("DELETE FROM @._sqm_alerts WHERE id = $1",
				SQL_INT8(DatumGetInt64(alert->values[0])));
	PG_RETURN_VOID();
}
