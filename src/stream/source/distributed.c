/* Creating, keeping and dropping store tables and markers. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "stream/source/distributed.h"
#include "stream/source/engines.h"
#include "stream/source/kinds.h"
#include "stream/source/layout.h"

/* Colocated tables must agree in the type and the collation of their keys. */
static char *
key_type(Oid source)
{
	AttrNumber column = citus_distribution_column(source);

	if (column == InvalidAttrNumber)
		return "int";
	return TextDatumGetCString(first_value(
		linitial(CATALOG_SQL("SELECT concat(format_type(atttypid, -1), "
							 "              ' COLLATE ' || nullif(attcollation, 0)::regcollation) "
							 "FROM pg_attribute WHERE attrelid = $1 AND attnum = $2",
							 SQL_OID(source), SQL_INT4(column)))));
}

typedef struct Colocation
{
	Oid			owner;
	const char *sql;
} Colocation;

static void
colocate_sequentially(void *colocation)
{
	citus_sql(((Colocation *) colocation)->owner, ((Colocation *) colocation)->sql);
}

/* Citus refuses to do this sequentially after a parallel query, and cannot be asked if there was
 * one. */
static void
colocate(const Stream *stream, const char *table)
{
	bool	   has_key = citus_distribution_column(stream->source) != InvalidAttrNumber;
	Colocation colocation = {
		stream->owner,
		citus_keeps_local(stream->source)
			? psprintf("SELECT citus_add_local_table_to_metadata(%s)", quote_literal_cstr(table))
			: psprintf("SELECT create_distributed_table(%s, %s, colocate_with => %s)",
					   quote_literal_cstr(table), has_key ? "'key'" : "NULL",
					   quote_literal_cstr(qualified_relation_name(stream->source)))};
	SavedRole saved;

	if (!has_key)
		colocate_sequentially(&colocation);
	if (!has_key || in_subtransaction(colocate_sequentially, &colocation) == NULL)
		return;
	saved = role_assume(citus_acting_role(stream->owner));
	set_local_option("citus.multi_shard_modify_mode", "parallel");
	user_sql(colocation.sql);
	role_restore(saved);
}

static void
give_table(const char *table, Oid from, Oid to)
{
	citus_sql(from, psprintf("ALTER TABLE %s OWNER TO %s", table,
							 quote_identifier(GetUserNameFromId(to, false))));
}

/* Sealed history would go with no sign. sqm's direct writes fire no trigger, nor does a move. */
static void
guard_rows(const Stream *stream, const char *table)
{
	citus_sql(stream->owner,
			  psprintf("CREATE TRIGGER " STORE_GUARD_PREFIX "rows BEFORE UPDATE OR DELETE ON %s "
					   "FOR EACH ROW EXECUTE FUNCTION @._sqm_guard_store()",
					   table));
	citus_sql(stream->owner,
			  psprintf("CREATE TRIGGER " STORE_GUARD_PREFIX "table BEFORE TRUNCATE ON %s "
					   "EXECUTE FUNCTION @._sqm_guard_store()",
					   table));
}

/* Citus moves a shard as its owner, who must own all beside it and be able to create them. */
Oid
store_table_create(const Stream *stream)
{
	Oid	  schema = get_rel_namespace(stream->source);
	char *name = psprintf(STORE_TABLE_PREFIX "%lld", (long long) stream->id);
	char *table = quote_qualified_identifier(get_namespace_name(schema), name);

	citus_sql(
		stream->owner,
		psprintf("CREATE TABLE %s (kind bigint, a bigint, b bigint, c bigint, d bigint, e bigint, "
				 "    payload bytea, key %s, PRIMARY KEY (kind, a, b, c, d, e, key)) USING heap "
				 "WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.01)",
				 table, key_type(stream->source)));
	give_table(table, stream->owner, stream->owner);

	/* In a distributed schema it has its shard by now, and Citus would not pass this on. */
	if (!citus_manages(get_relname_relid(name, schema)))
		citus_sql(stream->owner,
				  psprintf("ALTER TABLE %s ALTER payload SET STORAGE EXTERNAL", table));
	if (!citus_colocates(stream->source, get_relname_relid(name, schema)))
		colocate(stream, table);
	guard_rows(stream, table);
	return get_relname_relid(name, schema);
}

void
store_table_drop(Oid table)
{
	char *sql;

	if (get_rel_name(table) == NULL)
		return;
	sql = psprintf("DROP TABLE %s", qualified_relation_name(table));
	if (citus_manages(table))
		citus_sql(relation_owner(table), sql);
	else
		role_sql(relation_owner(table), sql);
}

void
store_table_follow_owner(const Stream *stream)
{
	Oid table = stream->store_table;

	if (get_rel_name(table) != NULL && relation_owner(table) != relation_owner(stream->source) &&
		citus_manages(table))
		give_table(qualified_relation_name(table), relation_owner(table),
				   relation_owner(stream->source));
}

/* Citus does not copy a grant on a system column, so each node makes its own. */
void
store_tables_guard(void)
{
	List *commands = catalog_sql(
		"WITH stores AS ("
		"    SELECT c.oid::regclass AS store, relowner, relacl FROM pg_class c "
		"    JOIN pg_attribute ON attrelid = c.oid AND attname = 'kind' "
		"    WHERE relname ~ '^" STORE_TABLE_PREFIX
		"[0-9_]+$' AND relkind = 'r' AND relpersistence <> 't') "
		"SELECT format('REVOKE ALL ON %s FROM %s CASCADE', store, string_agg(DISTINCT "
		"              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')) "
		"FROM stores, aclexplode(relacl) WHERE grantee <> relowner GROUP BY store "
		"UNION ALL SELECT format('GRANT SELECT (kind, tableoid) ON %s TO PUBLIC', store) FROM stores "
		"WHERE NOT (has_column_privilege('public', store, 'kind', 'SELECT') "
		"           AND has_column_privilege('public', store, 'tableoid', 'SELECT'))",
		NULL, 0);

	/* That command comes here again, for the next. */
	if (commands != NIL)
		view_sql(extension_owner(), TextDatumGetCString(first_value(linitial(commands))));
}

static char *
marker_name(int64 stream_id)
{
	return psprintf(MARKER_PREFIX "%lld", (long long) stream_id);
}

char *
stream_definition(const Stream *stream)
{
	return shard_definition(stream, stream_columns(stream));
}

void
marker_create(const Stream *stream)
{
	citus_sql(stream->owner,
			  psprintf("CREATE TRIGGER %s AFTER UPDATE ON %s WHEN (%s IS NULL) "
					   "EXECUTE FUNCTION @._sqm_mark_shards(%s)",
					   marker_name(stream->id), qualified_relation_name(stream->source),
					   citus_wakening_constant(), quote_literal_cstr(stream_definition(stream))));
}

void
marker_drop(int64 stream_id, Oid table)
{
	citus_drop_trigger(table, marker_name(stream_id));
}

#define ARGUMENTS "convert_to($3, getdatabaseencoding()) || decode('00', 'hex')"
#define IS_OUTDATED_MARKER "tgrelid = $1 AND tgname = $2::name AND tgargs <> " ARGUMENTS

static bool
on_outdated_marker(const Stream *stream, const char *sql)
{
	return CATALOG_SQL(sql, SQL_OID(stream->source), SQL_TEXT(marker_name(stream->id)),
					   SQL_TEXT(stream_definition(stream))) != NIL;
}

bool
marker_is_current(const Stream *stream)
{
	return !on_outdated_marker(stream, "SELECT FROM pg_trigger WHERE " IS_OUTDATED_MARKER);
}

/* Replacing the trigger would stop the source's writers, at every seal. Nothing caches this text.
 */
void
marker_refresh(const Stream *stream)
{
	on_outdated_marker(stream,
					   "UPDATE pg_trigger SET tgargs = " ARGUMENTS " WHERE " IS_OUTDATED_MARKER);
}

bool
stream_is_in_place(const Stream *stream)
{
	return stream_is_distributed(stream) && citus_colocates(stream->source, stream->store_table) &&
		   citus_refusal(stream->source) == NULL && !stream_is_restored(stream);
}

bool
stream_is_misplaced(const Stream *stream)
{
	if (extension_awaits_update() || get_rel_name(stream->source) == NULL)
		return false;
	if (citus_manages(stream->source))
		return citus_refusal(stream->source) == NULL && !stream_is_in_place(stream);
	return stream_is_distributed(stream) && relation_refusal(stream->source) == NULL;
}
