/* Looking into the catalogs of Citus. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/primnodes.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "stream/source/engine_catalog.h"
#include "stream/source/engines.h"
#include "stream/source/ordinary.h"

/* Citus shortens a long name to make room for a shard's number, but never to less than this. */
#define CITUS_KEPT_NAME_BYTES 28

/* How it moves, splits and converts tables is known of these releases. */
#define KNOWN_VERSIONS "13."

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

static CatalogRow
find_table(Oid table)
{
	return catalog_find(&citus_tables, ObjectIdGetDatum(table), 0);
}

bool
citus_manages(Oid table)
{
	return find_table(table).tuple != NULL;
}

/* Nothing but its name ties a shard to its table. */
bool
citus_is_shard(Oid relation)
{
	const char *name = get_rel_name(relation);
	int64		shard_id = name != NULL ? citus_name_suffix(name) : -1;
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
	return table_name != NULL && get_rel_namespace(table) == get_rel_namespace(relation) &&
		   strncmp(name, table_name, Min(strlen(table_name), CITUS_KEPT_NAME_BYTES)) == 0;
}

static const char *
engine_refusal(CatalogRow table)
{
	const char *version = engine_version("citus");
	char		method;
	char		replication;

	if (strncmp(version, KNOWN_VERSIONS, strlen(KNOWN_VERSIONS)) != 0)
		return psprintf("a table of Citus %s, a version that sqm does not know", version);
	method = DatumGetChar(catalog_value(table, "partmethod"));
	replication = DatumGetChar(catalog_value(table, "repmodel"));

	/* Of tables without a distribution column, only reference tables commit in two phases. */
	if (method == 'n' && replication == 't')
		return "a reference table of Citus";
	if (method != 'n' && method != 'h')
		return "a table that Citus distributes by range or by appending";
	return replication != 's' ? "a table of Citus whose shards can have replicas" : NULL;
}

const char *
citus_refusal(Oid table)
{
	const char *refusal = engine_refusal(find_table(table));
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));

	if (tuple == NULL)
		return refusal;
	if (refusal == NULL)
		refusal = ordinary_kind.refusal((Form_pg_class) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	return refusal;
}

/* Local tables have the number 0. A table that Citus does not manage has -1. */
static int32
colocation_of(Oid table)
{
	CatalogRow row = find_table(table);

	return row.tuple != NULL ? DatumGetInt32(catalog_value(row, "colocationid")) : -1;
}

bool
citus_keeps_local(Oid table)
{
	return colocation_of(table) == 0;
}

bool
citus_colocates(Oid table, Oid other)
{
	int32 colocation = colocation_of(table);

	return colocation >= 0 && colocation == colocation_of(other);
}

bool
citus_has_just_changed(Oid table)
{
	HeapTuple row = find_table(table).tuple;

	return row != NULL && TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
}

AttrNumber
citus_distribution_column(Oid table)
{
	CatalogRow row = find_table(table);

	if (DatumGetChar(catalog_value(row, "partmethod")) == 'n')
		return InvalidAttrNumber;
	return castNode(Var, stringToNode(TextDatumGetCString(catalog_value(row, "partkey"))))
		->varattno;
}

Oid
citus_acting_role(Oid owner)
{
	return has_privs_of_role(GetUserId(), owner) ? GetUserId() : owner;
}

List *
citus_sql(Oid owner, const char *sql)
{
	SavedRole saved = role_assume(citus_acting_role(owner));
	List	 *rows;

	set_local_option("citus.multi_shard_modify_mode", "sequential");
	set_local_option("citus.enable_ddl_propagation", "on");
	set_local_option("client_min_messages", "warning");
	rows = user_sql(sql);
	role_restore(saved);
	return rows;
}

/* A shard may lack what its table has. */
void
citus_drop_trigger(Oid table, const char *name)
{
	char *sql;

	if (get_rel_name(table) == NULL || !OidIsValid(get_trigger_oid(table, name, true)))
		return;
	sql = psprintf("DROP TRIGGER IF EXISTS %s ON %s", quote_identifier(name),
				   qualified_relation_name(table));
	if (citus_manages(table))
		citus_sql(relation_owner(table), sql);
	else
		catalog_sql(sql, NULL, 0);
}

void
citus_disown_view(Oid view)
{
	if (citus_is_installed())
		CATALOG_SQL(
			"DELETE FROM pg_dist_object WHERE classid = 'pg_class'::regclass AND objid = $1",
			SQL_OID(view));
}

char *
citus_wakening_constant(void)
{
	return psprintf("%s::%s.sqm_sketch",
					quote_literal_cstr(TextDatumGetCString(first_value(
						linitial(catalog_sql("SELECT @.sqm_agg(0::float8)::text", NULL, 0))))),
					quote_identifier(get_namespace_name(extension_schema())));
}

static bool
citus_claims(const FormData_pg_class *relation)
{
	return citus_manages(relation->oid);
}

static const char *
citus_kind(const FormData_pg_class *relation)
{
	const char *refusal = citus_refusal(relation->oid);

	if (refusal != NULL)
		return refusal;
	return citus_keeps_local(relation->oid) ? "a local table that Citus manages"
											: "a distributed table of Citus";
}

/* Citus has copied them to the shards, and to the table on each node. */
static void
drop_triggers(int64 stream_id, Oid relation)
{
	citus_drop_trigger(relation, psprintf(CAPTURE_TRIGGER_PREFIX "%lld", (long long) stream_id));
	citus_drop_trigger(relation, psprintf(TRUNCATE_TRIGGER_PREFIX "%lld", (long long) stream_id));
}

const SourceKind distributed_kind = {
	.claims = citus_claims, .refusal = citus_kind, .drop_triggers = drop_triggers};
