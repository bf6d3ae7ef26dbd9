/* Comparing the tables of a source, and their triggers, with what its stream knows of them. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "api/compat.h"
#include "stream/source/coverage.h"
#include "stream/capture/footprint.h"
#include "stream/source/kinds.h"
#include "stream/catalog/sql.h"

/* The triggers' types are 29, after each row of any write, and 32, after a truncation. */
#define SELECT_SOURCE_TABLES                                                                         \
	"WITH RECURSIVE tree(member, is_detaching) AS ("                                                 \
	"    SELECT $2, false UNION SELECT inhrelid, is_detaching OR inhdetachpending "                  \
	"    FROM pg_inherits JOIN tree ON inhparent = member), "                                        \
	"members AS ("                                                                                   \
	"    SELECT member, is_detaching, (SELECT hashtextextended(member || ' ' || CASE "               \
	"        WHEN relkind = 'p' THEN '' "                                                            \
	"        ELSE CASE relpersistence WHEN 'u' THEN $3 ELSE 0 END || ("                              \
	"            SELECT string_agg(format(' %%s %%s', oid, xmin), '' ORDER BY tgname) "              \
	"            FROM pg_trigger WHERE tgrelid = member AND tgenabled = 'A' AND tgqual IS NULL "     \
	"              AND tgattr = '' AND tgfoid = $4 AND encode(tgargs, 'escape') = $1 || E'\\\\000' " \
	"              AND (tgname::text, tgtype) IN (('" CAPTURE_TRIGGER_PREFIX "' || $1, 29), "        \
	"                                             ('" TRUNCATE_TRIGGER_PREFIX "' || $1, 32)) "       \
	"            HAVING count(*) = 2) END, 0) | 1 FROM pg_class WHERE oid = member) AS version "     \
	"    FROM tree) "                                                                                \
	"SELECT coalesce(member, relation), is_detaching, id, first_window, end_window, version, %s "    \
	"FROM members FULL JOIN (SELECT id, relation::oid, first_window, end_window "                    \
	"                        FROM @._sqm_parts WHERE stream = $1) p ON relation = member "           \
	"ORDER BY 1"

#define FOLLOWED_VERSION                                                                           \
	"(SELECT f.version FROM @._sqm_followed f WHERE (f.stream, f.relation) = ($1, member))"

/* What this backend last saw of a source. Any change to one of its tables spoils it. */
typedef struct Sighting
{
	int64  stream_id;
	Oid	   definition_view;
	bool   is_current;
	bool   is_all_followed;
	uint64 versions;	/* combined by exclusive or */
	Oid	   unsupported; /* one of the tables, if any is of a refused kind */
	int	   count;
	Oid	   tables[FLEXIBLE_ARRAY_MEMBER]; /* sorted */
} Sighting;

static List	 *sightings = NIL;
static uint64 invalidations = 0;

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

static SourceRelation *
table_from_row(const SqlRow *row)
{
	SourceRelation *table = palloc(sizeof(SourceRelation));
	const Datum *values = row->values;

	*table = (SourceRelation){.relation = DatumGetObjectId(values[0]),
						   .id = DatumGetInt64(values[2]),
						   .windows = {DatumGetInt64(values[3]), DatumGetInt64(values[4])},
						   .version = DatumGetInt64(values[5]),
						   .followed_version = DatumGetInt64(values[6])};
	if (row->nulls[1])
		table->coverage = COVERAGE_LEFT;
	else if (row->nulls[2])
	{
		table->coverage = COVERAGE_JOINED;
		table->windows = ALL_WINDOWS;
	}
	else if (DatumGetBool(values[1]))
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
	List *tables = CATALOG_SQL(
		psprintf(SELECT_SOURCE_TABLES, extension_awaits_update() ? "version" : FOLLOWED_VERSION),
		SQL_INT8(stream->id), SQL_OID(stream->source), token_since_crash(),
		SQL_OID(extension_function("_sqm_capture")));
	ListCell *cell;

	foreach (cell, tables)
		lfirst(cell) = table_from_row(lfirst(cell));
	return tables;
}

static void
notice_change(Datum unused, Oid relation)
{
	ListCell *cell;

	invalidations++;
	foreach (cell, sightings)
	{
		Sighting *sighting = lfirst(cell);

		if (relation == InvalidOid || relation == sighting->definition_view ||
			bsearch(&relation, sighting->tables, sighting->count, sizeof(Oid), oid_cmp))
			sighting->is_current = false;
	}
}

static Sighting *
look_at_source(const Stream *stream)
{
	uint64	  seen = invalidations;
	List	 *tables;
	Sighting *sighting;
	ListCell *cell;

	PushActiveSnapshot(GetLatestSnapshot());
	tables = source_relations(stream);
	PopActiveSnapshot();

	sighting = MemoryContextAlloc(CacheMemoryContext,
								  offsetof(Sighting, tables) + sizeof(Oid) * list_length(tables));
	*sighting =
		(Sighting){stream->id, stream->definition_view, seen == invalidations, true, 0, InvalidOid, 0};
	foreach (cell, tables)
	{
		const SourceRelation *table = lfirst(cell);

		sighting->is_all_followed &= table->coverage == COVERAGE_FOLLOWED;
		sighting->versions ^= (uint64) table->version;
		sighting->tables[sighting->count++] = table->relation;
		if (table->coverage != COVERAGE_LEFT && unsupported_kind(table->relation) != NULL)
			sighting->unsupported = table->relation;
	}
	return sighting;
}

/* Good until the next call. */
static const Sighting *
latest_sighting(const Stream *stream)
{
	static bool	  listening = false;
	Sighting	 *sighting;
	MemoryContext caller;
	ListCell	 *cell;

	if (!listening)
		CacheRegisterRelcacheCallback(notice_change, 0);
	listening = true;
	AcceptInvalidationMessages();
	foreach (cell, sightings)
	{
		sighting = lfirst(cell);
		if (sighting->is_current && sighting->definition_view == stream->definition_view)
			return sighting;
		if (!sighting->is_current)
		{
			sightings = foreach_delete_current(sightings, cell);
			pfree(sighting);
		}
	}
	sighting = look_at_source(stream);
	caller = MemoryContextSwitchTo(CacheMemoryContext);
	sightings = lappend(sightings, sighting);
	MemoryContextSwitchTo(caller);
	return sighting;
}

/* If the snapshot's versions are still the latest, nothing can have stopped in between. */
static bool
is_surely_followed(const Stream *stream)
{
	const Sighting *sighting = latest_sighting(stream);
	SqlRow		   *stored;

	if (!sighting->is_all_followed || extension_awaits_update())
		return false;
	stored = linitial(CATALOG_SQL("SELECT bit_xor(version) FROM @._sqm_followed WHERE stream = $1",
								  SQL_INT8(stream->id)));
	return (uint64) DatumGetInt64(stored->values[0]) == sighting->versions;
}

/* An engine can convert the source itself with no invalidation, so that is asked every time. */
Oid
unsupported_relation(const Stream *stream)
{
	if (!OidIsValid(stream->source) || unsupported_kind(stream->source) != NULL)
		return stream->source;
	return latest_sighting(stream)->unsupported;
}

void
check_source_is_supported(const Stream *stream)
{
	Oid table = unsupported_relation(stream);

	if (OidIsValid(table))
		check_followed_table(stream, table);
}

List *
unfollowed_relations(const Stream *stream)
{
	List	 *tables;
	ListCell *cell;

	if (!OidIsValid(stream->source) || is_surely_followed(stream))
		return NIL;
	tables = source_relations(stream);
	foreach (cell, tables)
		if (((SourceRelation *) lfirst(cell))->coverage == COVERAGE_FOLLOWED)
			tables = foreach_delete_current(tables, cell);
	return tables;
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

void
coverage_forget(int64 stream_id, Oid table)
{
	if (!extension_awaits_update())
		CATALOG_SQL("DELETE FROM @._sqm_followed WHERE stream = $1 AND relation = $2",
					SQL_INT8(stream_id), SQL_OID(table));
}

bool
stream_is_restored(const Stream *stream)
{
	return OidIsValid(stream->source) && !extension_awaits_update() &&
		   CATALOG_SQL("SELECT FROM @._sqm_followed WHERE stream = $1 AND relation = $2",
					   SQL_INT8(stream->id), SQL_OID(stream->source)) == NIL;
}

/* Our triggers fire as the statement ends, so a table that no statement has open owes nothing. */
bool
capture_is_pending(const Stream *stream)
{
	const Sighting *sighting;

	if (!OidIsValid(stream->source) || !TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return false;
	sighting = latest_sighting(stream);
	for (int i = 0; i < sighting->count; i++)
		if (relation_is_being_written(sighting->tables[i]) &&
			AfterTriggerPendingOnRel(sighting->tables[i]))
			return true;
	return false;
}

bool
capture_is_out_of_step(const Stream *stream)
{
	const Footprint *footprint = footprint_find(stream->id);

	return (footprint != NULL && GetActiveSnapshot()->curcid < footprint->next_command) ||
		   capture_is_pending(stream);
}
