/* From a monitor's value bounds to the states of its alerts. */
#include "postgres.h"

#include "commands/async.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/json.h"

#include "stream/maintain/upkeep.h"
#include "stream/read/read.h"
#include "stream/remote/remote.h"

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

/* Any role may listen, so the payload has no values. */
static void
announce_change(const Alert *alert, AlertState state)
{
	StringInfo payload = makeStringInfo();

	appendStringInfoString(payload, "{\"alert\": ");
	escape_json(payload, alert->name);
	appendStringInfo(payload, ", \"state\": \"%s\"}", alert_state_names[state]);
	Async_Notify("sqm_alert", payload->data);
}

static void
change_status(const Alert *alert, AlertStatus status, const QuantileAnswer *quantile,
			  TimestampTz now)
{
	if (status.state == alert->status.state)
	{
		if (status.crossed_since != alert->status.crossed_since)
			alert_save_status(alert, status);
	}
	else if (alert_save_status(alert, status))
	{
		alert_log_change(alert, status.state, quantile->readings > 0 ? &quantile->value : NULL,
						 quantile->bounds, now);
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
	List		  *rows = stream_alerts(stream);
	TimestampTz	   now = GetCurrentTimestamp();
	QuestionSeries series = {.memory = CurrentMemoryContext, .is_unattended = true};
	int64		   answered_monitor = 0;
	Answer		   answer = {0};

	foreach_ptr (const Alert, alert, rows)
	{
		QuantileAnswer quantile;

		CHECK_FOR_INTERRUPTS();
		if (alert->monitor != answered_monitor)
			answer = answer_as_owner(stream, alert->monitor, now, &series);
		answered_monitor = alert->monitor;
		quantile = answer_quantile(&answer, alert->phi);
		change_status(alert, next_status(alert, &answer, &quantile, now), &quantile, now);
	}
}

void
doubt_alerts(const Stream *stream)
{
	foreach_ptr (const Alert, alert, stream_alerts(stream))
	{
		change_status(alert, status_in_doubt(alert), &(QuantileAnswer){0}, GetCurrentTimestamp());
	}
}
