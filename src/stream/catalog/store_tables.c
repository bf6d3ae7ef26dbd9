/* Direct access to the tables that hold sketches, detail and invalidations. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/itup.h"
#include "access/table.h"
#include "access/xlog.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "access/relscan.h"

#include "stream/catalog/rewrite.h"
#include "stream/catalog/shard_store.h"
#include "stream/catalog/sql.h"
#include "stream/catalog/store_tables.h"

/* Larger batches only miss the processor's caches more. */
#define MAX_BATCH_MEMORY ((size_t) 64 << 20)

static const struct
{
	const char *name;
	const char *index;
	int			columns;
} tables[] = {
	[PENDING_TABLE] = {"_sqm_pending", "_sqm_pending_pkey", 7},
	[INVALIDATIONS_TABLE] = {"_sqm_marks", "_sqm_marks_pkey", 5},
	[BLOCKS_TABLE] = {"_sqm_blocks", "_sqm_blocks_pkey", 7},
	[DETAIL_TABLE] = {"_sqm_detail", "_sqm_detail_pkey", 7},
	[PLACES_TABLE] = {"_sqm_places", "_sqm_places_pkey", 3},
	[DRAINED_TABLE] = {"_sqm_drained", "_sqm_drained_pkey", 4},
};

/* Transaction ids mean nothing on another node, so the record of drains stays behind. */
static const ShardRowKind shard_kinds[lengthof(tables)] = {
	[PENDING_TABLE] = SHARD_PENDING, [INVALIDATIONS_TABLE] = SHARD_INVALIDATION,
	[BLOCKS_TABLE] = SHARD_BLOCK,	 [DETAIL_TABLE] = SHARD_DETAIL,
	[PLACES_TABLE] = SHARD_PLACES,
};

static bool
is_in_shard_store(StoreTable table, int64 store)
{
	return is_shard_stream(store) && shard_kinds[table] != 0;
}

static Relation
open_table(StoreTable table, LOCKMODE mode)
{
	Relation relation = table_open(get_relname_relid(tables[table].name, extension_schema()), mode);

	if (RelationGetNumberOfAttributes(relation) != tables[table].columns)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %s does not match the sqm library", tables[table].name),
				errhint("Run ALTER EXTENSION sqm UPDATE."));
	return relation;
}

/*
 * CatalogTupleInsert and CatalogTupleDelete fire no triggers, and serve only plain
 * indexes. So once a table has more than sqm gave it, such as the trigger by which
 * pg_repack learns of changes, it is written by SQL. Call with it locked for writing.
 */
static bool
has_additions(Relation table)
{
	List *indexes = RelationGetIndexList(table);
	bool  found = list_length(indexes) != 1;

	list_free(indexes);
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const char *name = table->trigdesc->triggers[i].tgname;

		found |= strcmp(name, "check_writer") != 0 && strcmp(name, "ignore_replication") != 0;
	}
	return found;
}

static void
insert_by_sql(Relation table, const Datum *values, const bool *nulls)
{
	TupleDesc	   columns = RelationGetDescr(table);
	SqlArgument	   arguments[MAX_STORE_COLUMNS];
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "INSERT INTO @.%s VALUES (", RelationGetRelationName(table));
	for (int i = 0; i < columns->natts; i++)
	{
		arguments[i] = (SqlArgument){TupleDescAttr(columns, i)->atttypid, values[i], nulls[i]};
		appendStringInfo(&sql, "$%d%c", i + 1, i + 1 < columns->natts ? ',' : ')');
	}

	/* It reads nothing, so a rewrite since the writer's own snapshot is no reason to fail. */
	PushActiveSnapshot(GetLatestSnapshot());
	catalog_sql(sql.data, arguments, columns->natts);
	PopActiveSnapshot();
	pfree(sql.data);
}

static void
delete_by_sql(const TableCursor *cursor)
{
	char *sql =
		psprintf("DELETE FROM @.%s WHERE ctid = $1", RelationGetRelationName(cursor->table));

	PushActiveSnapshot(cursor->snapshot);
	CATALOG_SQL(sql, {TIDOID, PointerGetDatum(&cursor->tuple->t_self), false});
	PopActiveSnapshot();
	pfree(sql);
}

/* A scan has a fixed number of keys, so a shorter key repeats its last. */
static void
set_keys(ScanKeyData *keys, int key_count, const int64 *key, int count)
{
	for (int i = 0; i < key_count; i++)
		if (i < count - 1)
			ScanKeyInit(&keys[i], i + 1, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(key[i]));
		else
			ScanKeyInit(&keys[i], count, BTGreaterEqualStrategyNumber, F_INT8GE,
						Int64GetDatum(key[count - 1]));
}

static ScanKeyData *
with_kind(const TableCursor *cursor, ScanKeyData *keys)
{
	if (cursor->kind != 0)
		keys[0].sk_argument = Int64GetDatum(cursor->kind);
	return keys;
}

static TableCursor
open_shard(Oid store, ShardRowKind kind)
{
	Relation table = shard_store_open(store, AccessShareLock);

	return (TableCursor){
		.table = table, .index = index_open(primary_key_of(table), AccessShareLock), .kind = kind};
}

static TableCursor
open_store(StoreTable table, int64 store)
{
	TableCursor cursor = {0};

	if (is_in_shard_store(table, store))
		return open_shard(shard_store(store), shard_kinds[table]);
	cursor.table = open_table(table, AccessShareLock);
	cursor.index =
		index_open(get_relname_relid(tables[table].index, extension_schema()), AccessShareLock);
	return cursor;
}

static TableCursor
begin_scan(TableCursor cursor, ScanKeyData *keys, int count, bool sees_all)
{
	check_not_rewritten(RelationGetRelid(cursor.table));
	push_snapshot_with_own_writes();
	cursor.snapshot = RegisterSnapshot(GetActiveSnapshot());
	PopActiveSnapshot();
	cursor.scan = systable_beginscan_ordered(cursor.table, cursor.index,
											 sees_all ? SnapshotAny : cursor.snapshot, count,
											 with_kind(&cursor, keys));
	return cursor;
}

TableCursor
cursor_open(StoreTable table, const int64 *key, int count)
{
	ScanKeyData keys[MAX_STORE_COLUMNS];

	set_keys(keys, count, key, count);
	return begin_scan(open_store(table, key[0]), keys, count, false);
}

TableCursor
cursor_open_shard(Oid store, const int64 *key, int count)
{
	ScanKeyData keys[MAX_STORE_COLUMNS];

	set_keys(keys, count, key, count);
	return begin_scan(open_shard(store, key[0]), keys, count, false);
}

TableCursor
cursor_open_keys(StoreTable table, int64 store, int count)
{
	ScanKeyData keys[MAX_STORE_COLUMNS];
	TableCursor cursor;

	set_keys(keys, count, (int64[]){0}, 1);
	cursor = begin_scan(open_store(table, store), keys, count, true);
	cursor.scan->iscan->xs_want_itup = true;
	cursor.scan->iscan->ignore_killed_tuples = false;
	return cursor;
}

TableCursor
cursor_open_range(StoreTable table, const int64 *key, int count, int64 greatest)
{
	ScanKeyData keys[MAX_STORE_COLUMNS];

	set_keys(keys, count, key, count);
	ScanKeyInit(&keys[count], count, BTLessEqualStrategyNumber, F_INT8LE, Int64GetDatum(greatest));
	return begin_scan(open_store(table, key[0]), keys, count + 1, false);
}

void
cursor_seek(TableCursor *cursor, const int64 *key, int count)
{
	IndexScanDesc scan = cursor->scan->iscan;
	ScanKeyData	  keys[MAX_STORE_COLUMNS];

	set_keys(keys, scan->numberOfKeys, key, count);
	index_rescan(scan, with_kind(cursor, keys), scan->numberOfKeys, NULL, 0);
}

void
cursor_seek_range(TableCursor *cursor, const int64 *key, int count, int64 greatest)
{
	IndexScanDesc scan = cursor->scan->iscan;
	ScanKeyData	  keys[MAX_STORE_COLUMNS];

	set_keys(keys, scan->numberOfKeys, key, count);
	ScanKeyInit(&keys[scan->numberOfKeys - 1], count, BTLessEqualStrategyNumber, F_INT8LE,
				Int64GetDatum(greatest));
	index_rescan(scan, with_kind(cursor, keys), scan->numberOfKeys, NULL, 0);
}

static void
release_payload(TableCursor *cursor)
{
	if (cursor->fetched != NULL && cursor->fetched != cursor->stored)
		pfree(cursor->fetched);
	cursor->fetched = NULL;
}

static void
deform_row(TableCursor *cursor)
{
	TupleDesc columns = RelationGetDescr(cursor->table);
	int		  last = cursor->kind != 0 ? SHARD_PAYLOAD : columns->natts - 1;
	Datum	  values[SHARD_COLUMNS];
	bool	  nulls[SHARD_COLUMNS];

	heap_deform_tuple(cursor->tuple, columns, values, nulls);
	for (int i = 0; i < last; i++)
		cursor->numbers[i] = DatumGetInt64(values[i]);
	cursor->stored = nulls[last] ? NULL : (struct varlena *) DatumGetPointer(values[last]);
}

bool
cursor_next(TableCursor *cursor)
{
	CHECK_FOR_INTERRUPTS();
	release_payload(cursor);
	cursor->tuple = systable_getnext_ordered(cursor->scan, ForwardScanDirection);
	if (cursor->tuple != NULL)
		deform_row(cursor);
	return cursor->tuple != NULL;
}

bool
cursor_next_key(TableCursor *cursor)
{
	IndexScanDesc scan = cursor->scan->iscan;
	bool		  is_null;

	CHECK_FOR_INTERRUPTS();
	release_payload(cursor);
	if (index_getnext_tid(scan, ForwardScanDirection) == NULL)
		return false;
	for (int i = 0; i < Min(scan->xs_itupdesc->natts, SHARD_PAYLOAD); i++)
		cursor->numbers[i] =
			DatumGetInt64(index_getattr(scan->xs_itup, i + 1, scan->xs_itupdesc, &is_null));
	return true;
}

/* The scan gives every version of the row, and this judges each as the heap would. */
bool
cursor_fetch(TableCursor *cursor)
{
	IndexScanDesc	scan = cursor->scan->iscan;
	TupleTableSlot *slot = cursor->scan->slot;
	bool			is_visible = false;

	for (bool has_more = true; !is_visible && has_more && index_fetch_heap(scan, slot);
		 has_more = scan->xs_heap_continue)
	{
		Buffer buffer = ((BufferHeapTupleTableSlot *) slot)->buffer;

		cursor->tuple = ExecFetchSlotHeapTuple(slot, false, NULL);
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		is_visible = HeapTupleSatisfiesVisibility(cursor->tuple, cursor->snapshot, buffer);
		HeapCheckForSerializableConflictOut(is_visible, cursor->table, cursor->tuple, buffer,
											cursor->snapshot);
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	}
	if (is_visible)
		deform_row(cursor);
	return is_visible;
}

struct varlena *
cursor_payload(TableCursor *cursor)
{
	if (cursor->fetched == NULL && cursor->kind != 0)
		cursor->fetched = shard_payload(cursor->kind, cursor->stored);
	else if (cursor->fetched == NULL && cursor->stored != NULL)
		cursor->fetched = pg_detoast_datum(cursor->stored);
	return cursor->fetched;
}

void
cursor_delete(TableCursor *cursor)
{
	LockRelation(cursor->table, RowExclusiveLock);
	if (cursor->kind == 0 && has_additions(cursor->table))
		delete_by_sql(cursor);
	else
		CatalogTupleDelete(cursor->table, &cursor->tuple->t_self);
}

void
cursor_close(TableCursor *cursor)
{
	release_payload(cursor);
	systable_endscan_ordered(cursor->scan);
	UnregisterSnapshot(cursor->snapshot);
	index_close(cursor->index, NoLock);

	/* Vacuum truncates these tables, and a standby cancels whoever holds a lock in the way. */
	table_close(cursor->table, RecoveryInProgress() ? AccessShareLock : NoLock);
}

/* A shard without a state row holds nothing that could be invalid. */
static void
append_to_shard(StoreTable table, const int64 *numbers, const void *payload)
{
	int	  count = tables[table].columns - 1;
	int64 row[SHARD_PAYLOAD];

	if (table == INVALIDATIONS_TABLE && !OidIsValid(find_shard_store(numbers[0])))
		return;
	memcpy(row, numbers, sizeof(int64) * count);
	row[0] = shard_kinds[table];
	if (!shard_store_append(shard_store(numbers[0]), row, count, payload) &&
		table != INVALIDATIONS_TABLE)
		elog(ERROR, "the store of a shard's stream has lost its state");
}

static void
append_to_table(StoreTable table, const int64 *numbers, const void *payload)
{
	Relation relation = open_table(table, RowExclusiveLock);
	int		 last = tables[table].columns - 1;
	Datum	 values[MAX_STORE_COLUMNS];
	bool	 nulls[MAX_STORE_COLUMNS] = {false};

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < last; i++)
		values[i] = Int64GetDatum(numbers[i]);
	values[last] = PointerGetDatum(payload);
	nulls[last] = payload == NULL;
	if (has_additions(relation))
		insert_by_sql(relation, values, nulls);
	else
	{
		HeapTuple tuple = heap_form_tuple(RelationGetDescr(relation), values, nulls);

		CatalogTupleInsert(relation, tuple);
		heap_freetuple(tuple);
	}
	table_close(relation, NoLock);
}

void
table_append(StoreTable table, const int64 *numbers, const void *payload)
{
	(is_in_shard_store(table, numbers[0]) ? append_to_shard : append_to_table)(table, numbers,
																			   payload);
}

bytea *
bytes_as_payload(const uint8 *bytes, size_t length)
{
	bytea *payload = palloc(VARHDRSZ + length);

	SET_VARSIZE(payload, VARHDRSZ + length);
	if (length > 0)
		memcpy(VARDATA(payload), bytes, length);
	return payload;
}

void
table_append_bytes(StoreTable table, const int64 *numbers, const uint8 *bytes, size_t length)
{
	bytea *payload = bytes_as_payload(bytes, length);

	table_append(table, numbers, payload);
	pfree(payload);
}

void
table_delete_from(StoreTable table, const int64 *key, int count)
{
	TableCursor cursor = cursor_open(table, key, count);

	while (cursor_next(&cursor))
		cursor_delete(&cursor);
	cursor_close(&cursor);
}

size_t
batch_memory_limit(void)
{
	/* Writing a batch out takes about as much again, and two steps can be open at once. */
	return Min((size_t) maintenance_work_mem * 1024 / 4, MAX_BATCH_MEMORY);
}
