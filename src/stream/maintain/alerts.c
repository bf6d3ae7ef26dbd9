/* From a monitor's value bounds to the states of its alerts. */
#include "postgres.h"

#include "commands/async.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/json.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "stream/maintain/alerts.h"
#include "stream/catalog/sql.h"
#include "stream/read/answer.h"

#define CHANGES_KEPT 1000
#define NOT_CROSSED DT_NOEND

typedef enum AlertState
{
	ALERT_OK,
	ALERT_FIRING,
	ALERT_UNCERTAIN,
	ALERT_NO_DATA,
} AlertState;

static const char *const state_names[] = {"ok", "firing", "uncertain", "no_data", NULL};

typedef struct AlertStatus
{
	AlertState	state;
	TimestampTz crossed_since; /* while it waits out its hold */
} AlertStatus;

typedef struct Alert
{
	int64		id;
	char	   *name;
	int64		monitor;
	double		phi;
	Bounds		normal;	  /* it fires beyond these */
	Bounds		clearing; /* and clears within these */
	int64		hold;
	int64		min_readings;
	int64		changes;
	AlertStatus status;
} Alert;

/* Values are ordered as in percentile_disc, so what stands for no upper threshold is NaN. */
static const char select_alerts[] =
	"SELECT a.id, a.name, a.monitor, a.phi, "
	"       coalesce(below, '-Infinity'), coalesce(above, 'NaN'), "
	"       CASE WHEN below IS NULL THEN '-Infinity' ELSE coalesce(clear_at, below) END, "
	"       CASE WHEN above IS NULL THEN 'NaN' ELSE coalesce(clear_at, above) END, "
	"       hold, min_readings, changes, state, coalesce(crossed_since, 'infinity') "
	"FROM @._sqm_alerts a JOIN @._sqm_monitors m ON m.id = a.monitor "
	"WHERE m.stream = $1 ORDER BY a.monitor, a.name";

static Alert
alert_from_row(const SqlRow *row)
{
	const Datum *values = row->values;

	return (Alert){
		.id = DatumGetInt64(values[0]),
		.name = TextDatumGetCString(values[1]),
		.monitor = DatumGetInt64(values[2]),
		.phi = DatumGetFloat8(values[3]),
		.normal = {DatumGetFloat8(values[4]), DatumGetFloat8(values[5])},
		.clearing = {DatumGetFloat8(values[6]), DatumGetFloat8(values[7])},
		.hold = interval_microseconds(DatumGetIntervalP(values[8]), "hold"),
		.min_readings = DatumGetInt64(values[9]),
		.changes = DatumGetInt64(values[10]),
		.status = {choose_option(TextDatumGetCString(values[11]), "state", state_names),
				   DatumGetTimestampTz(values[12])},
	};
}

static bool
proved_within(Bounds value, Bounds range)
{
	return float8_ge(value.low, range.low) && float8_le(value.high, range.high);
}

static bool
proved_beyond(Bounds value, Bounds range)
{
	return float8_gt(value.low, range.high) || float8_lt(value.high, range.low);
}

static AlertStatus
status_in_doubt(const Alert *alert)
{
	return (AlertStatus){alert->status.state == ALERT_FIRING ? ALERT_FIRING : ALERT_UNCERTAIN,
						 NOT_CROSSED};
}

static AlertStatus
next_status(const Alert *alert, const Answer *answer, const QuantileAnswer *quantile,
			TimestampTz now)
{
	AlertState	state = alert->status.state;
	TimestampTz crossed_since = Min(alert->status.crossed_since, now);

	/* A missing node may hold any number of readings, of any value. */
	if (answer->missing_nodes != NIL)
		return status_in_doubt(alert);
	if (quantile->readings < alert->min_readings)
		return (AlertStatus){ALERT_NO_DATA, NOT_CROSSED};
	if (state == ALERT_FIRING)
		return (AlertStatus){proved_within(quantile->bounds, alert->clearing) ? ALERT_OK : state,
							 NOT_CROSSED};
	if (proved_within(quantile->bounds, alert->normal))
		return (AlertStatus){ALERT_OK, NOT_CROSSED};
	if (!proved_beyond(quantile->bounds, alert->normal))
		return (AlertStatus){ALERT_UNCERTAIN, NOT_CROSSED};
	if (now - crossed_since >= alert->hold)
		return (AlertStatus){ALERT_FIRING, NOT_CROSSED};

	/* The hold is there to keep a short spike quiet, so the state stays if it can. */
	return (AlertStatus){state == ALERT_NO_DATA ? ALERT_UNCERTAIN : state, crossed_since};
}

/* False if the alert is gone, or another evaluation changed it first. */
static bool
save_status(const Alert *alert, AlertStatus status)
{
	return CATALOG_SQL("UPDATE @._sqm_alerts "
					   "SET state = $3, crossed_since = nullif($4, 'infinity'), "
					   "    changes = changes + (state <> $3)::int "
					   "WHERE id = $1 AND changes = $2 RETURNING id",
					   SQL_INT8(alert->id), SQL_INT8(alert->changes),
					   SQL_TEXT(state_names[status.state]),
					   SQL_TIMESTAMPTZ(status.crossed_since)) != NIL;
}

static void
log_change(const Alert *alert, AlertState state, const QuantileAnswer *quantile, TimestampTz now)
{
	bool is_empty = quantile->readings == 0;

	CATALOG_SQL("WITH forgotten AS ("
				"    DELETE FROM @._sqm_alert_changes WHERE alert = $1 AND change <= $2 - $9) "
				"INSERT INTO @._sqm_alert_changes VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
				SQL_INT8(alert->id), SQL_INT8(alert->changes + 1), SQL_TIMESTAMPTZ(now),
				SQL_TEXT(state_names[alert->status.state]), SQL_TEXT(state_names[state]),
				{FLOAT8OID, Float8GetDatum(quantile->value), is_empty},
				{FLOAT8OID, Float8GetDatum(quantile->bounds.low), is_empty},
				{FLOAT8OID, Float8GetDatum(quantile->bounds.high), is_empty},
				SQL_INT8(CHANGES_KEPT));
}

/* Any role may listen, so the payload has no values. */
static void
announce_change(const Alert *alert, AlertState state)
{
	StringInfo payload = makeStringInfo();

	appendStringInfoString(payload, "{\"alert\": ");
	escape_json(payload, alert->name);
	appendStringInfo(payload, ", \"state\": \"%s\"}", state_names[state]);
	Async_Notify("sqm_alert", payload->data);
}

static void
change_status(const Alert *alert, AlertStatus status, const QuantileAnswer *quantile,
			  TimestampTz now)
{
	if (status.state == alert->status.state)
	{
		if (status.crossed_since != alert->status.crossed_since)
			save_status(alert, status);
	}
	else if (save_status(alert, status))
	{
		log_change(alert, status.state, quantile, now);
		announce_change(alert, status.state);
	}
}

static Answer
answer_as_owner(const Stream *stream, int64 monitor_id, TimestampTz now, QuestionSeries *series)
{
	SavedRole saved = role_assume(stream->owner);
	Monitor	 *monitor = monitor_by_id(monitor_id);
	Question  question =
		question_for_monitor(monitor, stream, monitor_period_at(monitor, stream, now));
	Answer answer;

	/* An error would leave the last state standing, as if it were still known. */
	set_local_option("sqm.on_missing_node", "partial");
	question.series = series;
	answer = answer_question(&question);
	role_restore(saved);
	return answer;
}

void
evaluate_alerts(const Stream *stream)
{
	List	   *rows = CATALOG_SQL(select_alerts, SQL_INT8(stream->id));
	TimestampTz now = GetCurrentTimestamp();
	QuestionSeries		series = {.memory = CurrentMemoryContext, .is_unattended = true};
	int64		answered_monitor = 0;
	Answer		answer = {0};
	ListCell   *cell;

	foreach (cell, rows)
	{
		Alert		   alert = alert_from_row(lfirst(cell));
		QuantileAnswer quantile;

		CHECK_FOR_INTERRUPTS();
		if (alert.monitor != answered_monitor)
			answer = answer_as_owner(stream, alert.monitor, now, &series);
		answered_monitor = alert.monitor;
		quantile = answer_quantile(&answer, alert.phi);
		change_status(&alert, next_status(&alert, &answer, &quantile, now), &quantile, now);
	}
}

void
doubt_alerts(const Stream *stream)
{
	ListCell *cell;

	foreach (cell, CATALOG_SQL(select_alerts, SQL_INT8(stream->id)))
	{
		Alert alert = alert_from_row(lfirst(cell));

		change_status(&alert, status_in_doubt(&alert), &(QuantileAnswer){0}, GetCurrentTimestamp());
	}
}
