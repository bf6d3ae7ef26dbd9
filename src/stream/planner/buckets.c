/*
 * Cutting time as GROUP BY does. The query's own key is evaluated, and its changes found by
 * bisecting, so months, zones and origins need no code here. Between two changes of a zone's offset
 * the key never goes down. If it does at one, a group would come twice, and the scan declines.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/date.h"

#include "stream/planner/run.h"

/* Each bucket reads all of its windows again. */
#define MAX_BUCKETS_PER_WINDOW 32

/* date_bin overflows near the end of time. */
#define LONGEST_STRETCH (400 * 365 * USECS_PER_DAY)

#define POSTGRES_EPOCH_SECONDS ((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * (int64) SECS_PER_DAY)

typedef struct Bucketing
{
	const Run *run;
	pg_tz	  *zones[2]; /* the session's and a named one, if the column is of instants */
	int64	   width;	 /* of the last bucket, which the next is likely to have */
	DirtySet   pending;	 /* its ranges are the windows that have pending readings */
} Bucketing;

static Datum
key_datum(const Run *run, Timestamp time)
{
	NullableDatum key = template_value(run, run->shape->bucket, linitial(run->bindings),
									   (NullableDatum){TimestampGetDatum(time), false});

	if (key.isnull)
		decline("the time is grouped with a NULL, so give its unit, origin and zone");
	return key.value;
}

static int64
key_at(const Bucketing *bucketing, Timestamp time)
{
	Datum key = key_datum(bucketing->run, time);

	return bucketing->run->shape->bucket_type == DATEOID ? DatumGetDateADT(key)
														 : DatumGetTimestamp(key);
}

static Timestamp
end_of_stretch(const Bucketing *bucketing, Timestamp from, Timestamp limit)
{
	pg_time_t seconds = window_number(from, USECS_PER_SEC) + POSTGRES_EPOCH_SECONDS;
	Timestamp end = from < limit - LONGEST_STRETCH ? from + LONGEST_STRETCH : limit;
	pg_time_t change;

	for (size_t i = 0; i < lengthof(bucketing->zones); i++)
		if (bucketing->zones[i] != NULL &&
			pg_next_dst_boundary(&seconds, &(long){0}, &(int){0}, &change, &(long){0}, &(int){0},
								 bucketing->zones[i]) == 1 &&
			change - POSTGRES_EPOCH_SECONDS <= end / USECS_PER_SEC)
			end = Min(end, (change - POSTGRES_EPOCH_SECONDS) * USECS_PER_SEC);
	return end;
}

static Timestamp
end_of_bucket(const Bucketing *bucketing, Timestamp from, int64 key, Timestamp limit)
{
	Timestamp end;

	while (key_at(bucketing, (end = end_of_stretch(bucketing, from, limit)) - 1) == key)
	{
		CHECK_FOR_INTERRUPTS();
		if (end == limit || key_at(bucketing, end) != key)
			return end;
		from = end;
	}
	if (bucketing->width > 0 && bucketing->width < end - from &&
		key_at(bucketing, from + bucketing->width - 1) == key &&
		key_at(bucketing, from + bucketing->width) != key)
		return from + bucketing->width;
	while (from < end)
	{
		Timestamp middle = from + (end - from) / 2;

		if (key_at(bucketing, middle) == key)
			from = middle + 1;
		else
			end = middle;
	}
	return end;
}

static void
note_pending(void *windows, const PendingRow *row)
{
	if (row->length > 0)
		dirty_add_range(windows, (WindowRange){row->window, row->window + 1});
}

/* No reading lies between an instant and this one. DT_NOEND if none is left. */
static TimestampTz
next_readings(Bucketing *bucketing, TimestampTz from)
{
	const Run  *run = bucketing->run;
	DirtySet   *pending = &bucketing->pending;
	WindowRange left =
		range_intersection(run->from_stream, windows_from(stream_window_at(run->stream, from)));
	int64 window = range_is_empty(left) ? left.end : first_stored_window(run->stream, left);

	for (; pending->range_count > 0 && pending->ranges[0].end <= left.first; pending->range_count--)
		pending->ranges++;
	if (pending->range_count > 0)
		window = Min(window, Max(pending->ranges[0].first, left.first));
	return Min(next_table_row(run, from),
			   window < left.end ? stream_window_start(run->stream, window) : DT_NOEND);
}

static Bucketing
begin_bucketing(const Run *run)
{
	Bucketing	  bucketing = {.run = run};
	NullableDatum zone = {0, true};

	if (run->shape->bucket_zone != NO_OPERAND)
		zone = operand_value(linitial(run->bindings), run->shape->bucket_zone);
	if (run->stream->timezone == NULL)
	{
		bucketing.zones[0] = session_timezone;
		bucketing.zones[1] =
			zone.isnull ? NULL : zone_in_session(TextDatumGetCString(zone.value)).rules;
	}
	read_pending(run->stream, run->from_stream, note_pending, &bucketing.pending);
	dirty_finish(&bucketing.pending);
	return bucketing;
}

void
visit_buckets(const Run *run, Period period, BucketVisitor visit, void *context)
{
	Bucketing	bucketing = begin_bucketing(run);
	Timestamp	limit = Min(period.end, LAST_CONVERTIBLE_TIME);
	Timestamp	from = Max(period.start, FIRST_CONVERTIBLE_TIME);
	int64		offset_limit = run->stream->timezone != NULL ? USECS_PER_DAY : 0;
	int64		previous = PG_INT64_MIN;
	int			narrow_buckets = 0;
	TimestampTz next = next_readings(&bucketing, instant_of(run, period.start));

	while (!TIMESTAMP_IS_NOEND(next) &&
		   (from = Max(from, Max(next, FIRST_CONVERTIBLE_TIME) - offset_limit)) < limit)
	{
		int64  key = key_at(&bucketing, from);
		Period bucket = {from, end_of_bucket(&bucketing, from, key, limit)};

		CHECK_FOR_INTERRUPTS();
		bucketing.width = bucket.end - bucket.start;
		narrow_buckets = bucketing.width < run->stream->unit_window / MAX_BUCKETS_PER_WINDOW
							 ? narrow_buckets + 1
							 : 0;
		if (narrow_buckets > 3)
			decline(
				"the buckets are far shorter than a window of stream \"%s\", so lengthen them or shorten unit_window",
				run->stream->name);
		from = bucket.end;
		if (instant_of(run, bucket.end) <= next)
			continue;
		if (key <= previous)
			decline(
				"local time repeats in the period, so group by date_trunc of the timestamptz itself");
		previous = key;
		visit(context, key_datum(run, bucket.start),
			  instants_of(run, (Times){&bucket, 1}).periods[0]);
		next = next_readings(&bucketing, instant_of(run, from));
	}
}
