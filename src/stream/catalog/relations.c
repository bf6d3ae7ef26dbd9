/* The rows of _sqm_parts and _sqm_followed, beside what PostgreSQL's catalogs say. */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/snapmgr.h"

#include "stream/catalog/relations.h"
#include "stream/catalog/rewrite.h"
#include "stream/catalog/sql.h"

/* The triggers' types are 29, after each row of any write, and 32, after a truncation. */
#define WITH_MEMBERS                                                                                 \
	"WITH RECURSIVE tree(member, is_detaching) AS ("                                                 \
	"    SELECT $2, false UNION SELECT inhrelid, is_detaching OR inhdetachpending "                  \
	"    FROM pg_inherits JOIN tree ON inhparent = member), "                                        \
	"members AS ("                                                                                   \
	"    SELECT member, is_detaching, (SELECT hashtextextended(member || ' ' || CASE "               \
	"        WHEN relkind = 'p' THEN '' "                                                            \
	"        ELSE CASE relpersistence WHEN 'u' THEN $3 ELSE 0 END || ("                              \
	"            SELECT string_agg(concat(' ', oid, ' ', xmin), '' ORDER BY tgname) "                \
	"            FROM pg_trigger WHERE tgrelid = member AND tgenabled = 'A' AND tgqual IS NULL "     \
	"              AND tgattr = '' AND tgfoid = $4 AND encode(tgargs, 'escape') = $1 || E'\\\\000' " \
	"              AND (tgname::text, tgtype) IN (('" CAPTURE_TRIGGER_PREFIX "' || $1, 29), "        \
	"                                             ('" TRUNCATE_TRIGGER_PREFIX "' || $1, 32)) "       \
	"            HAVING count(*) = 2) END, 0) | 1 FROM pg_class WHERE oid = member) AS version "     \
	"    FROM tree) "

#define SELECT_SOURCE_TABLES                                                                       \
	WITH_MEMBERS                                                                                   \
	"SELECT coalesce(member, relation) AS relation, is_detaching, id, first_window, "              \
	"       end_window, version, %s AS followed_version "                                          \
	"FROM members FULL JOIN (SELECT id, relation::oid, first_window, end_window "                  \
	"                        FROM @._sqm_parts WHERE stream = $1) p ON relation = member "         \
	"ORDER BY 1"

#define FOLLOWED_VERSION                                                                           \
	"(SELECT f.version FROM @._sqm_followed f "                                                    \
	" WHERE (f.stream, f.relation) = ($1, coalesce(member, p.relation)))"

/* A crash empties this table along with all other unlogged ones. A standby can read none. */
static SqlArgument
token_since_crash(void)
{
	SqlRow *token;

	if (extension_awaits_update())
		return SQL_INT8(0);
	if (RecoveryInProgress())
		return (SqlArgument){INT8OID, 0, true};
	token = linitial(catalog_sql("SELECT min(token) FROM @._sqm_since_crash", NULL, 0));
	return (SqlArgument){INT8OID, token->values[0], token->nulls[0]};
}

void
coverage_expect_crash(void)
{
	if (token_since_crash().is_null)
		CATALOG_SQL("INSERT INTO @._sqm_since_crash VALUES ($1)", SQL_INT8(GetCurrentTimestamp()));
}

static void *
relation_from_row(const SqlRow *row)
{
	SourceRelation *table = palloc(sizeof(SourceRelation));

	*table =
		(SourceRelation){.relation = row_oid(row, "relation"),
						 .windows = {row_int8(row, "first_window"), row_int8(row, "end_window")},
						 .version = row_int8(row, "version"),
						 .followed_version = row_int8(row, "followed_version")};
	if (row_is_null(row, "is_detaching"))
		table->coverage = COVERAGE_LEFT;
	else if (row_is_null(row, "id"))
	{
		table->coverage = COVERAGE_JOINED;
		table->windows = ALL_WINDOWS;
	}
	else if (DatumGetBool(row_value(row, "is_detaching")))
		table->coverage = COVERAGE_DETACHING;
	else if (table->version == 0)
		table->coverage = COVERAGE_STOPPED;
	else if (table->version != table->followed_version)
		table->coverage = COVERAGE_RESUMED;
	return table;
}

List *
source_relations(const Stream *stream)
{
	return rows_as(CATALOG_SQL(psprintf(SELECT_SOURCE_TABLES,
										extension_awaits_update() ? "version" : FOLLOWED_VERSION),
							   SQL_INT8(stream->id), SQL_OID(stream->source), token_since_crash(),
							   SQL_OID(extension_function("_sqm_capture"))),
				   relation_from_row);
}

int64
relation_version(const Stream *stream, Oid relation)
{
	return row_int8(
		linitial(CATALOG_SQL(WITH_MEMBERS "SELECT version FROM members WHERE member = $2",
							 SQL_INT8(stream->id), SQL_OID(relation), token_since_crash(),
							 SQL_OID(extension_function("_sqm_capture")))),
		"version");
}

bool
coverage_record(const Stream *stream, Oid table, int64 version)
{
	return !extension_awaits_update() &&
		   CATALOG_SQL("INSERT INTO @._sqm_followed AS f VALUES ($1, $2, $3) "
					   "ON CONFLICT (stream, relation) DO UPDATE SET version = $3 "
					   "WHERE f.version <> $3 RETURNING stream",
					   SQL_INT8(stream->id), SQL_OID(table), SQL_INT8(version)) != NIL;
}

bool
stream_is_restored(const Stream *stream)
{
	return OidIsValid(stream->source) && !extension_awaits_update() &&
		   CATALOG_SQL("SELECT FROM @._sqm_followed WHERE stream = $1 AND relation = $2",
					   SQL_INT8(stream->id), SQL_OID(stream->source)) == NIL;
}

uint64
followed_versions(const Stream *stream)
{
	uint64 versions = 0;

	foreach_ptr (SqlRow, row,
				 rows_by_key("_sqm_followed", "_sqm_followed_pkey", SQL_INT8(stream->id)))
		versions ^= (uint64) row_int8(row, "version");
	return versions;
}

static List *
relation_oids(const List *rows)
{
	List *relations = NIL;

	foreach_ptr (SqlRow, row, rows)
		relations = lappend_oid(relations, DatumGetObjectId(first_value(row)));
	return relations;
}

List *
known_relations(int64 stream_id)
{
	return relation_oids(
		CATALOG_SQL("SELECT relation FROM @._sqm_parts WHERE stream = $1", SQL_INT8(stream_id)));
}

List *
known_relations_in(int64 stream_id, WindowRange windows)
{
	return relation_oids(CATALOG_SQL(
		"SELECT relation FROM @._sqm_parts "
		"WHERE stream = $1 AND end_window > $2 AND first_window < $3 ORDER BY relation::oid",
		SQL_INT8(stream_id), SQL_INT8(windows.first), SQL_INT8(windows.end)));
}

bool
relation_insert(const Stream *stream, Oid relation, WindowRange windows)
{
	return CATALOG_SQL("INSERT INTO @._sqm_parts (stream, id, relation, first_window, end_window) "
					   "SELECT $1, $2, $3, $4, $5 WHERE NOT EXISTS ("
					   "    SELECT FROM @._sqm_parts WHERE stream = $1 AND relation::oid = $3 "
					   "    AND first_window <= $4 AND end_window >= $5) RETURNING id",
					   SQL_INT8(stream->id), SQL_INT8(new_object_id()), SQL_OID(relation),
					   SQL_INT8(windows.first), SQL_INT8(windows.end)) != NIL;
}

void
relation_set_windows(const Stream *stream, Oid relation, WindowRange windows)
{
	CATALOG_SQL(
		"UPDATE @._sqm_parts SET first_window = $3, end_window = $4 "
		"WHERE stream = $1 AND relation::oid = $2 AND (first_window, end_window) <> ($3, $4)",
		SQL_INT8(stream->id), SQL_OID(relation), SQL_INT8(windows.first), SQL_INT8(windows.end));
	relation_insert(stream, relation, windows);
}

void
relation_delete(int64 stream_id, Oid relation)
{
	CATALOG_SQL("DELETE FROM @._sqm_parts WHERE stream = $1 AND relation::oid = coalesce($2, 0)",
				SQL_INT8(stream_id), SQL_OID(relation));
	if (!extension_awaits_update())
		CATALOG_SQL("DELETE FROM @._sqm_followed WHERE stream = $1 AND relation = $2",
					SQL_INT8(stream_id), SQL_OID(relation));
}

bool
relations_have_changed(const Stream *stream, WindowRange windows)
{
	bool has_changed = false;

	foreach_ptr (
		SqlRow, row,
		CATALOG_SQL("SELECT id, (SELECT relfilenode FROM pg_class WHERE oid = relation::oid) "
					"    IS DISTINCT FROM pg_relation_filenode(relation::oid) AS has_new_file, "
					"xmax <> 0 AS may_have_left FROM @._sqm_parts "
					"WHERE stream = $1 AND greatest(first_window, $2) < least(end_window, $3)",
					SQL_INT8(stream->id), SQL_INT8(windows.first), SQL_INT8(windows.end)))
	{
		has_changed |= DatumGetBool(row_value(row, "has_new_file"));
		if (!DatumGetBool(row_value(row, "may_have_left")))
			continue;
		PushActiveSnapshot(latest_snapshot());
		has_changed |= CATALOG_SQL("SELECT FROM @._sqm_parts WHERE stream = $1 AND id = $2",
								   SQL_INT8(stream->id), SQL_INT8(row_int8(row, "id"))) == NIL;
		PopActiveSnapshot();
	}
	return has_changed;
}

DirtySet
windows_never_followed(const Stream *stream)
{
	DirtySet windows = {0};

	foreach_ptr (
		SqlRow, row,
		CATALOG_SQL("SELECT first_window, end_window FROM @._sqm_parts p "
					"WHERE stream = $1 AND NOT EXISTS (SELECT FROM @._sqm_followed f WHERE "
					"    (f.stream, f.relation) = (p.stream, p.relation::oid) AND version <> 0)",
					SQL_INT8(stream->id)))
		dirty_add_range(&windows,
						(WindowRange){row_int8(row, "first_window"), row_int8(row, "end_window")});
	return windows;
}
