/* The rows of _sqm_problems. */
#include "postgres.h"

#include "utils/array.h"

#include "stream/catalog/problems.h"
#include "stream/catalog/shard_purges.h"
#include "stream/catalog/shard_stream.h"

const char *const problem_codes[] = {
	[PROBLEM_ROWS_SKIPPED] = "rows_skipped",
	[PROBLEM_SEALED_ROWS_CHANGED] = "sealed_rows_changed",
	[PROBLEM_SEALED_ROWS_UNCOUNTED] = "sealed_rows_uncounted",
	[PROBLEM_SEALED_ROWS_REPEATED] = "sealed_rows_repeated",
	[PROBLEM_READINGS_LOST] = "readings_lost",
	[PROBLEM_PURGED] = "purged",
	[PROBLEM_GAP_NULL_TIME] = "gap_null_time",
	[PROBLEM_GAP_NO_POSITION] = "gap_no_position",
	[PROBLEM_GAP_WRAPPED] = "gap_wrapped",
	[PROBLEM_GAP_UNREAD] = "gap_unread",
	[PROBLEM_COUNT] = NULL,
};

#define SQL_PROBLEM(problem) SQL_TEXT(problem_codes[problem])

/* The rows that go may have been dismissed, and a count below zero would hide later ones. */
static int64
within_count(const Stream *stream, Problem problem, int64 change)
{
	return DatumGetInt64(first_value(linitial(
		CATALOG_SQL("SELECT greatest($3, -coalesce(sum(readings), 0))::bigint FROM @._sqm_problems "
					"WHERE stream = $1 AND problem = $2",
					SQL_INT8(stream->id), SQL_PROBLEM(problem), SQL_INT8(change)))));
}

void
problem_record(const Stream *stream, Problem problem, const DirtySet *windows, int64 readings)
{
	ArrayBuildState *starts;
	ArrayBuildState *ends;

	if (extension_awaits_update())
		return;
	if (stream->shard != NULL && (problem == PROBLEM_ROWS_SKIPPED || problem > PROBLEM_PURGED))
		shard_note_skipped_rows(stream);
	if (readings < 0)
		readings = within_count(stream, problem, readings);
	starts = initArrayResult(TIMESTAMPTZOID, CurrentMemoryContext, false);
	ends = initArrayResult(TIMESTAMPTZOID, CurrentMemoryContext, false);
	for (size_t i = 0; i < windows->range_count; i++)
	{
		Period period = stream_period(stream, windows->ranges[i]);

		if (stream->shard != NULL && problem == PROBLEM_PURGED)
			shard_note_purge(stream, windows->ranges[i]);
		accumArrayResult(starts, TimestampTzGetDatum(period.start), false, TIMESTAMPTZOID,
						 CurrentMemoryContext);
		accumArrayResult(ends, TimestampTzGetDatum(period.end), false, TIMESTAMPTZOID,
						 CurrentMemoryContext);
	}
	CATALOG_SQL("INSERT INTO @._sqm_problems "
				"SELECT $1, $2, $3, range_agg(tstzrange(since, till)), $4 "
				"FROM unnest($5, $6) periods(since, till)",
				SQL_INT8(stream->id), SQL_INT8(new_object_id()), SQL_PROBLEM(problem),
				SQL_INT8(readings),
				{TIMESTAMPTZARRAYOID, makeArrayResult(starts, CurrentMemoryContext), false},
				{TIMESTAMPTZARRAYOID, makeArrayResult(ends, CurrentMemoryContext), false});
}

void
problem_record_range(const Stream *stream, Problem problem, WindowRange windows, int64 readings)
{
	if (!range_is_empty(windows))
		problem_record(stream, problem, &(DirtySet){.ranges = &windows, .range_count = 1},
					   readings);
}

void
problem_warn(const Stream *stream, Problem problem)
{
	static const struct
	{
		const char *event;
		const char *outcome;
	} warnings[PROBLEM_COUNT] = {
		[PROBLEM_SEALED_ROWS_CHANGED] = {"rows in sealed windows were changed",
										 "The stream keeps the readings as they were sealed."},
		[PROBLEM_SEALED_ROWS_UNCOUNTED] = {"rows that came into sealed windows are not counted",
										   "The stream keeps the readings as they were sealed."},
		[PROBLEM_SEALED_ROWS_REPEATED] =
			{"purged rows of sealed windows seem to have been loaded again",
			 "They are counted again, and the error allows for that."},
	};

	ereport(WARNING, errmsg("stream \"%s\": %s", stream->name, warnings[problem].event),
			errdetail_internal("%s", warnings[problem].outcome),
			errhint("If the table is right, call sqm_reload as sqm_health shows."));
}

WindowRange
purged_windows(const Stream *stream)
{
	SqlRow	   *hull;
	WindowRange purged;

	if (extension_awaits_update())
		return (WindowRange){0, 0};
	hull = linitial(CATALOG_SQL("SELECT min(lower(periods)), max(upper(periods)) "
								"FROM @._sqm_problems WHERE stream = $1 AND problem = $2",
								SQL_INT8(stream->id), SQL_PROBLEM(PROBLEM_PURGED)));
	purged = hull->nulls[0]
				 ? NO_WINDOWS
				 : (WindowRange){stream_window_at(stream, DatumGetTimestampTz(hull->values[0])),
								 stream_window_at(stream, DatumGetTimestampTz(hull->values[1]))};
	return stream->shard != NULL ? range_span(purged, shard_purged_windows(stream)) : purged;
}

void
problems_condense(const Stream *stream)
{
	if (extension_awaits_update())
		return;
	if (stream->shard != NULL)
		shard_condense_purges(stream);
	CATALOG_SQL("WITH old AS ("
				"    DELETE FROM @._sqm_problems WHERE stream = $1 AND problem IN ("
				"        SELECT problem FROM @._sqm_problems WHERE stream = $1 "
				"        GROUP BY 1 HAVING count(*) > 1) RETURNING *) "
				"INSERT INTO @._sqm_problems "
				"SELECT $1, min(id), problem, "
				"       CASE WHEN problem = $2 OR (starts_with(problem, 'gap_') "
				"                                  AND pg_column_size(range_agg(periods)) > 2000) "
				"            THEN multirange(range_merge(range_agg(periods))) "
				"            ELSE range_agg(periods) END, greatest(sum(readings), 0) "
				"FROM old GROUP BY problem",
				SQL_INT8(stream->id), SQL_PROBLEM(PROBLEM_PURGED));
}

static void
clear_windows(const Stream *stream, WindowRange windows, bool of_gaps)
{
	Period period = stream_period(stream, windows);

	if (extension_awaits_update())
		return;
	CATALOG_SQL("WITH old AS ("
				"    DELETE FROM @._sqm_problems WHERE stream = $1 AND problem <> $2 "
				"    AND starts_with(problem, 'gap_') = $5 "
				"    AND periods && tstzrange($3, $4) RETURNING *) "
				"INSERT INTO @._sqm_problems SELECT stream, id, problem, rest, readings "
				"FROM old, multirange_minus(periods, multirange(tstzrange($3, $4))) rest "
				"WHERE NOT isempty(rest)",
				SQL_INT8(stream->id), SQL_PROBLEM(PROBLEM_PURGED), SQL_TIMESTAMPTZ(period.start),
				SQL_TIMESTAMPTZ(period.end), SQL_BOOL(of_gaps));
}

void
problems_clear_windows(const Stream *stream, WindowRange windows)
{
	clear_windows(stream, windows, false);
}

void
gaps_clear(const Stream *stream, WindowRange windows)
{
	clear_windows(stream, windows, true);
}

uint32
problems_during(const Stream *stream, Period period)
{
	uint32 found = 0;

	foreach_ptr (const SqlRow, row,
				 CATALOG_SQL("SELECT DISTINCT problem FROM @._sqm_problems "
							 "WHERE stream = $1 AND periods && tstzrange($2, $3)",
							 SQL_INT8(stream->id), SQL_TIMESTAMPTZ(period.start),
							 SQL_TIMESTAMPTZ(period.end)))
		for (Problem problem = 0; problem < PROBLEM_COUNT; problem++)
			found |= (uint32) (strcmp(row_text(row, "problem"), problem_codes[problem]) == 0)
					 << problem;
	return found;
}

void
problem_clear(const Stream *stream, Problem problem)
{
	if (!extension_awaits_update())
		CATALOG_SQL("DELETE FROM @._sqm_problems WHERE stream = $1 AND problem = $2",
					SQL_INT8(stream->id), SQL_PROBLEM(problem));
}
