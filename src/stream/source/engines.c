/* Looking into the catalogs of Citus. */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "stream/source/engine_catalog.h"
#include "stream/source/engines.h"
#include "stream/source/ordinary.h"

/* Citus shortens a long name to make room for a shard's number, but never to less than this. */
#define CITUS_KEPT_NAME_BYTES 28

static const Catalog citus_tables = {"pg_catalog",
									 "pg_dist_partition",
									 "pg_dist_partition_logical_relid_index",
									 F_OIDEQ,
									 {"logicalrelid"}};
static const Catalog citus_shards = {
	"pg_catalog", "pg_dist_shard", "pg_dist_shard_shardid_index", F_INT8EQ, {"shardid"}};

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
citus_claims(const FormData_pg_class *relation)
{
	return citus_kind(relation) != NULL;
}

static void
drop_triggers(int64 stream_id, Oid relation)
{
	ordinary_kind.drop_triggers(stream_id, relation);
}

const SourceKind distributed_kind = {
	.claims = citus_claims, .refusal = citus_kind, .drop_triggers = drop_triggers};
