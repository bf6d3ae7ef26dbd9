/* Keeping snapshots from tables of sqm that were rewritten under them. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "stream/catalog/rewrite.h"
#include "stream/catalog/extension.h"
#include "stream/catalog/sql.h"

#define PRIVATE_PREFIX "_sqm_"

static bool
is_private_table(Form_pg_class relation)
{
	return relation->relkind == RELKIND_RELATION &&
		   strncmp(NameStr(relation->relname), PRIVATE_PREFIX, strlen(PRIVATE_PREFIX)) == 0 &&
		   relation->relnamespace == extension_schema();
}

static FormData_pg_class
scan_for_relation(Oid table)
{
	Relation		  classes = table_open(RelationRelationId, AccessShareLock);
	ScanKeyData		  key;
	SysScanDesc		  scan;
	HeapTuple		  tuple;
	FormData_pg_class row = {0};

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(table));
	push_snapshot_with_own_writes();
	scan = systable_beginscan(classes, ClassOidIndexId, true, GetActiveSnapshot(), 1, &key);
	tuple = systable_getnext(scan);
	if (tuple != NULL)
		memcpy(&row, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
	systable_endscan(scan);
	PopActiveSnapshot();
	table_close(classes, AccessShareLock);
	return row;
}

/* Nearly always the snapshot shows the current row of pg_class, which saves a scan. */
static bool
is_shown(HeapTuple current)
{
	TransactionId creator = HeapTupleHeaderGetXmin(current->t_data);

	return !XidInMVCCSnapshot(creator, GetActiveSnapshot()) ||
		   TransactionIdIsCurrentTransactionId(creator);
}

Oid
owner_in_snapshot(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Oid owner = tuple != NULL && is_shown(tuple) ? ((Form_pg_class) GETSTRUCT(tuple))->relowner
												 : scan_for_relation(relation).relowner;

	if (tuple != NULL)
		ReleaseSysCache(tuple);
	return owner;
}

void
check_not_rewritten(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Oid		  file = InvalidOid;
	Oid		  current_file;

	if (tuple == NULL)
		return;
	current_file = ((Form_pg_class) GETSTRUCT(tuple))->relfilenode;
	if (!is_shown(tuple) && is_private_table((Form_pg_class) GETSTRUCT(tuple)))
		file = scan_for_relation(relation).relfilenode;
	ReleaseSysCache(tuple);
	if (OidIsValid(file) && file != current_file)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not read table %s due to a concurrent rewrite", get_rel_name(relation)),
			errdetail("It was rewritten after this snapshot was taken."), errhint("Try again."));
}

static void
hold_table(const char *name)
{
	LockRelationOid(get_relname_relid(name, extension_schema()), AccessShareLock);
}

static void
hold_definition_tables(void)
{
	hold_table("_sqm_streams");
	hold_table("_sqm_monitors");
	hold_table("_sqm_parts");
	if (extension_awaits_update())
		return;
	hold_table("_sqm_followed");
	hold_table("_sqm_problems");
	hold_table("_sqm_shapes");
}

void
hold_sketch_tables(void)
{
	hold_table("_sqm_pending");
	hold_table("_sqm_marks");
	hold_table("_sqm_blocks");
	if (extension_awaits_update())
		return;
	hold_table("_sqm_detail");
	hold_table("_sqm_places");
	hold_table("_sqm_drained");
	hold_table("_sqm_regions");
	hold_table("_sqm_backfills");
}

/* A snapshot for the catalogs is as new, and may be taken while a query runs in parallel. */
Snapshot
latest_snapshot(void)
{
	if (!IsInParallelMode())
		return GetLatestSnapshot();
	InvalidateCatalogSnapshot();
	return GetCatalogSnapshot(RelationRelationId);
}

Snapshot
fresh_snapshot(void)
{
	hold_definition_tables();
	return latest_snapshot();
}
