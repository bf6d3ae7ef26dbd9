/* Laying a stream out over the shards of its source, and taking it back. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"

#include "stream/capture/capture.h"
#include "stream/maintain/shards.h"
#include "stream/remote/shard_calls.h"

static bool is_distributing = false;

bool
stream_is_being_distributed(void)
{
	return is_distributing;
}

static void
create_store_table(Stream *stream)
{
	is_distributing = true;
	PG_TRY();
	{
		stream->store_table = store_table_create(stream);
	}
	PG_FINALLY();
	{
		is_distributing = false;
	}
	PG_END_TRY();
	stream_save_store_table(stream);
}

void
distribute_stream(Stream *stream, bool backfills)
{
	Stream undistributed = *stream;

	if (extension_awaits_update())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a stream on a table of Citus needs a later version of the extension"),
				errhint("Run ALTER EXTENSION sqm UPDATE."));
	create_store_table(stream);

	/* The shards get their triggers at once, and keep no record of progress. */
	if (stream_lacks_triggers(stream))
		backfill_delete(stream);

	/* DDL finds a stream by its relations, and a restored one by its having followed none. */
	relation_insert(stream, stream->source, (WindowRange){0, 0});
	coverage_record(stream, stream->source, 1);
	stream_cache_invalidate(stream);
	problem_clear(stream, PROBLEM_ROWS_SKIPPED);
	if (stream_unsealed_from(stream) == BEFORE_ALL_WINDOWS)
		stream->skipped = 0;

	/* A detached stream has unsealed windows too, which are now the shards'. */
	invalidations_append(stream, windows_from(stream_unsealed_from(stream)), NULL, 0);
	shards_plant_states(stream, false);
	marker_create(stream);
	shards_flush(stream);

	/*
	 * Only here is all the history with which the source's sealed rows can be compared. It is taken
	 * as purged, until weighing them shows where it is not.
	 */
	PushActiveSnapshot(GetLatestSnapshot());
	late_add_chunk(&undistributed, InvalidOid, ALL_WINDOWS, ARRIVAL_NEW_SOURCE);
	problem_clear(stream, PROBLEM_PURGED);
	if (has_sealed_history(stream))
		problem_record_range(stream, PROBLEM_PURGED, stream_sealed_windows(stream), 0);
	late_flush(stream->id);
	shards_plant_witnesses(stream, purged_windows(stream));
	PopActiveSnapshot();
	if (backfills)
		settle_stream(stream);
}

/* Dropping the marker waits for the shards' writers, and takes their streams but not their stores.
 */
Oid
reclaim_stream(Stream *stream, Oid table)
{
	Oid store_table = stream->store_table;

	source_forget(stream->id);
	marker_drop(stream->id, table);
	PushActiveSnapshot(GetLatestSnapshot());
	if (get_rel_name(store_table) != NULL)
		take_in_shard_stores(stream);
	else
		problem_record_range(stream, PROBLEM_READINGS_LOST, stream_sealed_windows(stream), 0);
	stream->store_table = InvalidOid;
	stream_save_store_table(stream);
	PopActiveSnapshot();
	return store_table;
}

Oid
release_source(Stream *stream)
{
	Oid store_table = InvalidOid;

	source_lock(stream->source, AccessExclusiveLock);
	*stream = *stream_lock(stream, AccessExclusiveLock);
	PushActiveSnapshot(GetLatestSnapshot());
	if (stream_is_distributed(stream))
		store_table = reclaim_stream(stream, stream->source);
	cut_off_stream(stream, (DirtySet){.ranges = &ALL_WINDOWS, .range_count = 1});
	source_forget(stream->id);
	PopActiveSnapshot();
	return store_table;
}

/* Citus gives a table that replaces another all of its triggers. */
void
follow_anew(Stream *stream)
{
	ListCell *cell;

	PushActiveSnapshot(GetLatestSnapshot());
	marker_drop(stream->id, stream->source);
	foreach (cell, find_all_inheritors(stream->source, AccessExclusiveLock, NULL))
		source_forget_relation(stream->id, lfirst_oid(cell));
	problem_record_range(stream, PROBLEM_PURGED, stream_sealed_windows(stream), 0);
	if (citus_manages(stream->source))
		distribute_stream(stream, true);
	else
	{
		follow_relations(stream, FOLLOW_NEW_SOURCE);
		rebuild_stream(stream, "rebuild");
	}
	PopActiveSnapshot();
}

void
relocate_stream(Stream *stream)
{
	store_table_drop(release_source(stream));
	follow_anew(stream);
}
