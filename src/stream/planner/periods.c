/* The times that a query's conditions leave, and local times as instants. */
#include "postgres.h"

#include "miscadmin.h"

#include "stream/planner/run.h"

/* No zone has ever skipped more than a day. */
#define LONGEST_SKIP (26 * USECS_PER_HOUR)

static Datum
time_at(int64 time, Oid type)
{
	return TimestampGetDatum(time);
}

/* With an operand of the column's type, the verdict changes at it or just after. */
static Timestamp
time_of_change(Run *run, const Condition *condition, const Binding *binding)
{
	NullableDatum limit = {0, true};

	if (condition->operand != NO_OPERAND)
		limit = operand_value(binding, condition->operand);
	if (!limit.isnull && local_time_converts(DatumGetTimestamp(limit.value)))
		return Min(DatumGetTimestamp(limit.value) + (condition->is_strict == condition->is_lower),
				   LAST_CONVERTIBLE_TIME);
	compile_templates(run);
	return bisect_condition(run, condition, binding, FIRST_CONVERTIBLE_TIME, LAST_CONVERTIBLE_TIME,
							time_at);
}

static Period
period_of_comparison(Run *run, const Condition *condition, const Binding *binding)
{
	Timestamp change = time_of_change(run, condition, binding);

	/* What lies beyond those is in gaps, which the period must then reach. */
	if (condition->is_lower)
		return (Period){change == FIRST_CONVERTIBLE_TIME ? DT_NOBEGIN : change, DT_NOEND};
	return (Period){DT_NOBEGIN, change == LAST_CONVERTIBLE_TIME ? DT_NOEND : change};
}

static Times
times_in_both(Times first, Times second)
{
	Period *periods = HOST_ARRAY(Period, first.count + second.count);
	size_t	count = 0;

	for (size_t i = 0; i < second.count; i++)
	{
		Times part = times_within(first, second.periods[i]);

		CHECK_FOR_INTERRUPTS();
		memcpy(periods + count, part.periods, part.count * sizeof(Period));
		count += part.count;
	}
	return (Times){periods, count};
}

static Period
period_of_comparisons(Run *run, const Binding *binding)
{
	Period all = ALL_TIME;

	foreach_ptr (const Condition, condition, run->shape->conditions)
		if (condition->kind == CONDITION_TIME)
		{
			Period own = period_of_comparison(run, condition, binding);

			all = (Period){Max(all.start, own.start), Min(all.end, own.end)};
		}
	return all;
}

Times
selected_times(Run *run, const Binding *binding)
{
	Times times = times_within((Times){0}, period_of_comparisons(run, binding));

	foreach_ptr (const Condition, condition, run->shape->conditions)
	{
		NullableDatum operand;

		if (condition->kind != CONDITION_TIME_RANGE && condition->kind != CONDITION_GATE)
			continue;
		operand = operand_value(binding, condition->operand);
		if (operand.isnull || (condition->kind == CONDITION_GATE && !DatumGetBool(operand.value)))
			times.count = 0;
		else if (condition->type == TSTZRANGEOID || condition->type == TSRANGEOID)
			times = times_within(times, period_of_range(operand.value));
		else if (condition->kind == CONDITION_TIME_RANGE)
			times = times_in_both(times, times_of_multirange(operand.value));
	}
	return times;
}

/*
 * When clocks go forward, a time that was skipped has the instant of a later one. Between such
 * times, the rows before a local time are not those before its instant.
 */
static void
check_is_clean_cut(const Zone *zone, Timestamp local)
{
	int64 skipped;

	if (!local_time_converts(local))
		return;
	skipped = 2 * LONGEST_SKIP -
			  (zone_instant(zone, local + LONGEST_SKIP) - zone_instant(zone, local - LONGEST_SKIP));
	if (skipped > 0 &&
		zone_instant(zone, local + skipped - 1) - zone_instant(zone, local - skipped) !=
			2 * skipped - 1)
		decline(
			"a limit or a bucket falls where clocks went forward, so store the time as timestamptz");
}

TimestampTz
instant_of(const Run *run, Timestamp column_time)
{
	if (run->stream->timezone == NULL || !local_time_converts(column_time))
		return column_time;
	return zone_instant(&run->zone, column_time);
}

Times
instants_of(const Run *run, Times column_times)
{
	Period *periods;

	if (run->stream->timezone == NULL)
		return column_times;
	periods = HOST_ARRAY(Period, column_times.count);
	for (size_t i = 0; i < column_times.count; i++)
	{
		Period local = column_times.periods[i];

		CHECK_FOR_INTERRUPTS();
		check_is_clean_cut(&run->zone, local.start);
		check_is_clean_cut(&run->zone, local.end);
		periods[i] = (Period){instant_of(run, local.start), instant_of(run, local.end)};
	}
	return (Times){periods, column_times.count};
}

/* Such a comparison reads the column in the session's zone, and there bisecting may have erred. */
void
check_zones_agree(Run *run, const Binding *binding)
{
	foreach_ptr (const Condition, condition, run->shape->conditions)
		if (condition->mixes_zones)
		{
			Period period = period_of_comparison(run, condition, binding);

			check_is_clean_cut(&(Zone){.rules = session_timezone},
							   condition->is_lower ? period.start : period.end);
		}
}
