/* Looking into the catalogs of TimescaleDB and Citus. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "stream/source/engines.h"
#include "stream/source/ordinary.h"

#define TIMESCALEDB_PREFIX "_timescaledb_"

/* Citus shortens a long name to make room for a shard's number, but never to less than this. */
#define CITUS_KEPT_NAME_BYTES 28

/* A table of an engine's catalog, and the unique index by which it is searched. */
typedef struct Catalog
{
	const char	*schema;
	const char	*table;
	const char	*index;
	RegProcedure equality;
	const char	*keys[2];
} Catalog;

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
static const Catalog citus_tables = {"pg_catalog",
									 "pg_dist_partition",
									 "pg_dist_partition_logical_relid_index",
									 F_OIDEQ,
									 {"logicalrelid"}};
static const Catalog citus_shards = {
	"pg_catalog", "pg_dist_shard", "pg_dist_shard_shardid_index", F_INT8EQ, {"shardid"}};

typedef struct CatalogRow
{
	Oid		  table;
	TupleDesc shape;
	HeapTuple tuple; /* NULL if there is no such row */
} CatalogRow;

static Oid
catalog_table(const Catalog *catalog)
{
	Oid schema = get_namespace_oid(catalog->schema, true);

	return OidIsValid(schema) ? get_relname_relid(catalog->table, schema) : InvalidOid;
}

/* Columns go by name, since their places differ between an engine's versions. */
static AttrNumber
catalog_column(Oid table, const char *name)
{
	AttrNumber column = get_attnum(table, name);

	if (column == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot tell which tables are plain, because \"%s\" has no column \"%s\"",
					   get_rel_name(table), name),
				errdetail("sqm does not know this version of TimescaleDB or Citus."));
	return column;
}

/* As for PostgreSQL's own catalogs, this sees the latest commits and needs no rights. */
static CatalogRow
catalog_find(const Catalog *catalog, Datum first_key, Datum second_key)
{
	CatalogRow	row = {.table = catalog_table(catalog)};
	Relation	table = OidIsValid(row.table) ? try_table_open(row.table, AccessShareLock) : NULL;
	Datum		values[] = {first_key, second_key};
	int			key_count = catalog->keys[1] == NULL ? 1 : 2;
	ScanKeyData keys[2];
	SysScanDesc scan;
	Oid			index;

	if (table == NULL)
		return row;
	for (int i = 0; i < key_count; i++)
		ScanKeyInit(&keys[i], catalog_column(row.table, catalog->keys[i]), BTEqualStrategyNumber,
					catalog->equality, values[i]);
	index = get_relname_relid(catalog->index, RelationGetNamespace(table));
	scan = systable_beginscan(table, index, OidIsValid(index), NULL, key_count, keys);
	row.tuple = heap_copytuple(systable_getnext(scan));
	if (row.tuple != NULL)
		row.shape = CreateTupleDescCopyConstr(RelationGetDescr(table));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return row;
}

/* Only for columns that are NOT NULL. */
static Datum
catalog_value(CatalogRow row, const char *column)
{
	bool is_null;

	return heap_getattr(row.tuple, catalog_column(row.table, column), row.shape, &is_null);
}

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

static bool
is_hypertable(Oid table)
{
	return has_names(&hypertables, get_rel_name(table),
					 get_namespace_name(get_rel_namespace(table)));
}

/* The catalog of chunks changes its shape between versions, but a chunk is always a child table. */
static bool
inherits_from_hypertable(Oid table)
{
	Relation	inherits = table_open(InheritsRelationId, AccessShareLock);
	bool		found = false;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(inherits, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while (!found && (tuple = systable_getnext(scan)) != NULL)
		found = is_hypertable(((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
	return found;
}

static const char *
timescaledb_kind(const FormData_pg_class *relation)
{
	const char *schema;

	if (!OidIsValid(catalog_table(&hypertables)))
		return NULL;
	schema = get_namespace_name(relation->relnamespace);
	if (relation->relkind == RELKIND_VIEW &&
		has_names(&continuous_aggregates, schema, NameStr(relation->relname)))
		return "a continuous aggregate of TimescaleDB";
	if (is_hypertable(relation->oid))
		return "a hypertable of TimescaleDB";
	if (inherits_from_hypertable(relation->oid))
		return "a chunk of a TimescaleDB hypertable";
	if (schema != NULL && strncmp(schema, TIMESCALEDB_PREFIX, strlen(TIMESCALEDB_PREFIX)) == 0)
		return "internal to TimescaleDB";
	return NULL;
}

bool
citus_is_installed(void)
{
	return OidIsValid(catalog_table(&citus_tables));
}

void
citus_disown_view(Oid view)
{
	if (citus_is_installed())
		CATALOG_SQL(
			"DELETE FROM pg_dist_object WHERE classid = 'pg_class'::regclass AND objid = $1",
			SQL_OID(view));
}

int64
citus_name_suffix(const char *name)
{
	const char *separator = strrchr(name, '_');
	size_t		digits = separator == NULL ? 0 : strspn(separator + 1, "0123456789");

	/* Any number of 18 digits fits in an int64. */
	if (digits == 0 || digits > 18 || separator[digits + 1] != '\0')
		return -1;
	return pg_strtoint64(separator + 1);
}

/* Nothing but its name ties a shard to its table. */
static bool
is_shard(const FormData_pg_class *relation)
{
	const char *name = NameStr(relation->relname);
	int64		shard_id = citus_name_suffix(name);
	CatalogRow	shard;
	Oid			table;
	const char *table_name;

	if (shard_id < 0)
		return false;
	shard = catalog_find(&citus_shards, Int64GetDatum(shard_id), 0);
	if (shard.tuple == NULL)
		return false;
	table = DatumGetObjectId(catalog_value(shard, "logicalrelid"));
	table_name = get_rel_name(table);
	return table_name != NULL && get_rel_namespace(table) == relation->relnamespace &&
		   strncmp(name, table_name, Min(strlen(table_name), CITUS_KEPT_NAME_BYTES)) == 0;
}

static const char *
citus_kind(const FormData_pg_class *relation)
{
	CatalogRow table = catalog_find(&citus_tables, ObjectIdGetDatum(relation->oid), 0);

	if (!OidIsValid(table.table))
		return NULL;
	if (table.tuple == NULL)
		return is_shard(relation) ? "a shard of a Citus table" : NULL;

	/* Of tables without a distribution column, only reference tables commit in two phases. */
	if (DatumGetChar(catalog_value(table, "partmethod")) != 'n')
		return "a distributed table of Citus";
	if (DatumGetChar(catalog_value(table, "repmodel")) == 't')
		return "a reference table of Citus";
	if (DatumGetInt32(catalog_value(table, "colocationid")) != 0)
		return "a distributed table of Citus";
	return "a local table that Citus manages";
}

static bool
timescaledb_claims(const FormData_pg_class *relation)
{
	return timescaledb_kind(relation) != NULL;
}

static bool
citus_claims(const FormData_pg_class *relation)
{
	return citus_kind(relation) != NULL;
}

/* TimescaleDB copies a hypertable's row triggers to its chunks. */
static void
drop_triggers_of_tree(int64 stream_id, Oid relation)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(relation, AccessExclusiveLock, NULL))
		ordinary_kind.drop_triggers(stream_id, lfirst_oid(cell));
}

const SourceKind hypertable_kind = {.claims = timescaledb_claims,
									.refusal = timescaledb_kind,
									.drop_triggers = drop_triggers_of_tree};
const SourceKind distributed_kind = {
	.claims = citus_claims, .refusal = citus_kind, .drop_triggers = drop_triggers_of_tree};
