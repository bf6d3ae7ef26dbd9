/* Writes to a shard that is new, or on its way. */
#include "postgres.h"

#include "access/table.h"
#include "executor/spi.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
#include "utils/lsyscache.h"

#include "stream/capture/late.h"
#include "stream/capture/shard_writes.h"
#include "stream/catalog/shard_purges.h"

#define CITUS_SUBSCRIPTION_PREFIX "citus_shard_"

bool
citus_is_transferring_rows(void)
{
	return IsLogicalWorker() && MySubscription != NULL &&
		   strncmp(MySubscription->name, CITUS_SUBSCRIPTION_PREFIX,
				   strlen(CITUS_SUBSCRIPTION_PREFIX)) == 0;
}

/* The key of any of its rows leads to this shard. */
static Datum
key_of_row(const Stream *stream, Oid store, const TriggerData *trigger)
{
	List	  *tables = CATALOG_SQL("SELECT logicalrelid FROM pg_dist_shard WHERE shardid = $1",
									SQL_INT8(stream->shard->shard));
	Oid		   table = tables != NIL ? DatumGetObjectId(first_value(linitial(tables))) : InvalidOid;
	AttrNumber column = citus_manages(table) ? citus_distribution_column(table) : InvalidAttrNumber;
	TupleDesc  shape = RelationGetDescr(trigger->tg_relation);
	int		   own =
		   column != InvalidAttrNumber ? SPI_fnumber(shape, get_attname(table, column, false)) : 0;
	bool  is_null = true;
	Datum key = own > 0 ? slot_getattr(trigger->tg_trigslot, own, &is_null) : 0;

	if (is_null || SPI_gettypeid(shape, own) != get_atttype(store, SHARD_KEY + 1))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a shard of stream \"%s\" is not ready for writes", stream->name),
				errhint("Call sqm_maintain on the coordinator."));
	return key;
}

bool
shard_prepare_capture(const Stream *stream, const TriggerData *trigger)
{
	Oid store = find_shard_store(stream->id);

	/* The coordinator then refuses to answer, until it has laid the stream out anew. */
	if (!OidIsValid(store) && shard_is_in_service(stream->id))
		return false;
	store = shard_store(stream->id);
	if (!TRIGGER_FIRED_FOR_ROW(trigger->tg_event) || shard_store_key(store) != NULL)
		return true;
	PushActiveSnapshot(GetLatestSnapshot());
	shard_state_plant(store, stream->shard->shard, key_of_row(stream, store, trigger));
	PopActiveSnapshot();
	return true;
}

WindowRange
shard_purges_so_far(const Stream *stream)
{
	if (range_is_empty(stream_sealed_windows(stream)))
		return NO_WINDOWS;
	return range_span(shard_purged_windows(stream), late_removed_windows(stream->id));
}
