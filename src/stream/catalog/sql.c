/* SQL on sqm's own tables, and changes of role. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "stream/catalog/rewrite.h"
#include "stream/catalog/sql.h"

/* Good until the table of streams is dropped, given away or altered, as every update does. */
static struct
{
	Oid	 streams_table;
	Oid	 schema;
	Oid	 owner;
	bool awaits_update;
} installation;

static void
forget_installation(Datum unused, Oid relation)
{
	if (relation == InvalidOid || relation == installation.streams_table)
		installation.streams_table = InvalidOid;
}

static void
find_installation(void)
{
	static bool listening = false;
	Relation	extensions;
	ScanKeyData name;
	SysScanDesc scan;
	HeapTuple	tuple;
	Datum		version;
	bool		is_null;

	if (OidIsValid(installation.streams_table))
		return;
	if (!listening)
		CacheRegisterRelcacheCallback(forget_installation, 0);
	listening = true;

	extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyInit(&name, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("sqm"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &name);
	tuple = systable_getnext(scan);
	if (tuple == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"sqm\" is not installed in this database"));
	installation.schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
	installation.owner = ((Form_pg_extension) GETSTRUCT(tuple))->extowner;
	version =
		heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null);
	installation.awaits_update = strcmp(TextDatumGetCString(version), "0.1.0") == 0;
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	installation.streams_table = get_relname_relid("_sqm_streams", installation.schema);
}

bool
extension_exists(void)
{
	return OidIsValid(get_extension_oid("sqm", true));
}

Oid
extension_function(const char *name)
{
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						   PointerGetDatum(buildoidvector(NULL, 0)),
						   ObjectIdGetDatum(extension_schema()));
}

Oid
extension_schema(void)
{
	find_installation();
	return installation.schema;
}

Oid
extension_owner(void)
{
	find_installation();
	return installation.owner;
}

bool
extension_awaits_update(void)
{
	find_installation();
	return installation.awaits_update;
}

char *
qualified_relation_name(Oid relation)
{
	char *name = get_rel_name(relation);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation));
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name);
}

SavedRole
role_assume(Oid role)
{
	SavedRole saved;

	GetUserIdAndSecContext(&saved.user, &saved.security_context);
	SetUserIdAndSecContext(role, saved.security_context | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	saved.settings_level = NewGUCNestLevel();
	set_local_option("search_path", "pg_catalog, pg_temp");
	return saved;
}

void
set_local_option(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void
role_restore(SavedRole saved)
{
	AtEOXact_GUC(false, saved.settings_level);
	SetUserIdAndSecContext(saved.user, saved.security_context);
}

/* Write the extension's schema for each "@." outside quotes. */
static char *
qualify(const char *sql)
{
	const char	  *schema = quote_identifier(get_namespace_name(extension_schema()));
	char		   quote = '\0';
	StringInfoData qualified;

	initStringInfo(&qualified);
	for (const char *at = sql; *at != '\0'; at++)
	{
		if (*at == quote)
			quote = '\0';
		else if (quote == '\0' && (*at == '"' || *at == '\''))
			quote = *at;

		if (quote == '\0' && at[0] == '@' && at[1] == '.')
			appendStringInfoString(&qualified, schema);
		else
			appendStringInfoChar(&qualified, *at);
	}
	return qualified.data;
}

static SqlRow *
copy_row(HeapTuple tuple, TupleDesc columns)
{
	SqlRow *row = palloc(sizeof(SqlRow));

	row->values = palloc(sizeof(Datum) * columns->natts);
	row->nulls = palloc(sizeof(bool) * columns->natts);
	heap_deform_tuple(tuple, columns, row->values, row->nulls);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (row->nulls[i])
			row->values[i] = 0;
		else if (column->attlen == -1)
			row->values[i] = PointerGetDatum(PG_DETOAST_DATUM_COPY(row->values[i]));
		else
			row->values[i] = datumCopy(row->values[i], column->attbyval, column->attlen);
	}
	return row;
}

typedef struct KeptPlan
{
	uint32	   hash;
	SPIPlanPtr plan;
	char	   key[FLEXIBLE_ARRAY_MEMBER]; /* the types of the arguments, and the statement */
} KeptPlan;

/* Statements with arguments are few. Those without may be DDL, which never comes twice. */
static SPIPlanPtr
plan_for(const char *sql, Oid *types, int count)
{
	static List	  *plans = NIL;
	StringInfoData key;
	uint32		   hash;
	KeptPlan	  *kept;
	SPIPlanPtr	   plan;
	MemoryContext  caller;
	ListCell	  *cell;

	if (count == 0)
		return SPI_prepare(sql, 0, NULL);
	initStringInfo(&key);
	for (int i = 0; i < count; i++)
		appendStringInfo(&key, "%u ", types[i]);
	appendStringInfoString(&key, sql);
	hash = hash_bytes((const uint8 *) key.data, key.len);
	foreach (cell, plans)
	{
		kept = lfirst(cell);
		if (kept->hash == hash && strcmp(kept->key, key.data) == 0)
			return kept->plan;
	}

	plan = SPI_prepare_cursor(sql, count, types, CURSOR_OPT_GENERIC_PLAN);
	caller = MemoryContextSwitchTo(CacheMemoryContext);
	kept = palloc(offsetof(KeptPlan, key) + key.len + 1);
	kept->hash = hash;
	kept->plan = plan;
	memcpy(kept->key, key.data, key.len + 1);
	SPI_keepplan(plan);
	plans = lappend(plans, kept);
	MemoryContextSwitchTo(caller);
	return plan;
}

/* Running the statement has locked them. */
static void
check_tables(SPIPlanPtr plan)
{
	ListCell *statement;
	ListCell *relation;

	foreach (statement, SPI_plan_get_plan_sources(plan))
		foreach (relation, ((CachedPlanSource *) lfirst(statement))->relationOids)
			check_not_rewritten(lfirst_oid(relation));
}

static List *
run_sql(Oid role, const char *sql, const SqlArgument *arguments, int count)
{
	MemoryContext caller = CurrentMemoryContext;
	SavedRole	  saved = role_assume(role);
	List		 *rows = NIL;
	Oid			 *types;
	Datum		 *values;
	char		 *nulls;
	SPIPlanPtr	  plan;
	int			  status;

	SPI_connect();
	types = palloc(sizeof(Oid) * count);
	values = palloc(sizeof(Datum) * count);
	nulls = palloc(count);
	for (int i = 0; i < count; i++)
	{
		types[i] = arguments[i].type;
		values[i] = arguments[i].value;
		nulls[i] = arguments[i].is_null ? 'n' : ' ';
	}
	plan = plan_for(qualify(sql), types, count);
	status = SPI_execute_snapshot(plan, values, nulls, GetActiveSnapshot(), InvalidSnapshot, false,
								  true, 0);
	check_tables(plan);
	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));

	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; SPI_tuptable != NULL && i < SPI_tuptable->numvals; i++)
		rows = lappend(rows, copy_row(SPI_tuptable->vals[i], SPI_tuptable->tupdesc));
	SPI_finish();
	role_restore(saved);
	return rows;
}

List *
catalog_sql(const char *sql, const SqlArgument *arguments, int count)
{
	return run_sql(extension_owner(), sql, arguments, count);
}

List *
user_sql(const char *sql)
{
	return run_sql(GetUserId(), sql, NULL, 0);
}

void
view_sql(Oid role, const char *sql)
{
	static const char *const propagation = "citus.enable_ddl_propagation";
	SavedRole				 saved = role_assume(role);

	if (GetConfigOption(propagation, true, false) != NULL)
		set_local_option(propagation, "off");
	run_sql(role, sql, NULL, 0);
	role_restore(saved);
}

int64
new_object_id(void)
{
	uint64 bits;

	if (!pg_strong_random(&bits, sizeof(bits)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a random id"));
	return (int64) (bits >> 1 | 1);
}

void
check_object_name(const char *kind, const char *name)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s name must have 1 to %d bytes, not %zu", kind, NAMEDATALEN - 1,
					   strlen(name)));
}
