/* sqm_health: whatever makes a stream differ from its source, or slow. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "api/arguments.h"
#include "stream/source/coverage.h"
#include "stream/catalog/problems.h"
#include "stream/catalog/sql.h"
#include "stream/source/columns.h"
#include "stream/maintain/order.h"
#include "stream/commands/results.h"
#include "stream/store/pending.h"

/* Work that has waited this long is not being done. */
#define PATIENCE (5 * USECS_PER_MINUTE)

/* With no worker, this many pending rows slow reads down however new they are. */
#define MANY_PENDING_ROWS 1000

#define SOURCE_REPLACED "source_replaced"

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

/* The statement gives the function's columns, from the stream's id and its name. */
static void
report_rows(const Checkup *checkup, const char *sql)
{
	ListCell *cell;

	foreach (cell, CATALOG_SQL(sql, SQL_INT8(checkup->stream->id), SQL_TEXT(checkup->name)))
		return_row(checkup->fcinfo, ((SqlRow *) lfirst(cell))->values,
				   ((SqlRow *) lfirst(cell))->nulls);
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
	ListCell   *cell;

	foreach (cell, unfollowed_relations(checkup->stream))
	{
		const SourceRelation *table = lfirst(cell);
		bool			   exists = get_rel_name(table->relation) != NULL;

		if (range_is_empty(table->windows))
			continue;
		if (table->coverage == COVERAGE_STOPPED && exists)
			report_stopped(checkup, table, table->windows);
		else if (table->coverage != COVERAGE_DETACHING)
			to_follow = range_span(to_follow, table->windows);
	}
	if (!range_is_empty(to_follow))
		report(checkup, "unfollowed_writes", to_follow, maintain_statement(checkup));
	report_rows(checkup,
				"SELECT 'detach_unfinished', NULL::tstzrange, NULL::bigint, "
				"       format('ALTER TABLE %s DETACH PARTITION %s FINALIZE', "
				"              inhparent::regclass, inhrelid::regclass) "
				"FROM pg_inherits WHERE inhdetachpending "
				"AND inhparent IN (SELECT relation::oid FROM @._sqm_parts WHERE stream = $1)");
}

static void
check_source(const Checkup *checkup)
{
	check_coverage(checkup);
	report_rows(checkup, "SELECT '" SOURCE_REPLACED "', NULL::tstzrange, NULL::bigint, "
						 "       format('SELECT sqm_set_source(%s, %L)', $2, c.oid::regclass) "
						 "FROM @._sqm_streams s CROSS JOIN unnest(former_names) former "
						 "JOIN pg_class c ON c.oid = to_regclass(former) AND c.oid <> source::oid "
						 "AND relkind IN ('r', 'p') WHERE s.id = $1");
	report_rows(checkup, "SELECT 'event_trigger_disabled', NULL::tstzrange, NULL::bigint, "
						 "       format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', evtname) "
						 "FROM pg_event_trigger WHERE starts_with(evtname, '_sqm_') "
						 "AND evtenabled <> 'A' ORDER BY evtname");
}

static void
check_records(const Checkup *checkup)
{
	report_rows(checkup,
				"SELECT problem, range_merge(range_agg(periods)), sum(readings)::bigint, "
				"       CASE WHEN range_agg(periods) IS NOT NULL "
				"       AND (SELECT source IS NOT NULL FROM @._sqm_streams WHERE id = $1) THEN "
				"       format('SELECT sqm_reload(%s, p) FROM unnest(%L::tstzmultirange) p', "
				"              $2, range_agg(periods)) END "
				"FROM @._sqm_problems WHERE stream = $1 AND problem <> 'purged' GROUP BY problem "
				"HAVING sum(readings) > 0 OR range_agg(periods) IS NOT NULL ORDER BY problem");
}

static bool
maintenance_is_absent(const Stream *stream)
{
	TimestampTz long_ago = GetCurrentTimestamp() - PATIENCE;
	Backlog		backlog = stream_backlog(stream);
	SqlRow	   *state = linitial(
			CATALOG_SQL("SELECT @._sqm_worker_pid() IS NULL, coalesce(maintained_at < $2, true) "
							"FROM @._sqm_streams WHERE id = $1",
						SQL_INT8(stream->id), SQL_TIMESTAMPTZ(long_ago)));
	bool has_no_worker = DatumGetBool(state->values[0]);
	bool is_neglected = DatumGetBool(state->values[1]);

	return (is_neglected && backlog.since < long_ago) ||
		   (has_no_worker && (backlog.rows >= MANY_PENDING_ROWS ||
							  (is_neglected && stream_was_due_to_age(stream, long_ago))));
}

static void
check_upkeep(const Checkup *checkup)
{
	if (maintenance_is_absent(checkup->stream))
		report(checkup, "maintenance_absent", NO_WINDOWS, maintain_statement(checkup));
	report_rows(checkup,
				"SELECT DISTINCT 'maintenance_failing', NULL::tstzrange, NULL::bigint, "
				"       format('CALL sqm_maintain(%s)', $2) FROM ("
				"    SELECT stream FROM @._sqm_failures UNION ALL "
				"    SELECT stream FROM @._sqm_nodes WHERE mirror_error IS NOT NULL) failing "
				"WHERE stream = $1");

	/* Dead pending rows pile up with each transaction that such a snapshot outlives. */
	report_rows(
		checkup,
		"SELECT 'old_snapshot', NULL::tstzrange, NULL::bigint, remedy FROM ("
		"    SELECT greatest(age(backend_xmin), age(backend_xid)), xact_start, "
		"           format('SELECT pg_terminate_backend(%s)', pid) FROM pg_stat_activity "
		"    WHERE (datname = current_database() AND backend_type = 'client backend') "
		"       OR backend_type = 'walsender' "
		"    UNION ALL SELECT age(transaction), prepared, format('COMMIT PREPARED %L', gid) "
		"    FROM pg_prepared_xacts WHERE database = current_database() "
		"    UNION ALL SELECT age(xmin), NULL, NULL FROM pg_replication_slots"
		") holders(outlived, since, remedy) "
		"WHERE outlived >= 50000 OR (outlived >= 1000 AND since < now() - interval '5 minutes') "
		"ORDER BY outlived DESC LIMIT 1");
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
	if (!OidIsValid(stream->definition_view))
		report(&checkup, "definition_lost", NO_WINDOWS,
			   psprintf("SELECT sqm_drop_stream(%s, cascade => true)", checkup.name));
	else if (OidIsValid(unsupported_relation(stream)))
		report(&checkup, "source_unsupported", NO_WINDOWS,
			   psprintf("SELECT sqm_set_source(%s, NULL)", checkup.name));
	else if (get_rel_name(stream->source) != NULL)
		check_source(&checkup);
	check_records(&checkup);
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
	if (choice != PROBLEM_PURGED)
		problem_clear(stream, choice);
	else
		CATALOG_SQL("UPDATE @._sqm_streams SET former_names = NULL WHERE id = $1",
					SQL_INT8(stream->id));
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
