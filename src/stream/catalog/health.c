/* The rows of sqm_health that the catalogs alone can give. */
#include "postgres.h"

#include "stream/catalog/problems.h"
#include "stream/catalog/sql.h"

/* $1 is the stream's id, and $2 its name as a literal. */
static const char *const statements[] = {
	[CHECK_DETACHES] =
		"SELECT 'detach_unfinished', NULL::tstzrange, NULL::bigint, "
		"       format('ALTER TABLE %s DETACH PARTITION %s FINALIZE', "
		"              inhparent::regclass, inhrelid::regclass) "
		"FROM pg_inherits WHERE inhdetachpending "
		"AND inhparent IN (SELECT relation::oid FROM @._sqm_parts WHERE stream = $1)",
	[CHECK_FORMER_NAMES] =
		"SELECT '" SOURCE_REPLACED "', NULL::tstzrange, NULL::bigint, "
		"       format('SELECT sqm_set_source(%s, %L)', $2, c.oid::regclass) "
		"FROM @._sqm_streams s CROSS JOIN unnest(former_names) former "
		"JOIN pg_class c ON c.oid = to_regclass(former) AND c.oid <> source::oid "
		"AND relkind IN ('r', 'p') WHERE s.id = $1",
	[CHECK_EVENT_TRIGGERS] = "SELECT 'event_trigger_disabled', NULL::tstzrange, NULL::bigint, "
							 "       format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', evtname) "
							 "FROM pg_event_trigger WHERE starts_with(evtname, '_sqm_') "
							 "AND evtenabled <> 'A' ORDER BY evtname",
	[CHECK_RECORDS] =
		"SELECT problem, range_merge(range_agg(periods)), sum(readings)::bigint, "
		"       CASE WHEN range_agg(periods) IS NOT NULL "
		"       AND (SELECT source IS NOT NULL FROM @._sqm_streams WHERE id = $1) THEN "
		"       format('SELECT sqm_reload(%s, p) FROM unnest(%L::tstzmultirange) p', "
		"              $2, range_agg(periods)) END "
		"FROM @._sqm_problems WHERE stream = $1 AND problem !~ '^(purged|gap_)' GROUP BY problem "
		"HAVING sum(readings) > 0 OR range_agg(periods) IS NOT NULL ORDER BY problem",
	[CHECK_FAILURES] =
		"SELECT DISTINCT 'maintenance_failing', NULL::tstzrange, NULL::bigint, "
		"       format('CALL sqm_maintain(%s)', $2) FROM ("
		"    SELECT stream FROM @._sqm_failures UNION ALL "
		"    SELECT stream FROM @._sqm_nodes WHERE mirror_error IS NOT NULL) failing "
		"WHERE stream = $1",
	[CHECK_MIRRORS] = "SELECT 'mirrors_inherited', NULL::tstzrange, NULL::bigint, "
					  "       format('SELECT sqm_adopt_mirrors(%s)', $2) "
					  "FROM @._sqm_nodes WHERE stream = $1 AND (home_system, home_database) <> "
					  "    (SELECT system_identifier, oid FROM pg_control_system(), pg_database "
					  "     WHERE datname = current_database()) LIMIT 1",

	/* Dead pending rows pile up with each transaction that such a snapshot outlives. */
	[CHECK_SNAPSHOTS] =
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
		"ORDER BY outlived DESC LIMIT 1",
};

List *
health_findings(const Stream *stream, HealthCheck check)
{
	return CATALOG_SQL(statements[check], SQL_INT8(stream->id),
					   SQL_TEXT(quote_literal_cstr(stream->name)));
}
