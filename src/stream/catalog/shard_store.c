/* Finding, checking and writing the shards of a store table. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/random.h"
#include "stream/catalog/rewrite.h"
#include "stream/catalog/shard_store.h"
#include "stream/catalog/sql.h"

typedef struct KnownStore
{
	int64 stream_id;
	Oid	  store; /* InvalidOid once the relation has changed */
} KnownStore;

static List *known_stores = NIL;

int64
shard_stream_id(int64 parent, int64 shard)
{
	return (int64) (random_mix(parent + random_mix(shard)) >> 3 << 2 | 2);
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

static void
forget_store(Datum unused, Oid relation)
{
	foreach_ptr (KnownStore, known, known_stores)
		if (relation == InvalidOid || relation == known->store)
			known->store = InvalidOid;
}

static void
remember_store(int64 stream_id, Oid store)
{
	MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);
	KnownStore	 *place = NULL;

	if (known_stores == NIL)
		listen_for_relation_changes(forget_store);
	foreach_ptr (KnownStore, known, known_stores)
		if (!OidIsValid(known->store))
			place = known;
	if (place == NULL)
		known_stores = lappend(known_stores, place = palloc(sizeof(KnownStore)));
	*place = (KnownStore){stream_id, store};
	MemoryContextSwitchTo(caller);
}

static Oid
known_store(int64 stream_id)
{
	foreach_ptr (const KnownStore, known, known_stores)
		if (known->stream_id == stream_id && OidIsValid(known->store))
			return known->store;
	return InvalidOid;
}

static List *
latest_rows(const char *sql, int64 stream_id, Oid store)
{
	List *rows;

	PushActiveSnapshot(fresh_snapshot());
	rows = CATALOG_SQL(sql, SQL_INT8(stream_id), SQL_OID(store));
	PopActiveSnapshot();
	return rows;
}

/* Whoever can write to a store decides the stream's answers, so it must have the source's owner. */
#define STORES_OF_SHARD                                                                            \
	"SELECT store.oid FROM @._sqm_shards own JOIN @._sqm_streams s ON s.id = own.stream "          \
	"JOIN pg_class source ON source.oid = s.source::oid "                                          \
	"JOIN pg_class store ON store.relowner = source.relowner WHERE own.stream = $1 AND "

/* Colocated shards have the same range of hashes. One that is being copied has no index yet. */
#define COLOCATED_STORE                                                                            \
	"(SELECT (shell.relname || '_' || theirs.shardid)::name, shell.relnamespace "                  \
	" FROM pg_dist_shard ours JOIN pg_dist_partition p USING (logicalrelid), "                     \
	"      pg_dist_shard theirs JOIN pg_dist_partition q USING (logicalrelid) "                    \
	" JOIN pg_class shell ON shell.oid = q.logicalrelid "                                          \
	" WHERE ours.shardid = own.shard AND shell.relname = ('" STORE_TABLE_PREFIX                    \
	"' || own.parent)::name "                                                                      \
	" AND p.colocationid = q.colocationid "                                                        \
	" AND ours.shardminvalue IS NOT DISTINCT FROM theirs.shardminvalue)"

Oid
find_shard_store(int64 stream_id)
{
	Oid	  store = known_store(stream_id);
	List *rows;

	if (OidIsValid(store))
		return store;
	rows = latest_rows(STORES_OF_SHARD "store.oid = own.store "
									   "AND starts_with(store.relname, '" STORE_TABLE_PREFIX
									   "' || own.parent)",
					   stream_id, InvalidOid);
	if (rows == NIL)
		rows = latest_rows(
			STORES_OF_SHARD
			"store.relhasindex AND (store.relname, store.relnamespace) IN " COLOCATED_STORE,
			stream_id, InvalidOid);
	if (rows == NIL)
		return InvalidOid;
	store = DatumGetObjectId(first_value(linitial(rows)));
	remember_store(stream_id, store);
	return store;
}

Oid
shard_store(int64 stream_id)
{
	Oid store = find_shard_store(stream_id);

	if (!OidIsValid(store))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this node cannot find the store of a shard's stream"),
				errdetail("The shard is new here, and the node's Citus metadata does not show it."),
				errhint("Try again, or call sqm_maintain on the coordinator."));
	return store;
}

/* A state row names the two shards for which it was written. After a split they are others. */
static int64
stream_named_by_state(Oid store, int64 parent)
{
	TableCursor cursor = cursor_open_shard(store, (int64[]){SHARD_STATE, PG_INT64_MIN}, 2);
	int64		own_shard = citus_name_suffix(get_rel_name(store));
	int64		id = 0;

	while (id == 0 && cursor_next(&cursor))
		if (cursor.numbers[STATE_STORE_SHARD] == own_shard)
			id = shard_stream_id(parent, cursor.numbers[STATE_SOURCE_SHARD]);
	cursor_close(&cursor);
	if (id == 0 || known_store(id) == store)
		return id;
	if (latest_rows(STORES_OF_SHARD "store.oid = $2", id, store) == NIL)
		return 0;
	remember_store(id, store);
	return id;
}

int64
stream_of_shard_store(Oid store)
{
	const char *name = get_rel_name(store);
	int64		parent;
	int64		id;

	if (name == NULL || strncmp(name, STORE_TABLE_PREFIX, strlen(STORE_TABLE_PREFIX)) != 0)
		return 0;
	foreach_ptr (const KnownStore, known, known_stores)
		if (known->store == store)
			return known->stream_id;
	parent = strtoi64(name + strlen(STORE_TABLE_PREFIX), NULL, 10);
	id = stream_named_by_state(store, parent);
	if (id != 0)
		return id;
	foreach_ptr (
		SqlRow, row,
		CATALOG_SQL("SELECT stream FROM @._sqm_shards WHERE parent = $1", SQL_INT8(parent)))
		if (find_shard_store(row_int8(row, "stream")) == store)
			return row_int8(row, "stream");
	return 0;
}

void
shard_store_record(int64 stream_id)
{
	CATALOG_SQL(
		"UPDATE @._sqm_shards SET store = $2 WHERE stream = $1 AND store IS DISTINCT FROM $2",
		SQL_INT8(stream_id), SQL_OID(shard_store(stream_id)));
}

/* A split attaches the new shard's partitions in the transaction that records its placement. */
bool
shard_is_in_service(int64 stream_id)
{
	List *rows = latest_rows(
		"SELECT p.xmin, store IS NOT NULL AS has_store FROM @._sqm_shards LEFT JOIN pg_dist_placement p "
		"ON shardid = shard AND groupid IN (SELECT groupid FROM pg_dist_local_group) WHERE stream = $1",
		stream_id, InvalidOid);
	const SqlRow *row = rows != NIL ? linitial(rows) : NULL;

	if (row == NULL)
		return false;
	return DatumGetBool(row_value(row, "has_store")) ||
		   (!row_is_null(row, "xmin") &&
			!TransactionIdIsCurrentTransactionId(DatumGetTransactionId(first_value(row))));
}

static bool
has_shape_of_store(Relation table)
{
	TupleDesc columns = RelationGetDescr(table);
	Relation  index;
	bool	  fits = table->rd_rel->relkind == RELKIND_RELATION &&
				table->rd_rel->relam == HEAP_TABLE_AM_OID && columns->natts == SHARD_COLUMNS &&
				RelationIsPermanent(table) && !table->rd_rel->relrowsecurity &&
				OidIsValid(primary_key_of(table));

	if (!fits)
		return false;
	index = index_open(primary_key_of(table), AccessShareLock);
	fits = index->rd_index->indnatts == SHARD_PAYLOAD + 1 &&
		   TupleDescAttr(columns, SHARD_PAYLOAD)->atttypid == BYTEAOID;
	for (int i = 0; fits && i < SHARD_PAYLOAD; i++)
		fits = TupleDescAttr(columns, i)->atttypid == INT8OID &&
			   index->rd_index->indkey.values[i] == i + 1;
	index_close(index, NoLock);
	return fits;
}

Relation
shard_store_open(Oid store, LOCKMODE mode)
{
	Relation table = table_open(store, mode);
	List	*indexes = RelationGetIndexList(table);

	/* Direct writes serve only plain indexes. */
	if (list_length(indexes) != 1 || !has_shape_of_store(table))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table %s, which belongs to a stream, was altered",
					   RelationGetRelationName(table)),
				errhint("Undo the change to its columns, indexes, logging or row security."));
	list_free(indexes);
	return table;
}

Datum
shard_row_key(const TableCursor *cursor)
{
	TupleDesc		  columns = RelationGetDescr(cursor->table);
	Form_pg_attribute column = TupleDescAttr(columns, SHARD_KEY);
	bool			  is_null;
	Datum			  key = heap_getattr(cursor->tuple, SHARD_KEY + 1, columns, &is_null);

	return column->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(key))
								: datumCopy(key, column->attbyval, column->attlen);
}

const Datum *
shard_store_key(Oid store)
{
	TableCursor cursor;
	Datum	   *key = NULL;

	PushActiveSnapshot(latest_snapshot());
	cursor = cursor_open_shard(store, (int64[]){SHARD_STATE, PG_INT64_MIN}, 2);
	if (cursor_next(&cursor))
	{
		key = palloc(sizeof(Datum));
		*key = shard_row_key(&cursor);
	}
	cursor_close(&cursor);
	PopActiveSnapshot();
	return key;
}

void
shard_store_append_with_key(Oid store, const int64 *numbers, int count, const void *payload,
							Datum key)
{
	Relation table = shard_store_open(store, RowExclusiveLock);
	Datum values[SHARD_COLUMNS] = {[SHARD_PAYLOAD] = PointerGetDatum(payload), [SHARD_KEY] = key};
	bool  nulls[SHARD_COLUMNS] = {[SHARD_PAYLOAD] = payload == NULL};
	HeapTuple tuple;

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < SHARD_PAYLOAD; i++)
		values[i] = Int64GetDatum(i < count ? numbers[i] : 0);
	tuple = heap_form_tuple(RelationGetDescr(table), values, nulls);
	CatalogTupleInsert(table, tuple);
	heap_freetuple(tuple);
	table_close(table, NoLock);
}

bool
shard_store_append(Oid store, const int64 *numbers, int count, const void *payload)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm shard row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	const Datum	 *key = shard_store_key(store);

	if (key != NULL)
		shard_store_append_with_key(store, numbers, count, payload, *key);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return key != NULL;
}

static bool
is_array_of_cells(const ArrayType *array)
{
	return VARSIZE(array) >= ARR_OVERHEAD_NONULLS(1) && ARR_NDIM(array) == 1 &&
		   !ARR_HASNULL(array) && ARR_ELEMTYPE(array) == INT8OID &&
		   (int64) (VARSIZE(array) - ARR_OVERHEAD_NONULLS(1)) ==
			   ARR_DIMS(array)[0] * (int64) sizeof(int64);
}

/* An array needs more alignment than a bytea has in its row, so it is always copied. */
struct varlena *
shard_payload(ShardRowKind kind, struct varlena *stored)
{
	struct varlena *payload = stored;

	if (stored != NULL)
		payload =
			kind == SHARD_INVALIDATION ? pg_detoast_datum_copy(stored) : pg_detoast_datum(stored);
	if (kind == SHARD_INVALIDATION ? payload != NULL && !is_array_of_cells((ArrayType *) payload)
								   : payload == NULL)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the store of a shard's stream has a damaged row"));
	return payload;
}
