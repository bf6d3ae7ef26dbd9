/* From a monitor's value bounds to the states of its alerts. */
#include "postgres.h"

#include "commands/async.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/float.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "stream/maintain/upkeep.h"
#include "stream/read/read.h"
#include "stream/remote/remote.h"

/* That of async.c, which does not export it. */
#define PAYLOAD_LIMIT (BLCKSZ - NAMEDATALEN - 128)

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
status_in_doubt(AlertStatus status)
{
	return (AlertStatus){status.state == ALERT_FIRING ? ALERT_FIRING : ALERT_UNCERTAIN,
						 NOT_CROSSED};
}

static AlertStatus
next_status(const Alert *alert, AlertStatus status, const QuantileAnswer *quantile, TimestampTz now)
{
	AlertState	state = status.state;
	TimestampTz crossed_since = Min(status.crossed_since, now);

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

static char *
payload_of(const Alert *alert, const AlertChange *change, const char *region, const char *key)
{
	StringInfo payload = makeStringInfo();

	appendStringInfoString(payload, "{\"alert\": ");
	escape_json(payload, alert->name);
	appendStringInfo(payload, ", \"state\": \"%s\"", alert_state_names[change->status.state]);
	if (region != NULL)
	{
		appendStringInfoString(payload, ", \"region\": ");
		escape_json(payload, region);
	}
	if (key != NULL)
		appendStringInfo(payload, ", \"key\": %s", key);
	appendStringInfoString(payload, key != change->row.key ? ", \"truncated\": true}" : "}");
	return payload->data;
}

/* Any role may listen, so the payload has no values. */
static void
announce_change(const Alert *alert, const AlertChange *change)
{
	char *payload = payload_of(alert, change, change->row.region, change->row.key);

	CHECK_FOR_INTERRUPTS();
	if (strlen(payload) >= PAYLOAD_LIMIT)
		payload = payload_of(alert, change, change->row.region, NULL);
	if (strlen(payload) >= PAYLOAD_LIMIT)
		payload = payload_of(alert, change, NULL, NULL);
	Async_Notify("sqm_alert", payload);
}

/* What one evaluation finds of one alert. */
typedef struct Verdict
{
	const Alert *alert;
	TimestampTz	 now;
	AlertStatus	 summary;
	List		*changes;
} Verdict;

static Verdict
begin_verdict(const Alert *alert, TimestampTz now)
{
	return (Verdict){alert, now, {ALERT_NO_DATA, NOT_CROSSED}, NIL};
}

static bool
is_same_status(AlertStatus a, AlertStatus b)
{
	return a.state == b.state && a.crossed_since == b.crossed_since;
}

static void
note_row(Verdict *verdict, AlertChange change, bool is_new)
{
	static const int urgency[] = {
		[ALERT_NO_DATA] = 0, [ALERT_OK] = 1, [ALERT_UNCERTAIN] = 2, [ALERT_FIRING] = 3};
	AlertStatus *summary = &verdict->summary;

	CHECK_FOR_INTERRUPTS();
	if (urgency[change.status.state] > urgency[summary->state])
		summary->state = change.status.state;
	summary->crossed_since = Min(summary->crossed_since, change.status.crossed_since);
	if (is_new || change.is_gone || !is_same_status(change.status, change.row.status))
		verdict->changes =
			lappend(verdict->changes, memcpy(palloc(sizeof(change)), &change, sizeof(change)));
}

static void
judge_row(Verdict *verdict, AlertRow row, bool is_new, const Answer *answer, bool is_in_doubt)
{
	QuantileAnswer quantile = answer_quantile(answer, verdict->alert->phi);

	note_row(verdict,
			 (AlertChange){.row = row,
						   .status = is_in_doubt ? status_in_doubt(row.status)
												 : next_status(verdict->alert, row.status,
															   &quantile, verdict->now),
						   .has_value = quantile.readings > 0,
						   .value = quantile.value,
						   .bounds = quantile.bounds},
			 is_new);
}

static void
record_verdict(const Verdict *verdict)
{
	const Alert *alert = verdict->alert;

	if ((verdict->changes == NIL && is_same_status(verdict->summary, alert->status)) ||
		!alert_save(alert, verdict->summary, verdict->changes, verdict->now))
		return;
	foreach_ptr (const AlertChange, change, verdict->changes)
		if (changes_state(change))
			announce_change(alert, change);
}

/* The alerts of one monitor, which is read once for all. */
typedef struct Evaluation
{
	Question	question;
	List	   *alerts;
	TimestampTz now;
} Evaluation;

/* A missing node may hold any number of readings, of any value. */
static void
judge_monitor(void *context, const StepAnswer *step)
{
	const Evaluation *evaluation = context;
	Answer			  answer = {.sketch = step_sketch(evaluation->question.stream, step),
								.missing_nodes = step->missing_nodes};

	foreach_ptr (const Alert, alert, evaluation->alerts)
	{
		Verdict verdict = begin_verdict(alert, evaluation->now);

		judge_row(&verdict, (AlertRow){.status = alert->status}, false, &answer,
				  step->missing_nodes != NIL);
		record_verdict(&verdict);
	}
}

/* A row that a group's view has now. */
typedef struct GroupRow
{
	AlertRow row;
	Sketch	*sketch;
	bool	 is_in_doubt;
} GroupRow;

/* A key's JSON has no line break, so this is unambiguous. */
static MapKey
identity_of(const char *region, const char *key)
{
	char *both = psprintf("%s\n%s", key, region);

	return (MapKey){.label = {both, strlen(both)}};
}

static GroupRow *
make_group_row(const GroupRegion *region, Datum key, Sketch *sketch, bool is_in_doubt)
{
	GroupRow *made = palloc(sizeof(GroupRow));
	char	 *json = DatumGetCString(DirectFunctionCall1(jsonb_out, key));
	Label	  identity = identity_of(region->name, json).label;
	uint64	  id =
		hash_bytes_extended((const unsigned char *) identity.text, (int) identity.length, 0);

	*made = (GroupRow){
		{(int64) id, region->name, json, {ALERT_NO_DATA, NOT_CROSSED}}, sketch, is_in_doubt};
	return made;
}

/* It also fills a map from the name of each region to whether that is in doubt, as its count. */
static List *
group_rows(const Question *question, const StepAnswer *step, SketchMap *regions)
{
	const Fields *fields = stream_fields(question->stream);
	SketchMap	 *by_slot = sketches_by_slot(step->sketches);
	MapEntry	  nothing = {.sketch = sketch_create(question->stream->epsilon)};
	List		 *rows = NIL;

	foreach_ptr (const GroupRegion, region, question->regions)
	{
		List *sketches = step_region_sketches(question->stream, step, by_slot, region);
		bool  is_in_doubt = region->fault != NULL || step->missing_nodes != NIL;

		CHECK_FOR_INTERRUPTS();
		if (region->name == NULL)
			continue;
		map_entry(regions, &(MapKey){.label = {region->name, strlen(region->name)}})->count =
			is_in_doubt;
		if (sketches == NIL && question->criteria.group_by == 0)
			sketches = list_make1(&nothing);
		foreach_ptr (const MapEntry, entry, sketches)
			rows =
				lappend(rows, make_group_row(region, region_key(fields, question->monitor, entry),
											 entry->sketch, is_in_doubt));
	}
	return rows;
}

/* For a row that the view no longer has. One with an empty key only stood for keys not known. */
static void
judge_absent_row(Verdict *verdict, const AlertRow *row, const SketchMap *regions)
{
	const MapEntry *region =
		map_find(regions, &(MapKey){.label = {row->region, strlen(row->region)}});
	AlertChange change = {.row = *row,
						  .status = {ALERT_NO_DATA, NOT_CROSSED},
						  .is_gone = region == NULL || strcmp(row->key, "{}") == 0};

	if (!change.is_gone && region->count > 0)
		change.status = status_in_doubt(row->status);
	note_row(verdict, change, false);
}

static void
judge_rows(const Alert *alert, List *rows, const SketchMap *regions, TimestampTz now)
{
	Verdict	   verdict = begin_verdict(alert, now);
	List	  *stored = alert_rows(alert);
	SketchMap *index = map_create(SKETCH_DEFAULT_EPSILON);
	List	  *entries = NIL;

	foreach_ptr (AlertRow, row, stored)
	{
		MapKey identity = identity_of(row->region, row->key);

		entries = lappend(entries, map_entry(index, &identity));
		((MapEntry *) llast(entries))->payload = row;
	}
	foreach_ptr (const GroupRow, present, rows)
	{
		MapKey	  identity = identity_of(present->row.region, present->row.key);
		MapEntry *known = map_find(index, &identity);

		judge_row(&verdict, known != NULL ? *(AlertRow *) known->payload : present->row,
				  known == NULL, &(Answer){.sketch = present->sketch}, present->is_in_doubt);
		if (known != NULL)
			known->count++;
	}
	foreach_ptr (const MapEntry, entry, entries)
		if (entry->count == 0)
			judge_absent_row(&verdict, entry->payload, regions);
	record_verdict(&verdict);
}

static void
judge_group(void *context, const StepAnswer *step)
{
	const Evaluation *evaluation = context;
	SketchMap		 *regions = map_create(SKETCH_DEFAULT_EPSILON);
	List			 *rows = group_rows(&evaluation->question, step, regions);

	foreach_ptr (const Alert, alert, evaluation->alerts)
		judge_rows(alert, rows, regions, evaluation->now);
}

static void
doubt_all(List *alerts, TimestampTz now)
{
	foreach_ptr (const Alert, alert, alerts)
	{
		Verdict	 verdict = begin_verdict(alert, now);
		AlertRow only = {.status = alert->status};
		bool	 is_group = monitor_by_id(alert->monitor)->is_group;

		verdict.summary.state = ALERT_UNCERTAIN;
		foreach_ptr (const AlertRow, row, is_group ? alert_rows(alert) : list_make1(&only))
			note_row(&verdict, (AlertChange){.row = *row, .status = status_in_doubt(row->status)},
					 false);
		record_verdict(&verdict);
	}
}

static void
read_regions(void *argument)
{
	Question *question = argument;

	question->regions = group_regions(question->monitor, NIL);
}

/* A table of regions that cannot be read shows in sqm_health, and stops no other monitor. */
static void
evaluate_monitor(const Stream *stream, List *alerts, TimestampTz now, QuestionSeries *series)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm alerts", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	SavedRole	  saved = role_assume(stream->owner);
	Monitor		 *monitor = monitor_by_id(((Alert *) linitial(alerts))->monitor);
	Evaluation	  evaluation = {
		   question_for_monitor(monitor, stream, monitor_period_at(monitor, stream, now)), alerts,
		   now};

	/* An error would leave the last state standing, as if it were still known. */
	set_local_option("sqm.on_missing_node", "partial");
	evaluation.question.series = series;
	if (monitor->is_group && run_guarded(stream->owner, read_regions, &evaluation.question) != NULL)
		doubt_all(alerts, now);
	else
		answer_steps(&evaluation.question, (Times){&evaluation.question.period, 1},
					 monitor->is_group ? judge_group : judge_monitor, &evaluation);
	role_restore(saved);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

void
evaluate_alerts(const Stream *stream)
{
	TimestampTz	   now = GetCurrentTimestamp();
	QuestionSeries series = {.memory = CurrentMemoryContext, .is_unattended = true};
	List		  *of_monitor = NIL;

	foreach_ptr (Alert, alert, stream_alerts(stream))
	{
		if (of_monitor != NIL && ((Alert *) linitial(of_monitor))->monitor != alert->monitor)
		{
			evaluate_monitor(stream, of_monitor, now, &series);
			of_monitor = NIL;
		}
		of_monitor = lappend(of_monitor, alert);
	}
	if (of_monitor != NIL)
		evaluate_monitor(stream, of_monitor, now, &series);
}

void
doubt_alerts(const Stream *stream)
{
	doubt_all(stream_alerts(stream), GetCurrentTimestamp());
}
