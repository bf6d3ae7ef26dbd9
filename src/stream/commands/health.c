/* sqm_health: whatever makes a stream differ from its source, or slow. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"
#include "stream/remote/shard_calls.h"

/* Work that has waited this long is not being done. */
#define PATIENCE (5 * USECS_PER_MINUTE)

/* With no worker, this many pending rows slow reads down however new they are. */
#define MANY_PENDING_ROWS 1000

/* With one, so do these once they have waited a minute, or a hundred times as many at once. */
#define WORKER_PATIENCE USECS_PER_MINUTE
#define TOO_MANY_PENDING_ROWS 100000

typedef struct Checkup
{
	FunctionCallInfo fcinfo;
	const Stream	*stream;
	const char		*name; /* as a literal */
} Checkup;

static void
report(const Checkup *checkup, const char *problem, WindowRange windows, const char *remedy)
{
	Datum values[] = {CStringGetTextDatum(problem),
					  period_to_range(stream_period(checkup->stream, windows)), 0,
					  CStringGetTextDatum(remedy)};

	return_row(checkup->fcinfo, values, (bool[]){false, range_is_empty(windows), true, false});
}

static void
report_findings(const Checkup *checkup, HealthCheck check)
{
	foreach_ptr (SqlRow, row, health_findings(checkup->stream, check))
		return_row(checkup->fcinfo, row->values, row->nulls);
}

static char *
maintain_statement(const Checkup *checkup)
{
	return psprintf("CALL sqm_maintain(%s)", checkup->name);
}

static void
report_stopped(const Checkup *checkup, const SourceRelation *table, WindowRange windows)
{
	SqlRow *disabled = linitial(CATALOG_SQL(
		"SELECT string_agg(format('ENABLE ALWAYS TRIGGER %I', tgname), ', ' ORDER BY tgname), "
		"       count(*) FILTER (WHERE tgenabled <> 'A') > 0 AND count(*) = 2 "
		"FROM pg_trigger WHERE tgrelid = $2 "
		"AND tgname IN ('" CAPTURE_TRIGGER_PREFIX "' || $1, '" TRUNCATE_TRIGGER_PREFIX "' || $1)",
		SQL_INT8(checkup->stream->id), SQL_OID(table->relation)));

	if (DatumGetBool(disabled->values[1]))
		report(checkup, "triggers_disabled", windows,
			   psprintf("ALTER TABLE %s %s", qualified_relation_name(table->relation),
						TextDatumGetCString(disabled->values[0])));
	else if (get_rel_persistence(table->relation) == RELPERSISTENCE_UNLOGGED)
		report(checkup, "unfollowed_writes", windows, maintain_statement(checkup));
	else
		report(checkup, "triggers_missing", windows,
			   psprintf("SELECT sqm_set_source(%s, %s)", checkup->name,
						quote_literal_cstr(qualified_relation_name(checkup->stream->source))));
}

static void
check_coverage(const Checkup *checkup)
{
	WindowRange to_follow = NO_WINDOWS;

	foreach_ptr (const SourceRelation, table, unfollowed_relations(checkup->stream))
	{
		bool had_triggers =
			get_rel_name(table->relation) != NULL && !stream_lacks_triggers(checkup->stream);

		if (range_is_empty(table->windows))
			continue;
		if (table->coverage == COVERAGE_STOPPED && had_triggers &&
			!is_hypertable(checkup->stream->source))
			report_stopped(checkup, table, table->windows);
		else if (table->coverage == COVERAGE_STOPPED && had_triggers &&
				 !chunk_lacks_triggers(checkup->stream, table))
		{
			/* Only the hypertable itself can be altered, and that goes for its chunks too. */
			if (table->relation == checkup->stream->source)
				report_stopped(checkup, table, table->windows);
		}
		else if (table->coverage != COVERAGE_DETACHING)
			to_follow = range_span(to_follow, table->windows);
	}
	if (!range_is_empty(to_follow))
		report(checkup, "unfollowed_writes", to_follow, maintain_statement(checkup));
	report_findings(checkup, CHECK_DETACHES);
}

static void
check_source(const Checkup *checkup)
{
	const char *age = retention_before_seal(checkup->stream);

	check_coverage(checkup);
	if (age != NULL)
		report(checkup, "retention_before_seal", NO_WINDOWS,
			   psprintf("SELECT sqm_alter_stream(%s, seal_after => %s)", checkup->name,
						quote_literal_cstr(age)));
	report_findings(checkup, CHECK_FORMER_NAMES);
	report_findings(checkup, CHECK_EVENT_TRIGGERS);
}

typedef struct GroupCheckup
{
	const Checkup *checkup;
	const Monitor *group;
	List		  *remedies;
} GroupCheckup;

/* A region that has rollups was checked when it got them. */
static void
find_bad_regions(void *argument)
{
	GroupCheckup *found = argument;
	RegionTable	  table = group_table(found->group);
	const char	 *relation = qualified_relation_name(table.relation);
	const char	 *geom = quote_identifier(table.geom_column);

	foreach_ptr (GroupRegion, region, group_regions(found->group, NIL))
	{
		char *row;

		if (region->fault == NULL && (rolled_regions(found->group, &region->slot) != NIL ||
									  group_region_check(region, found->checkup->stream)))
			continue;
		row = psprintf("WHERE %s%s%s", quote_identifier(table.key_column),
					   region->name != NULL ? "::text = " : " IS NULL",
					   region->name != NULL ? quote_literal_cstr(region->name) : "");
		found->remedies = lappend(
			found->remedies,
			region->fault->hint != NULL && strstr(region->fault->hint, "ST_MakeValid") != NULL
				? psprintf("UPDATE %s SET %s = ST_MakeValid(%s) %s", relation, geom, geom, row)
				: psprintf("SELECT * FROM %s %s", relation, row));
	}
}

/* The keys of a group's regions are for those who may read it. */
static void
check_group(const Checkup *checkup, const Monitor *group)
{
	GroupCheckup found = {checkup, group, NIL};

	if (get_rel_name(group->view) == NULL ||
		pg_class_aclcheck(group->view, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return;
	if (run_guarded(checkup->stream->owner, find_bad_regions, &found) != NULL)
		report(checkup, "regions_unreadable", NO_WINDOWS,
			   psprintf("TABLE %s", qualified_relation_name(group->view)));
	foreach_ptr (char, remedy, found.remedies)
		report(checkup, "region_invalid", NO_WINDOWS, remedy);
}

/* Nothing is dirty then, so the backlog does not show it. */
static bool
has_history_to_convert(const Stream *stream)
{
	const Backfill *backfill = backfill_find(stream);

	return backfill != NULL && backfill->is_converting;
}

static bool
maintenance_is_absent(const Stream *stream, Backlog backlog)
{
	TimestampTz long_ago = GetCurrentTimestamp() - PATIENCE;
	bool		has_no_worker = !worker_is_running();
	bool		is_neglected = stream->maintained_at < long_ago;

	return (is_neglected && backlog.since < long_ago) ||
		   (is_neglected && has_no_worker && has_history_to_convert(stream)) ||
		   (has_no_worker && (backlog.rows >= MANY_PENDING_ROWS ||
							  (is_neglected && ageing_is_due(stream, long_ago))));
}

static bool
maintenance_is_behind(Backlog backlog)
{
	return backlog.rows >= TOO_MANY_PENDING_ROWS ||
		   (backlog.rows >= MANY_PENDING_ROWS &&
			backlog.since < GetCurrentTimestamp() - WORKER_PATIENCE);
}

static void
check_upkeep(const Checkup *checkup)
{
	Backlog backlog = stream_backlog(checkup->stream);

	if (maintenance_is_absent(checkup->stream, backlog))
		report(checkup, "maintenance_absent", NO_WINDOWS, maintain_statement(checkup));
	else if (maintenance_is_behind(backlog))
		report(checkup, "maintenance_behind", NO_WINDOWS, maintain_statement(checkup));
	report_findings(checkup, CHECK_FAILURES);
	report_findings(checkup, CHECK_MIRRORS);
	report_findings(checkup, CHECK_SNAPSHOTS);
}

static void
report_shards(void *argument)
{
	const Checkup *checkup = argument;

	foreach_ptr (
		SqlRow, row,
		CATALOG_SQL("SELECT problem, range_merge(range_agg(period)), sum(readings)::bigint, remedy "
					"FROM unnest($1) report, jsonb_to_recordset(report::jsonb) "
					"    h(problem text, period tstzrange, readings bigint, remedy text) "
					"GROUP BY problem, remedy ORDER BY problem, remedy",
					shards_report(checkup->stream, "health")))
		return_row(checkup->fcinfo, row->values, row->nulls);
}

/* The coordinator knows of all else. */
static void
check_shard(const Checkup *checkup)
{
	check_coverage(checkup);
	report_findings(checkup, CHECK_EVENT_TRIGGERS);
	report_findings(checkup, CHECK_RECORDS);
	if (stream_backlog(checkup->stream).since < GetCurrentTimestamp() - PATIENCE)
		report(checkup, "maintenance_absent", NO_WINDOWS, maintain_statement(checkup));
}

PG_FUNCTION_INFO_V1(sqm_stream_health);

Datum
sqm_stream_health(PG_FUNCTION_ARGS)
{
	Stream *stream = visible_stream(PG_GETARG_INT64(0));
	Checkup checkup = {fcinfo, stream, stream ? quote_literal_cstr(stream->name) : NULL};

	InitMaterializedSRF(fcinfo, 0);
	if (stream == NULL)
		return (Datum) 0;
	if (stream->shard != NULL)
	{
		check_shard(&checkup);
		return (Datum) 0;
	}
	if (stream_is_in_place(stream) && in_subtransaction(report_shards, &checkup) != NULL)
		report(&checkup, "shards_failing", NO_WINDOWS, maintain_statement(&checkup));
	if (!OidIsValid(stream->definition_view))
		report(&checkup, "definition_lost", NO_WINDOWS,
			   psprintf("SELECT sqm_drop_stream(%s, cascade => true)", checkup.name));
	else if (stream_is_misplaced(stream))
		report(&checkup, "unfollowed_writes", ALL_WINDOWS, maintain_statement(&checkup));
	else if (OidIsValid(unsupported_relation(stream)))
		report(&checkup, "source_unsupported", NO_WINDOWS,
			   psprintf("SELECT sqm_set_source(%s, NULL)", checkup.name));
	else if (get_rel_name(stream->source) != NULL)
		check_source(&checkup);
	report_findings(&checkup, CHECK_RECORDS);
	foreach_ptr (const Monitor, group, stream_groups(stream))
		check_group(&checkup, group);
	check_upkeep(&checkup);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(sqm_dismiss);

Datum
sqm_dismiss(PG_FUNCTION_ARGS)
{
	const char *codes[PROBLEM_PURGED + 2] = {[PROBLEM_PURGED] = SOURCE_REPLACED};
	char	   *code = TextDatumGetCString(required_argument(fcinfo, 1, "problem"));
	Stream	   *stream = lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK);
	int			choice;

	memcpy(codes, problem_codes, sizeof(char *) * PROBLEM_PURGED);
	choice = choose_option(code, "problem", codes);
	PushActiveSnapshot(GetLatestSnapshot());
	if (stream_is_in_place(stream))
		shards_catch_up(stream,
						choice == PROBLEM_ROWS_SKIPPED ? SHARD_FORGET_SKIPPED : SHARD_MAINTAIN,
						stream->sealed_before);
	if (choice != PROBLEM_PURGED)
		problem_clear(stream, choice);
	else
		stream_save_source(stream); /* which forgets its former names */
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
