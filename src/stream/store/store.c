/* What concerns all tables of the store at once. */
#include "postgres.h"

#include "stream/catalog/store_tables.h"
#include "stream/store/store.h"

void
store_delete(const Stream *stream)
{
	static const StoreTable tables[] = {PENDING_TABLE, INVALIDATIONS_TABLE, BLOCKS_TABLE};

	if (!extension_awaits_update())
		table_delete_from(DRAINED_TABLE, (int64[]){stream->store, PG_INT64_MIN}, 2);

	/* A shard's store outlives its stream, and goes with the store table. */
	if (stream->shard != NULL)
		return;
	for (size_t i = 0; i < lengthof(tables); i++)
		table_delete_from(tables[i], (int64[]){stream->store, PG_INT64_MIN}, 2);
	if (!extension_awaits_update())
		detail_delete(stream, ALL_WINDOWS);
	places_delete(stream);
}
