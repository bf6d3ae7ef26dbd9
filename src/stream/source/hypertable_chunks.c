/* From TimescaleDB's catalogs to the coverage of a hypertable's chunks. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "core/random.h"
#include "stream/source/hypertable.h"
#include "stream/source/hypertable_chunks.h"
#include "stream/source/kinds.h"
#include "stream/source/layout.h"
#include "stream/source/ordinary.h"

#define STORAGE_BITS INT64CONST(0xFFFFFFFF)

/* Of a chunk's catalog row: it is compressed, and has other rows too. */
#define IS_PARTIAL "status & 8 <> 0"

/* TimescaleDB counts microseconds from 1970. */
#define UNIX_EPOCH_USECS ((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY)

/* How far a timestamp in one zone can be from the same one in another. */
#define WIDEST_ZONE_GAP (26 * USECS_PER_HOUR)

/*
 * $1 is the hypertable and $2 the stream's time column. Compressed rows are stored in a table and
 * its file. A chunk that has none goes by its catalog row, which each compression replaces.
 */
#define SELECT_CHUNKS                                                                                 \
	"SELECT r.oid AS relation, c.id, s.*, z.oid AS compressed, z.relnatts::int8 AS batch_columns, "   \
	"       hashtextextended(coalesce(z.oid || ' ' || z.relfilenode, c.row_version), 0) AS storage, " \
	"       CASE WHEN " IS_PARTIAL " THEN hashtextextended(c.row_version, 0) | 1 END AS partial, "    \
	"       r.relfilenode = r.oid AND z.oid IS NULL AS is_unwritten "                                 \
	"FROM pg_inherits JOIN pg_class r ON r.oid = inhrelid "                                           \
	"JOIN pg_namespace n ON n.oid = r.relnamespace CROSS JOIN LATERAL ("                              \
	"    SELECT id, hypertable_id, status, concat(xmin, ctid) AS row_version "                        \
	"    FROM _timescaledb_catalog.chunk "                                                            \
	"    WHERE schema_name = n.nspname AND table_name = r.relname OFFSET 0) c "                       \
	"LEFT JOIN _timescaledb_catalog.dimension d ON d.hypertable_id = c.hypertable_id "                \
	"    AND d.column_name = $2::name AND d.partitioning_func IS NULL "                               \
	"    AND d.column_type IN ('timestamp'::regtype, 'timestamptz'::regtype) "                        \
	"CROSS JOIN LATERAL ("                                                                            \
	"    SELECT sum(id) AS slices, "                                                                  \
	"           min(range_start) FILTER (WHERE dimension_id = d.id) AS range_start, "                 \
	"           max(range_end) FILTER (WHERE dimension_id = d.id) AS range_end "                      \
	"    FROM _timescaledb_catalog.dimension_slice WHERE chunk_id = c.id) s "                         \
	"LEFT JOIN _timescaledb_catalog.compression_settings o ON o.relid = r.oid "                       \
	"LEFT JOIN pg_class z ON z.oid = o.compress_relid "                                               \
	"WHERE inhparent = $1 "

/* The window of a slice's bound, moved outwards by more than any zone's offset. */
static int64
slice_window(const Stream *stream, int64 bound, int direction)
{
	TimestampTz instant;

	if (bound < MIN_TIMESTAMP + UNIX_EPOCH_USECS + 2 * USECS_PER_DAY ||
		bound > END_TIMESTAMP - 2 * USECS_PER_DAY)
		return direction < 0 ? BEFORE_ALL_WINDOWS : AFTER_ALL_WINDOWS;
	instant = bound - UNIX_EPOCH_USECS + (stream->timezone != NULL ? direction * USECS_PER_DAY : 0);
	return direction < 0 ? stream_window_at(stream, instant)
						 : stream_window_at(stream, instant - 1) + 1;
}

static HypertableChunk *
chunk_from_row(const Stream *stream, const SqlRow *row)
{
	HypertableChunk *chunk = palloc(sizeof(HypertableChunk));

	*chunk = (HypertableChunk){.relation = row_oid(row, "relation"),
							   .id = DatumGetInt32(row_value(row, "id")),
							   .windows = ALL_WINDOWS,
							   .slices = row_int8(row, "slices"),
							   .compressed = row_oid(row, "compressed"),
							   .batch_columns = row_int8(row, "batch_columns"),
							   .storage = row_int8(row, "storage") & STORAGE_BITS,
							   .partial = row_int8(row, "partial"),
							   .is_unwritten = DatumGetBool(row_value(row, "is_unwritten"))};
	if (!row_is_null(row, "range_start"))
		chunk->windows = (WindowRange){slice_window(stream, row_int8(row, "range_start"), -1),
									   slice_window(stream, row_int8(row, "range_end"), 1)};
	return chunk;
}

/* The plans are kept while the catalogs grow, so they must go by indexes from the start. */
static SavedRole
plan_by_indexes(void)
{
	SavedRole saved = role_assume(extension_owner());

	set_local_option("enable_seqscan", "off");
	set_local_option("enable_hashjoin", "off");
	set_local_option("enable_mergejoin", "off");
	set_local_option("enable_material", "off");
	set_local_option("join_collapse_limit", "1");
	set_local_option("jit", "off");
	return saved;
}

/* In order of OID. With a relation, only that one. */
static List *
read_chunks(const Stream *stream, Oid relation)
{
	SqlArgument arguments[] = {SQL_OID(stream->source),
							   SQL_TEXT(stream_layout(stream)->names[COLUMN_TIME]),
							   SQL_OID(relation)};
	SavedRole	saved = plan_by_indexes();
	List	   *chunks = catalog_sql(OidIsValid(relation) ? SELECT_CHUNKS "AND inhrelid = $3"
														  : SELECT_CHUNKS "ORDER BY 1",
							   arguments, lengthof(arguments));
	ListCell *cell;

	role_restore(saved);
	foreach (cell, chunks)
		lfirst(cell) = chunk_from_row(stream, lfirst(cell));
	return chunks;
}

HypertableChunk *
hypertable_chunk(const Stream *stream, Oid relation)
{
	List *chunks = read_chunks(stream, relation);

	return chunks != NIL ? linitial(chunks) : NULL;
}

bool
has_compressed_chunks(Oid source)
{
	return is_hypertable(source) && relation_refusal(source) == NULL &&
		   CATALOG_SQL(
			   "SELECT FROM pg_inherits JOIN _timescaledb_catalog.compression_settings "
			   "ON relid = inhrelid WHERE inhparent = $1 AND compress_relid IS NOT NULL LIMIT 1",
			   SQL_OID(source)) != NIL;
}

static int
compare_with_chunk(const void *relation, const void *cell)
{
	return oid_cmp(relation,
				   &((const HypertableChunk *) lfirst((const ListCell *) cell))->relation);
}

static const HypertableChunk *
find_chunk(const List *chunks, Oid relation)
{
	const ListCell *cell = chunks == NIL ? NULL
										 : bsearch(&relation, chunks->elements, list_length(chunks),
												   sizeof(ListCell), compare_with_chunk);

	return cell != NULL ? lfirst(cell) : NULL;
}

int64
chunk_version(const HypertableChunk *chunk, int64 triggers)
{
	uint64 hash = random_mix((uint64) triggers + (uint64) chunk->slices);

	return triggers == 0 ? 0 : ((int64) hash & ~STORAGE_BITS) | (STORAGE_BITS + 1) | chunk->storage;
}

/*
 * Whether no compressed row of a chunk can ever have been truncated, which spares reading it again
 * after the one compression that most chunks see. Its compressed table must have its first file,
 * come from compress_chunk, which alone freezes rows, and be the only one that it has had. Such
 * tables draw their numbers as chunks do, so an earlier one would have left a gap.
 */
static bool
was_only_compressed(const HypertableChunk *chunk)
{
	return OidIsValid(chunk->compressed) &&
		   CATALOG_SQL(
			   "SELECT FROM _timescaledb_catalog.compression_chunk_size "
			   "WHERE chunk_id = $1 AND numrows_frozen_immediately > 0 "
			   "AND (SELECT relfilenode = oid FROM pg_class WHERE oid = $2) "
			   "AND (SELECT max(last) - $1 = count(*) FROM ("
			   "    SELECT compressed_chunk_id FROM _timescaledb_catalog.chunk WHERE id = $1"
			   "    ) own(last) JOIN _timescaledb_catalog.chunk ON id > $1 AND id <= last)",
			   SQL_INT4(chunk->id), SQL_OID(chunk->compressed)) != NIL;
}

static void
judge_chunk(SourceRelation *table, const HypertableChunk *chunk)
{
	table->bounds = chunk->windows;
	table->compressed = chunk->compressed;
	table->version = chunk_version(chunk, table->version);
	if (table->coverage == COVERAGE_JOINED)
	{
		table->windows = chunk->windows;
		return;
	}
	table->windows = range_span(table->windows, chunk->windows);
	if (table->version == 0)
		table->coverage = COVERAGE_STOPPED;
	else if (((table->version ^ table->followed_version) & ~STORAGE_BITS) != 0)
		table->coverage = COVERAGE_RESUMED;
	else if (table->version != table->followed_version && !was_only_compressed(chunk))
		table->coverage = COVERAGE_REWRITTEN;
	else
		table->coverage = COVERAGE_FOLLOWED;
}

/* A row with the age at which the hypertable's policy drops rows, or none if it has no policy. */
static const SqlRow *
retention_policy(const Stream *stream)
{
	List *rows =
		CATALOG_SQL("SELECT CASE jsonb_typeof(config -> 'drop_after') WHEN 'string' "
					"       THEN (config ->> 'drop_after')::interval END AS drop_after "
					"FROM _timescaledb_catalog.bgw_job j "
					"JOIN _timescaledb_catalog.hypertable h ON h.id = j.hypertable_id "
					"WHERE (h.schema_name, h.table_name) = ($1, $2) "
					"AND (proc_schema, proc_name) = ('_timescaledb_functions', 'policy_retention')",
					SQL_TEXT(get_namespace_name(get_rel_namespace(stream->source))),
					SQL_TEXT(get_rel_name(stream->source)));

	return rows != NIL ? linitial(rows) : NULL;
}

static bool
is_longer(const Interval *a, const Interval *b)
{
	return DatumGetBool(DirectFunctionCall2(interval_gt, PointerGetDatum(a), PointerGetDatum(b)));
}

const char *
retention_before_seal(const Stream *stream)
{
	const Interval *needed = stream->seal_after != NULL ? stream->seal_after : stream->retention;
	const SqlRow   *policy =
		  needed != NULL && is_hypertable(stream->source) ? retention_policy(stream) : NULL;

	if (policy == NULL || row_is_null(policy, "drop_after") ||
		!is_longer(needed, row_interval(policy, "drop_after")))
		return NULL;
	return DatumGetCString(DirectFunctionCall1(interval_out, row_value(policy, "drop_after")));
}

/*
 * The time by which a chunk must have ended for a policy to have dropped it, past seal_after. The
 * policy counts days and months in a zone of its own, so it can be a little ahead of the seal.
 */
static TimestampTz
purged_until(const Stream *stream)
{
	const SqlRow   *policy = stream->seal_after != NULL ? retention_policy(stream) : NULL;
	const Interval *age = stream->seal_after;
	int64			slack = stream->unit_window;

	if (policy == NULL)
		return DT_NOBEGIN;
	if (!row_is_null(policy, "drop_after") && !is_longer(age, row_interval(policy, "drop_after")))
		age = row_interval(policy, "drop_after");
	slack += age->month != 0 ? 4 * USECS_PER_DAY : age->day != 0 ? USECS_PER_HOUR : 0;
	slack += stream->timezone != NULL ? WIDEST_ZONE_GAP : 0;
	return instant_of_age(GetCurrentTimestamp(), age) + slack;
}

static bool
is_merged(const SourceRelation *left, const List *tables)
{
	foreach_ptr (const SourceRelation, table, tables)
		if (table->coverage == COVERAGE_RESUMED && table->followed_version != 0 &&
			table->bounds.first != BEFORE_ALL_WINDOWS &&
			table->bounds.first <= left->windows.first && table->bounds.end >= left->windows.end)
			return true;
	return false;
}

/* When a chunk was dropped cannot be known. If a policy was due to, it is taken to have done it. */
void
judge_departures(const Stream *stream, const List *tables)
{
	TimestampTz until = 0;

	foreach_ptr (SourceRelation, table, tables)
	{
		Period period;

		if (table->coverage != COVERAGE_LEFT || get_rel_name(table->relation) != NULL)
			continue;
		table->is_merged = is_merged(table, tables);
		if (until == 0)
			until = purged_until(stream);
		period = relation_period(stream, table->windows);
		if (table->is_merged || table->followed_version == 0 || period.end > until)
			continue;
		table->coverage = COVERAGE_PURGED;
		table->windows = NO_WINDOWS;
		table->bounds = (WindowRange){stream_window_at(stream, period.start),
									  stream_window_at(stream, period.end - 1) + 1};
	}
}

List *
hypertable_relations(const Stream *stream)
{
	List *tables = source_relations(stream);
	List *chunks = read_chunks(stream, InvalidOid);

	foreach_ptr (SourceRelation, table, tables)
	{
		const HypertableChunk *chunk = find_chunk(chunks, table->relation);

		/* A child that the catalog lacks, as amid a restore, can hold any time. */
		if (chunk != NULL)
			judge_chunk(table, chunk);
		else if (table->coverage != COVERAGE_LEFT)
			table->windows = table->bounds = ALL_WINDOWS;
	}
	return tables;
}

static bool
overlaps(const HypertableChunk *chunk, WindowRange windows)
{
	return !range_is_empty(range_intersection(chunk->windows, windows));
}

static int64
partial_chunks_hash(void)
{
	return row_int8(
		linitial(CATALOG_SQL("SELECT bit_xor(hashtextextended(concat(xmin, ctid), $1)) AS hash "
							 "FROM _timescaledb_catalog.chunk WHERE " IS_PARTIAL,
							 SQL_INT8(0))),
		"hash");
}

bool
partial_chunks_have_changed(void)
{
	int64 before = partial_chunks_hash();
	int64 latest;

	PushActiveSnapshot(latest_snapshot());
	latest = partial_chunks_hash();
	PopActiveSnapshot();
	return latest != before;
}

/* A new sparse index has no values in older versions of the batches, so plans filter those out. */
static bool
hides_older_rows(const HypertableChunk *then, const HypertableChunk *now)
{
	return now->slices != then->slices || now->storage != then->storage ||
		   now->batch_columns != then->batch_columns ||
		   (then->partial != 0 && now->partial != then->partial);
}

bool
chunks_have_changed(const Stream *stream, Oid relation, WindowRange windows)
{
	List *before = read_chunks(stream, relation);
	List *latest;

	PushActiveSnapshot(latest_snapshot());
	latest = read_chunks(stream, relation);
	PopActiveSnapshot();
	foreach_ptr (const HypertableChunk, then, before)
	{
		const HypertableChunk *now = find_chunk(latest, then->relation);

		if (now == NULL ? overlaps(then, windows)
						: (overlaps(then, windows) || overlaps(now, windows)) &&
							  hides_older_rows(then, now))
			return true;
	}

	/* Compressed rows are frozen, and so are shown to every snapshot. */
	foreach_ptr (const HypertableChunk, now, latest)
		if (overlaps(now, windows) && find_chunk(before, now->relation) == NULL &&
			(OidIsValid(now->compressed) || has_visible_rows(now->relation)))
			return true;
	return false;
}
