/* Recognising TimescaleDB's tables, and the releases that sqm knows. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "stream/source/engine_catalog.h"
#include "stream/source/hypertable.h"
#include "stream/source/hypertable_chunks.h"
#include "stream/source/ordinary.h"

#define TIMESCALEDB_PREFIX "_timescaledb_"
#define COLUMNAR_SCAN_SETTING "timescaledb.enable_columnarscan"
#define CHUNK_SKIPPING_SETTING "timescaledb.enable_chunk_skipping"
#define KNOWN_RELEASE "2.28"

static const Catalog hypertables = {"_timescaledb_catalog",
									"hypertable",
									"hypertable_table_name_schema_name_key",
									F_NAMEEQ,
									{"table_name", "schema_name"}};
static const Catalog continuous_aggregates = {"_timescaledb_catalog",
											  "continuous_agg",
											  "continuous_agg_user_view_schema_user_view_name_key",
											  F_NAMEEQ,
											  {"user_view_schema", "user_view_name"}};

static bool
has_names(const Catalog *catalog, const char *first, const char *second)
{
	NameData names[2];

	if (first == NULL || second == NULL)
		return false;
	namestrcpy(&names[0], first);
	namestrcpy(&names[1], second);
	return catalog_find(catalog, NameGetDatum(&names[0]), NameGetDatum(&names[1])).tuple != NULL;
}

bool
is_hypertable(Oid table)
{
	return OidIsValid(catalog_table(&hypertables)) &&
		   has_names(&hypertables, get_rel_name(table),
					 get_namespace_name(get_rel_namespace(table)));
}

/* The catalog of chunks changes its shape between versions, but a chunk is always a child table. */
Oid
hypertable_of_chunk(Oid table)
{
	Relation	inherits = table_open(InheritsRelationId, AccessShareLock);
	Oid			hypertable = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(inherits, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		if (is_hypertable(((Form_pg_inherits) GETSTRUCT(tuple))->inhparent))
			hypertable = ((Form_pg_inherits) GETSTRUCT(tuple))->inhparent;
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
	return hypertable;
}

Oid
hypertable_cache_proxy(void)
{
	return get_relname_relid("cache_inval_hypertable",
							 get_namespace_oid("_timescaledb_cache", false));
}

static bool
is_internal(const FormData_pg_class *relation)
{
	const char *schema = get_namespace_name(relation->relnamespace);

	return schema != NULL && strncmp(schema, TIMESCALEDB_PREFIX, strlen(TIMESCALEDB_PREFIX)) == 0;
}

static bool
is_continuous_aggregate(const FormData_pg_class *relation)
{
	return relation->relkind == RELKIND_VIEW &&
		   has_names(&continuous_aggregates, get_namespace_name(relation->relnamespace),
					 NameStr(relation->relname));
}

static bool
timescaledb_claims(const FormData_pg_class *relation)
{
	return OidIsValid(catalog_table(&hypertables)) &&
		   (is_hypertable(relation->oid) || is_internal(relation) ||
			is_continuous_aggregate(relation) || OidIsValid(hypertable_of_chunk(relation->oid)));
}

static const char *
release_refusal(void)
{
	const char *version = engine_version("timescaledb");

	if (strncmp(version, KNOWN_RELEASE ".", strlen(KNOWN_RELEASE ".")) != 0)
		return psprintf("a hypertable of TimescaleDB %s, while sqm knows only " KNOWN_RELEASE,
						version);

	/* The tables of 0.1.0 have no place for the versions of chunks. */
	return extension_awaits_update() ? "a hypertable, and so needs ALTER EXTENSION sqm UPDATE"
									 : NULL;
}

static const char *
timescaledb_refusal(const FormData_pg_class *relation)
{
	if (is_continuous_aggregate(relation))
		return "a continuous aggregate of TimescaleDB";
	if (ordinary_kind.refusal(relation) != NULL)
		return ordinary_kind.refusal(relation);
	if (!is_hypertable(relation->oid) && OidIsValid(hypertable_of_chunk(relation->oid)))
		return "a chunk of a TimescaleDB hypertable";
	if (is_internal(relation))
		return "internal to TimescaleDB";
	if (relation->relkind == RELKIND_PARTITIONED_TABLE)
		return "a hypertable that has declarative partitions";
	return release_refusal();
}

bool
is_time_bucket(Oid function)
{
	Oid timescaledb;

	if (function < FirstNormalObjectId || strcmp(get_func_name(function), "time_bucket") != 0)
		return false;
	timescaledb = get_extension_oid("timescaledb", true);
	return OidIsValid(timescaledb) &&
		   getExtensionOfObject(ProcedureRelationId, function) == timescaledb;
}

/* A setting that no library has defined is a placeholder, if it is there at all. */
static bool
setting_is(const char *name, const char *value)
{
	const char *setting = GetConfigOption(name, true, false);

	return setting != NULL && strcmp(setting, value) == 0 &&
		   (GetConfigOptionFlags(name, false) & GUC_CUSTOM_PLACEHOLDER) == 0;
}

bool
timescaledb_shows_all_rows(void)
{
	return setting_is("timescaledb.restoring", "off") && setting_is(COLUMNAR_SCAN_SETTING, "on");
}

void
hypertable_prepare_scan(const Stream *stream)
{
	set_local_option(COLUMNAR_SCAN_SETTING, "on");

	/* It goes by the latest ranges of a chunk's values, which deletes narrow. */
	if (setting_is(CHUNK_SKIPPING_SETTING, "on"))
		set_local_option(CHUNK_SKIPPING_SETTING, "off");
	if (!timescaledb_shows_all_rows())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" cannot read its hypertable while TimescaleDB is restoring or "
					   "not loaded",
					   stream->name),
				errhint("After a restore, call timescaledb_post_restore() and connect again."));
}

static WindowRange
relation_windows(const Stream *stream, Oid relation)
{
	const HypertableChunk *chunk =
		release_refusal() == NULL ? hypertable_chunk(stream, relation) : NULL;

	return chunk != NULL ? chunk->windows : ALL_WINDOWS;
}

static bool
add_triggers(int64 stream_id, Oid relation)
{
	return ordinary_kind.add_triggers(stream_id, relation);
}

/* TimescaleDB copies row triggers to all chunks, also to those that sqm never saw. */
static void
drop_triggers_of_tree(int64 stream_id, Oid relation)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(relation, AccessExclusiveLock, NULL))
		ordinary_kind.drop_triggers(stream_id, lfirst_oid(cell));
}

const SourceKind hypertable_kind = {
	.claims = timescaledb_claims,
	.refusal = timescaledb_refusal,
	.windows = relation_windows,
	.add_triggers = add_triggers,
	.drop_triggers = drop_triggers_of_tree,
};
