/*
 * Merging the stores of shards into their coordinator's.
 *
 * What has detail becomes pending again, and draining makes all the rest of it. Older leaves are
 * merged as they are, and so are their rollups, which could not be made as exactly a second time.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/shards.h"
#include "stream/maintain/steps.h"
#include "stream/store/shard_doubt.h"

/* The rows that have one key, which were one shard's store. */
typedef struct Reclaim
{
	Maintenance	 *work;
	MemoryContext memory; /* of all that follows */
	char		 *key;
	Stream		  shard; /* its "store" has only a copy of the places */
	ShardState	  state;
	Places		 *places;
	SketchMap	 *rolled;  /* the layers and slots that it has rollups for */
	Rollups		 *lacking; /* the others, once there is a leaf */
	LeafBatch	  batch;
} Reclaim;

static void
end_shard(Reclaim *reclaim)
{
	if (reclaim->key == NULL)
		return;
	batch_end(&reclaim->batch);
	places_delete(&reclaim->shard);
	MemoryContextReset(reclaim->memory);
}

static void
begin_shard(Reclaim *reclaim, const char *key)
{
	reclaim->key = pstrdup(key);
	reclaim->shard = *reclaim->work->stream;
	reclaim->shard.store = new_object_id();
	reclaim->shard.shard = &reclaim->state;
	reclaim->places = places_create(&reclaim->shard);
	reclaim->rolled = map_create(reclaim->shard.epsilon);
	reclaim->lacking = NULL;
	reclaim->batch = batch_begin(reclaim->work, NULL);
}

static bool
has_rolled(const Reclaim *reclaim, const Monitor *monitor, CellId slot)
{
	return map_find(reclaim->rolled, &(MapKey){.layer = ROLLUP_LAYER(monitor), .cell = slot}) !=
		   NULL;
}

/* A dump reads the coordinator and each shard at different times. */
static void
compare_monitors(Reclaim *reclaim)
{
	reclaim->lacking = rollups_create(reclaim->work->stream, reclaim->work->places);
	foreach_ptr (Monitor, monitor, reclaim->work->monitors)
	{
		List *regions = NIL;

		foreach_ptr (RolledRegion, region,
					 monitor->is_group ? rolled_regions(monitor, NULL)
									   : list_make1(&(RolledRegion){0}))
		{
			MapKey key = {.layer = ROLLUP_LAYER(monitor), .cell = region->slot};

			if (has_rolled(reclaim, monitor, region->slot))
				map_find(reclaim->rolled, &key)->count = 1;
			else
				regions = lappend(regions, region);
		}
		if (regions != NIL)
			rollups_add(reclaim->lacking, monitor, regions);
	}
}

static void
take_cell(Reclaim *reclaim, WindowRange leaf, PackEntry entry, Rollups *rollups)
{
	Maintenance *work = reclaim->work;
	SourcePoint	 position;

	entry.place = place_of_entry(reclaim->places, &entry, &position)
					  ? places_add(work->places, entry.cell, position)
					  : 0;
	note_changed_key(work, CELL_LAYER, leaf, entry.cell);
	map_merge_packed(reclaim->batch.summariser.into, leaf.first, &entry);
	rollups_take_entry(rollups, leaf, &entry);
}

static void
take_leaf(Reclaim *reclaim, int64 window, const bytea *payload)
{
	WindowRange	  leaf = stream_leaf(reclaim->work->stream, window);
	bool		  has_detail = window >= reclaim->shard.detail_from;
	PackReader	  pack = pack_open((const uint8 *) VARDATA(payload), VARSIZE(payload) - VARHDRSZ);
	Rollups		 *rollups;
	MemoryContext caller;

	if (reclaim->lacking == NULL)
		compare_monitors(reclaim);
	rollups = has_detail ? work_rollups(reclaim->work) : reclaim->lacking;
	caller = batch_enter(&reclaim->batch);
	rollups_start(rollups, reclaim->batch.summariser.into, true);
	for (const PackEntry *entry; (entry = pack_next(&pack)) != NULL;)
	{
		const MapEntry *wanted =
			map_find(reclaim->rolled, &(MapKey){.layer = entry->layer, .cell = entry->cell});

		if (entry->layer == CELL_LAYER)
			take_cell(reclaim, leaf, *entry, rollups);
		else if (!has_detail && wanted != NULL && wanted->count > 0)
			map_merge_packed(reclaim->batch.summariser.into, leaf.first, entry);
	}
	MemoryContextSwitchTo(caller);
}

static void
take_detail(const Reclaim *reclaim, int64 window, const bytea *chunk)
{
	ByteWriter pending =
		pending_of_chunk((const uint8 *) VARDATA(chunk), VARSIZE(chunk) - VARHDRSZ);

	pending_append(reclaim->work->stream, &(PendingRow){.window = window,
														.revises = NOT_A_REVISION,
														.pack = pending.bytes,
														.length = pending.length});
	host_free(pending.bytes);
}

static void
append_pending(void *stream, const PendingRow *row)
{
	PendingRow copy = *row;

	copy.revises = NOT_A_REVISION;
	pending_append(stream, &copy);
}

static void
take_pending(const Reclaim *reclaim, const int64 *numbers, const bytea *payload)
{
	PendingRow row = pending_from_row(numbers, payload);

	if (row.length > 0 && pending_counts(&reclaim->shard, &row))
		shard_weigh_pending(&reclaim->shard, &row, true, append_pending, reclaim->work->stream);
}

static void
take_row(void *context, const StoredRow *row)
{
	Reclaim		 *reclaim = context;
	const int64	 *numbers = row->numbers;
	MemoryContext caller = MemoryContextSwitchTo(reclaim->memory);
	WindowRange	  leaf;

	if (reclaim->key == NULL || strcmp(reclaim->key, row->key) != 0)
	{
		end_shard(reclaim);
		begin_shard(reclaim, row->key);
	}
	leaf = stream_leaf(&reclaim->shard, row->window);
	if (numbers[0] == SHARD_STATE)
		shard_state_parse(&reclaim->shard, numbers, row->payload);
	else if (numbers[0] == SHARD_MONITOR || numbers[0] == SHARD_REGION)
		map_entry(reclaim->rolled,
				  &(MapKey){.layer = monitor_layer(LAYER_ROLLUP, (int32) numbers[1]),
							.cell = numbers[0] == SHARD_REGION ? numbers[2] : 0});
	else if (numbers[0] == SHARD_BLOCK && row->width == leaf.end - leaf.first &&
			 (numbers[1] == CELL_LAYER || layer_kind((Layer) numbers[1]) == LAYER_ROLLUP))
		take_leaf(reclaim, row->window, row->payload);

	/* These leave nothing behind. */
	MemoryContextSwitchTo(caller);
	if (numbers[0] == SHARD_PLACES)
		table_append(PLACES_TABLE, (int64[]){reclaim->shard.store, numbers[1]}, row->payload);
	else if (numbers[0] == SHARD_PENDING)
		take_pending(reclaim, numbers, row->payload);
	else if (numbers[0] == SHARD_DETAIL)
		take_detail(reclaim, row->window, row->payload);
}

/* Where the shards' horizons are. They are ahead only in a dump that maintenance overtook. */
typedef struct Horizons
{
	Stream		agreed;
	int64		least_sealed;
	WindowRange purged;
	int			states;
} Horizons;

static void
note_horizons(void *context, const StoredRow *row)
{
	Horizons *horizons = context;
	Stream	  shard = {.name = horizons->agreed.name, .shard = &(ShardState){0}};

	if (row->numbers[0] == SHARD_PURGE)
	{
		horizons->purged =
			range_span(horizons->purged, (WindowRange){row->numbers[1], row->numbers[2]});
		return;
	}
	horizons->states++;
	shard_state_parse(&shard, row->numbers, row->payload);
	if (shard.shard->is_blank)
		return;
	horizons->agreed.skipped += shard.skipped;
	horizons->least_sealed = Min(horizons->least_sealed, shard.sealed_before);
	horizons->agreed.coarsened_before =
		Max(horizons->agreed.coarsened_before, shard.coarsened_before);
	horizons->agreed.detail_from = Max(horizons->agreed.detail_from, shard.detail_from);
}

/* Returns what the shards have purged, if there are several. */
static WindowRange
agree_on_horizons(Maintenance *work, Oid role)
{
	Stream	*stream = work->stream;
	Horizons horizons = {*stream, AFTER_ALL_WINDOWS, NO_WINDOWS, 0};

	store_table_read(stream, role, NO_WINDOWS, note_horizons, &horizons);
	if (horizons.least_sealed != AFTER_ALL_WINDOWS)
		stream->sealed_before = Max(stream->sealed_before, horizons.least_sealed);
	stream->skipped = horizons.agreed.skipped;
	age_like(work, &horizons.agreed);
	expire_detail(work, horizons.agreed.detail_from);
	return horizons.states > 1 ? horizons.purged : NO_WINDOWS;
}

void
take_in_shard_stores(Stream *stream)
{
	Oid			role = citus_acting_role(relation_owner(stream->store_table));
	Maintenance work = open_work(stream, false);
	Reclaim		reclaim = {.work = &work,
						   .memory = AllocSetContextCreate(CurrentMemoryContext, "sqm reclaim",
														   ALLOCSET_DEFAULT_SIZES)};

	reclaim.state.purged_anywhere = agree_on_horizons(&work, role);
	store_table_read(stream, role, stream_sealed_windows(stream), take_row, &reclaim);
	end_shard(&reclaim);
	MemoryContextDelete(reclaim.memory);
	drain_pending(&work, &(DirtySet){0});
	end_work(&work);
}
