/* The state and the definition of a shard's stream. */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/arguments.h"
#include "stream/catalog/shard_stream.h"

#define STATE_FORMAT 1
#define ROWS_PER_FETCH 100

/* The payload of a state row is its format, and then these as signed varints. */
#define STATE_FIELDS(stream)                                                                       \
	{                                                                                              \
		&(stream)->sealed_before, &(stream)->coarsened_before, &(stream)->expired_before,          \
			&(stream)->tiered_before, &(stream)->detail_from, &(stream)->shard->own_from           \
	}

static TableCursor
open_states(Oid store)
{
	return cursor_open_shard(store, (int64[]){SHARD_STATE, PG_INT64_MIN}, 2);
}

void
shard_state_parse(Stream *stream, const int64 *numbers, const bytea *payload)
{
	const uint8 *start = (const uint8 *) VARDATA(payload);
	ByteReader	 bytes = {start, start + VARSIZE(payload) - VARHDRSZ, "state of a shard"};
	int64		*fields[] = STATE_FIELDS(stream);

	stream->shard->is_blank = numbers[STATE_IS_BLANK] != 0;
	if (stream->shard->is_blank)
		return;
	if (take_byte(&bytes) != STATE_FORMAT)
		ereport(
			ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("the state of a shard of stream \"%s\" has an unknown format", stream->name));
	for (size_t i = 0; i < lengthof(fields); i++)
	{
		int64 window = take_signed_varint(&bytes);

		*fields[i] = Min(Max(window, BEFORE_ALL_WINDOWS), AFTER_ALL_WINDOWS);
	}
	stream->shard->is_followed = take_byte(&bytes) != 0;
	stream->skipped = numbers[STATE_SKIPPED];
}

static bool
has_skipped_rows(Oid store)
{
	TableCursor cursor = cursor_open_shard(store, (int64[]){SHARD_SKIPS, PG_INT64_MIN}, 2);
	bool		found = cursor_next(&cursor);

	cursor_close(&cursor);
	return found;
}

void
shard_note_skipped_rows(const Stream *stream)
{
	Oid store = find_shard_store(stream->id);

	if (OidIsValid(store) && !has_skipped_rows(store))
		shard_store_append(store, (int64[]){SHARD_SKIPS, new_object_id()}, 2,
						   bytes_as_payload(NULL, 0));
}

char *
shard_stream_name(const char *name, int64 shard)
{
	return psprintf("%s, shard %lld", name, (long long) shard);
}

void
shard_state_load(Stream *stream)
{
	List	   *links = rows_by_key("_sqm_shards", "_sqm_shards_pkey", SQL_INT8(stream->id));
	ShardState *state = stream->shard = palloc(sizeof(ShardState));
	Oid			store = links != NIL ? find_shard_store(stream->id) : InvalidOid;
	TableCursor cursor;

	*state = (ShardState){.shard = links != NIL ? row_int8(linitial(links), "shard") : 0,
						  .is_blank = true,
						  .is_stale = true,
						  .own_from = AFTER_ALL_WINDOWS,
						  .trusted_late = NO_WINDOWS};

	if (strrchr(stream->name, ',') != NULL)
		*strrchr(stream->name, ',') = '\0';

	/* pg_upgrade leaves out a view that dumps must not have. */
	if (get_rel_relkind(stream->definition_view) != RELKIND_VIEW)
		stream->definition_view = InvalidOid;
	if (!OidIsValid(store))
		return;
	cursor = open_states(store);
	if (cursor_next(&cursor))
	{
		bool has_moved = row_is_null(linitial(links), "store");

		shard_state_parse(stream, cursor.numbers, cursor_payload(&cursor));
		state->is_stale = state->is_blank || cursor.numbers[STATE_SOURCE_SHARD] != state->shard ||
						  (has_moved && (!state->is_followed || has_skipped_rows(store)));

		/* The heir of a split cannot tell its own history from that of the other new shards. */
		if (cursor.numbers[STATE_SOURCE_SHARD] != state->shard)
			state->own_from = Max(state->own_from, stream->sealed_before);
	}
	cursor_close(&cursor);
}

static bytea *
state_payload(const Stream *stream)
{
	const int64 *fields[] = STATE_FIELDS(stream);
	uint8		 bytes[lengthof(fields) * VARINT_MAX_BYTES + 2] = {STATE_FORMAT};
	uint8		*out = bytes + 1;

	for (size_t i = 0; i < lengthof(fields); i++)
		out = put_signed_varint(out, *fields[i]);
	*out++ = stream->shard->is_followed;
	return bytes_as_payload(bytes, out - bytes);
}

/* A stale state names no shard, so that it stays stale. Writers may have planted more rows. */
void
shard_state_save(const Stream *stream)
{
	Oid			 store = shard_store(stream->id);
	const Datum *key = shard_store_key(store);
	bytea		*payload = state_payload(stream);
	int64		 numbers[SHARD_PAYLOAD] = {SHARD_STATE, [STATE_SKIPPED] = stream->skipped};
	bool		 is_stored = false;
	TableCursor	 cursor;

	if (stream->shard->is_blank || key == NULL)
		return;
	if (!stream->shard->is_stale)
	{
		numbers[STATE_SOURCE_SHARD] = stream->shard->shard;
		numbers[STATE_STORE_SHARD] = citus_name_suffix(get_rel_name(store));
	}
	for (cursor = open_states(store); cursor_next(&cursor);)
	{
		const bytea *stored = cursor_payload(&cursor);

		if (memcmp(numbers, cursor.numbers, sizeof(numbers)) == 0 &&
			VARSIZE(stored) == VARSIZE(payload) && memcmp(stored, payload, VARSIZE(stored)) == 0)
			is_stored = true;
		else
			cursor_delete(&cursor);
	}
	cursor_close(&cursor);
	if (!is_stored)
		shard_store_append_with_key(store, numbers, SHARD_PAYLOAD, payload, *key);
}

void
shard_state_plant(Oid store, int64 shard, Datum key)
{
	int64 numbers[] = {SHARD_STATE, true, shard, citus_name_suffix(get_rel_name(store)),
					   new_object_id()};

	shard_store_append_with_key(store, numbers, lengthof(numbers), bytes_as_payload(NULL, 0), key);
}

/* A row of _sqm_streams that has the columns' names in the places of a detached stream's. */
char *
shard_definition(const Stream *stream, const SourceColumns *columns)
{
	SavedRole saved = role_assume(GetUserId());
	List	 *rows;

	pin_output_formats();
	rows = CATALOG_SQL(
		"SELECT jsonb_strip_nulls(to_jsonb(d))::text FROM ("
		"    SELECT name, cell_size, srid, epsilon, unit_window, timezone, seal_after, "
		"           coarsen_after, coarsen_to, retention, sealed_before, coarsened_before, "
		"           expired_before, label_encoding, detail_for, detail_from, measures, dimensions, "
		"           $2 AS source_columns, $3 AS source_filter, '' AS source_kinds "
		"    FROM @._sqm_streams WHERE id = $1) d",
		SQL_INT8(stream->id), SQL_POINTER(TEXTARRAYOID, text_array(columns->names, SOURCE_COLUMNS)),
		SQL_TEXT(columns->filter));
	role_restore(saved);
	return TextDatumGetCString(first_value(linitial(rows)));
}

Stream *
stream_from_definition(const char *definition, SourceColumns *columns)
{
	SqlRow					*row = linitial(CATALOG_SQL(
						 "SELECT *, 1::bigint AS id FROM jsonb_to_record($1::jsonb) d("
										  "    name text, cell_size float8, srid int, epsilon float8, unit_window interval, "
										  "    timezone text, seal_after interval, coarsen_after interval, coarsen_to interval, "
										  "    retention interval, sealed_before bigint, coarsened_before bigint, "
										  "    expired_before bigint, label_encoding name, detail_for interval, detail_from bigint, "
										  "    measures int, dimensions int, source_columns text[], source_filter text, "
										  "    source_kinds text)",
						 SQL_TEXT(definition)));
	static const char *const required[] = {"name", "unit_window", "coarsen_to", "source_columns",
										   "source_kinds"};
	Stream					*stream;

	for (size_t i = 0; i < lengthof(required); i++)
		if (row_is_null(row, required[i]))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the definition of a shard's stream must have \"%s\"", required[i]));
	stream = stream_from_row(row);
	*columns = *stream->former_columns;
	stream->former_columns = NULL;
	return stream;
}

void
shard_stream_link(const Stream *stream, int64 parent, int64 shard)
{
	/* A blank shard has only this seal, by which its writers tell late rows and purges. */
	CATALOG_SQL("UPDATE @._sqm_streams SET label_encoding = pg_encoding_to_char($2), "
				"sealed_before = nullif($3, $4) WHERE id = $1",
				SQL_INT8(stream->id), SQL_INT4(stream->label_encoding),
				SQL_INT8(stream->sealed_before), SQL_INT8(BEFORE_ALL_WINDOWS));
	CATALOG_SQL("INSERT INTO @._sqm_shards (stream, parent, shard) VALUES ($1, $2, $3)",
				SQL_INT8(stream->id), SQL_INT8(parent), SQL_INT8(shard));
}

void
stream_save_store_table(const Stream *stream)
{
	CATALOG_SQL("UPDATE @._sqm_streams SET store_table = $2 WHERE id = $1", SQL_INT8(stream->id),
				SQL_OID(stream->store_table));
}

static StoredRow
stored_row(HeapTuple tuple, TupleDesc shape)
{
	Datum	  values[SHARD_COLUMNS + 1];
	bool	  nulls[SHARD_COLUMNS + 1];
	StoredRow row;

	heap_deform_tuple(tuple, shape, values, nulls);
	for (int i = 0; i < SHARD_PAYLOAD; i++)
		row.numbers[i] = DatumGetInt64(values[i]);
	row.window = DatumGetInt64(values[SHARD_COLUMNS]);
	row.width = row.numbers[2];
	row.payload = DatumGetByteaP(values[SHARD_PAYLOAD]);
	row.key = TextDatumGetCString(values[SHARD_KEY]);
	return row;
}

/* The casts make the types sure, whatever the table's owner has done to it. */
static char *
stored_rows_query(const Stream *stream, WindowRange windows)
{
	char *window = psprintf("CASE kind WHEN %d THEN a WHEN %d THEN c WHEN %d THEN b END::bigint",
							SHARD_PENDING, SHARD_BLOCK, SHARD_DETAIL);

	return psprintf("SELECT kind::bigint, a::bigint, b::bigint, c::bigint, d::bigint, e::bigint, "
					"       payload::bytea, coalesce(key::text, ''), coalesce(%s, 0) FROM %s "
					"WHERE payload IS NOT NULL AND (%s) ORDER BY 8, 1",
					window, qualified_relation_name(stream->store_table),
					range_is_empty(windows)
						? psprintf("kind IN (%d, %d)", SHARD_STATE, SHARD_PURGE)
						: psprintf("kind <= %d OR %s BETWEEN %lld AND %lld", SHARD_PLACES, window,
								   (long long) windows.first, (long long) windows.end - 1));
}

void
store_table_read(const Stream *stream, Oid role, WindowRange windows,
				 void (*visit)(void *context, const StoredRow *row), void *context)
{
	MemoryContext per_row =
		AllocSetContextCreate(CurrentMemoryContext, "sqm stored row", ALLOCSET_DEFAULT_SIZES);
	SavedRole saved = role_assume(role);
	Portal	  rows;

	if (citus_is_loaded())
		set_local_option("citus.multi_shard_modify_mode", "sequential");
	SPI_connect();
	rows = SPI_cursor_open_with_args(NULL, stored_rows_query(stream, windows), 0, NULL, NULL, NULL,
									 false, CURSOR_OPT_NO_SCROLL);
	for (SPI_cursor_fetch(rows, true, ROWS_PER_FETCH); SPI_processed > 0;
		 SPI_cursor_fetch(rows, true, ROWS_PER_FETCH))
	{
		SPITupleTable *fetched = SPI_tuptable;

		for (uint64 i = 0; i < fetched->numvals; i++)
		{
			MemoryContext caller = MemoryContextSwitchTo(per_row);
			StoredRow	  row = stored_row(fetched->vals[i], fetched->tupdesc);

			visit(context, &row);
			MemoryContextSwitchTo(caller);
			MemoryContextReset(per_row);
		}
		SPI_freetuptable(fetched);
	}
	SPI_cursor_close(rows);
	SPI_finish();
	role_restore(saved);
	MemoryContextDelete(per_row);
}

/* As in the view. An array of cells has 20 bytes of header. */
char *
shard_total_query(const Stream *stream, const char *column)
{
	static const char *const columns[] = {"skipped", "pending",		 "dirty",
										  "bytes",	 "detail_bytes", NULL};
	static const struct
	{
		const char	*term;
		ShardRowKind kinds[3];
	} totals[] = {
		{"e", {SHARD_STATE, SHARD_PENDING}},
		{"1", {SHARD_PENDING}},
		{"coalesce((octet_length(payload) - 20) / 8, 1)", {SHARD_INVALIDATION}},
		{"octet_length(payload) + 120", {SHARD_BLOCK, SHARD_PENDING, SHARD_PLACES}},
		{"octet_length(payload) + 150", {SHARD_DETAIL}},
	};
	int chosen = choose_option(column, "subject", columns);

	return psprintf("SELECT (coalesce(sum(%s), 0) + %d)::text FROM %s WHERE kind IN (%d, %d, %d)",
					totals[chosen].term,
					totals[chosen].kinds[0] == SHARD_INVALIDATION && stream->shard->is_stale,
					qualified_relation_name(shard_store(stream->id)), totals[chosen].kinds[0],
					totals[chosen].kinds[1], totals[chosen].kinds[2]);
}

/* What was purged is in the store, and each rebuild finds the skipped rows anew. */
Datum
shard_problems_take(const Stream *stream)
{
	SavedRole saved = role_assume(GetUserId());
	List	 *rows;

	pin_output_formats();
	rows = CATALOG_SQL("WITH taken AS (DELETE FROM @._sqm_problems WHERE stream = $1 "
					   "               AND problem !~ '^(purged|rows_skipped|gap_)' RETURNING *) "
					   "SELECT coalesce(jsonb_agg(taken), '[]')::text FROM taken",
					   SQL_INT8(stream->id));
	role_restore(saved);
	return first_value(linitial(rows));
}

void
shard_problems_accept(const Stream *stream, const char *problems)
{
	CATALOG_SQL("INSERT INTO @._sqm_problems SELECT $1, id, problem, periods, readings "
				"FROM jsonb_populate_recordset(NULL::@._sqm_problems, $2::jsonb)",
				SQL_INT8(stream->id), SQL_TEXT(problems));
}
