/* What concerns all tables of the store at once. */
#include "postgres.h"

#include "stream/catalog/store_tables.h"
#include "stream/store/store.h"

void
store_delete(const Stream *stream)
{
	static const StoreTable tables[] = {PENDING_TABLE, INVALIDATIONS_TABLE, BLOCKS_TABLE};

	for (size_t i = 0; i < lengthof(tables); i++)
		table_delete_from(tables[i], (int64[]){stream->store, PG_INT64_MIN}, 2);
	if (!extension_awaits_update())
	{
		detail_delete(stream, ALL_WINDOWS);
		table_delete_from(DRAINED_TABLE, (int64[]){stream->store, PG_INT64_MIN}, 2);
	}
	places_delete(stream);
}
