/* SQL on sqm's own tables, and the rows that it returns. */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "stream/catalog/rewrite.h"
#include "stream/catalog/sql.h"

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
copy_row(HeapTuple tuple, TupleDesc columns, const NameData *names)
{
	SqlRow *row = palloc(sizeof(SqlRow));

	CHECK_FOR_INTERRUPTS();
	row->names = names;
	row->count = columns->natts;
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

static NameData *
column_names(TupleDesc columns)
{
	NameData *names = palloc(sizeof(NameData) * columns->natts);

	for (int i = 0; i < columns->natts; i++)
		names[i] = TupleDescAttr(columns, i)->attname;
	return names;
}

static List *
copy_rows(const SPITupleTable *result)
{
	NameData *names = column_names(result->tupdesc);
	List	 *rows = NIL;

	for (uint64 i = 0; i < result->numvals; i++)
		rows = lappend(rows, copy_row(result->vals[i], result->tupdesc, names));
	return rows;
}

/* In parallel mode no command can end, and no worker will ever get this copy. */
void
push_snapshot_with_own_writes(void)
{
	if (!IsInParallelMode())
		CommandCounterIncrement();
	PushCopiedSnapshot(GetActiveSnapshot());
	GetActiveSnapshot()->curcid = GetCurrentCommandId(false);
}

List *
rows_by_key(const char *table_name, const char *index_name, SqlArgument value)
{
	Relation table = table_open(get_relname_relid(table_name, extension_schema()), AccessShareLock);
	Relation index = index_open(get_relname_relid(index_name, extension_schema()), AccessShareLock);
	NameData   *names = column_names(RelationGetDescr(table));
	List	   *rows = NIL;
	ScanKeyData key;
	SysScanDesc scan;

	check_not_rewritten(RelationGetRelid(table));
	ScanKeyInit(&key, index->rd_index->indkey.values[0], BTEqualStrategyNumber,
				value.type == TEXTOID ? F_TEXTEQ : F_INT8EQ, value.value);
	push_snapshot_with_own_writes();
	scan = systable_beginscan_ordered(table, index, GetActiveSnapshot(), 1, &key);
	for (HeapTuple tuple; (tuple = systable_getnext_ordered(scan, ForwardScanDirection)) != NULL;)
		rows = lappend(rows, copy_row(tuple, RelationGetDescr(table), names));
	systable_endscan_ordered(scan);
	PopActiveSnapshot();
	index_close(index, NoLock);
	table_close(table, NoLock);
	return rows;
}

static int
find_column(const SqlRow *row, const char *column)
{
	int position = row->count - 1;

	while (position >= 0 && (NameStr(row->names[position])[0] != column[0] ||
							 strcmp(NameStr(row->names[position]), column) != 0))
		position--;
	return position >= 0 && !row->nulls[position] ? position : -1;
}

bool
row_is_null(const SqlRow *row, const char *column)
{
	return find_column(row, column) < 0;
}

Datum
row_value(const SqlRow *row, const char *column)
{
	int position = find_column(row, column);

	return position >= 0 ? row->values[position] : 0;
}

char *
row_text(const SqlRow *row, const char *column)
{
	return row_is_null(row, column) ? NULL : TextDatumGetCString(row_value(row, column));
}

List *
rows_as(List *rows, void *(*convert)(const SqlRow *row))
{
	ListCell *cell;

	foreach (cell, rows)
		lfirst(cell) = convert(lfirst(cell));
	return rows;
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
	ListCell *relation;

	foreach_ptr (CachedPlanSource, cachedplansource, SPI_plan_get_plan_sources(plan))
		foreach (relation, cachedplansource->relationOids)
			check_not_rewritten(lfirst_oid(relation));
}

bool
citus_is_loaded(void)
{
	static int is_loaded = -1;

	/* It can only be preloaded, and must come first. */
	if (is_loaded < 0)
		is_loaded = GetConfigOption("citus.version", true, false) != NULL;
	return is_loaded;
}

void
pin_output_formats(void)
{
	set_local_option("datestyle", "ISO");
	set_local_option("intervalstyle", "postgres");
	set_local_option("extra_float_digits", "3");
}

char *
datum_text(Oid type, Datum value)
{
	Oid	 output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	return OidOutputFunctionCall(output, value);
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

	/* Citus hides shards from queries of pg_class, and refuses commands about their triggers. */
	if (citus_is_loaded())
	{
		set_local_option("citus.override_table_visibility", "off");
		set_local_option("citus.enable_unsafe_triggers", "on");
	}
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
	push_snapshot_with_own_writes();
	status = SPI_execute_snapshot(plan, values, nulls, GetActiveSnapshot(), InvalidSnapshot,
								  IsInParallelMode(), true, 0);
	PopActiveSnapshot();
	check_tables(plan);
	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));

	MemoryContextSwitchTo(caller);
	if (SPI_tuptable != NULL)
		rows = copy_rows(SPI_tuptable);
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

List *
role_sql(Oid role, const char *sql)
{
	return run_sql(role, sql, NULL, 0);
}

void
view_sql(Oid role, const char *sql)
{
	SavedRole saved = role_assume(role);

	if (citus_is_loaded())
		set_local_option("citus.enable_ddl_propagation", "off");
	run_sql(role, sql, NULL, 0);
	role_restore(saved);
}
