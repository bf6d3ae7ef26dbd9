/* Moving pending rows into detail and blocks, in order of window. */
#include "postgres.h"

#include "stream/maintain/steps.h"
#include "stream/store/shard_doubt.h"

typedef struct Drain
{
	Maintenance	   *work;
	const DirtySet *dirty;
	LeafBatch		batch;	/* begun with the first reading */
	Readings	   *detail; /* of one window and SRID */
	int64			detail_window;
} Drain;

static void
store_detail(Drain *drain)
{
	if (drain->detail == NULL)
		return;
	detail_merge(drain->work->stream, drain->detail_window, drain->detail, drain->dirty);
	readings_free(drain->detail);
	drain->detail = NULL;
}

static bool
take_run(void *context, const CellRun *run)
{
	Drain		 *drain = context;
	Maintenance	 *work = drain->work;
	MemoryContext caller = batch_enter(&drain->batch);

	note_changed_key(work, CELL_LAYER, stream_leaf(work->stream, run->window), run->cell);
	places_add_run(work->places, run);
	if (run->window < work->stream->detail_from)
		summarise_run(&drain->batch.summariser, run);
	rollups_take_run(drain->batch.rollups, run);
	MemoryContextSwitchTo(caller);
	return true;
}

static void
take_chunk(void *context, int64 window, const Chunk *chunk)
{
	Drain		 *drain = context;
	const Stream *stream = drain->work->stream;

	detail_read_chunk(
		&(DetailRead){.stream = stream, .dirty = drain->dirty, .visit = take_run, .context = drain},
		window, chunk);
	if (window < stream->detail_from)
		return;
	if (drain->detail != NULL &&
		(drain->detail_window != window || drain->detail->srid != chunk->srid ||
		 readings_memory(drain->detail) > batch_memory_limit()))
		store_detail(drain);
	if (drain->detail == NULL)
		drain->detail = detail_create(stream, chunk->srid);
	drain->detail_window = window;
	chunk_decode(drain->detail, chunk);
}

static void
take_entry(void *context, WindowRange leaf, const PackEntry *entry)
{
	Drain *drain = context;

	note_changed_key(drain->work, CELL_LAYER, leaf, entry->cell);
	map_merge_packed(drain->batch.summariser.into, leaf.first, entry);
}

static void
take_pack(Drain *drain, const PendingRow *row)
{
	const Stream *stream = drain->work->stream;
	MemoryContext caller = batch_enter(&drain->batch);

	descend_into_pending(
		&(Descent){
			.stream = stream, .dirty = drain->dirty, .visit_entry = take_entry, .context = drain},
		row);
	rollups_take_pack(drain->batch.rollups, row, drain->dirty);
	MemoryContextSwitchTo(caller);

	/* Only a session that still runs the library of 0.1.0 writes these. The next round gets their
	 * detail. */
	if (row->window >= Max(stream->detail_from, stream_unsealed_from(stream)))
		invalidations_append(stream, (WindowRange){row->window, row->window + 1}, NULL, 0);
}

static void
take_row(void *context, const PendingRow *row)
{
	Drain		*drain = context;
	Maintenance *work = drain->work;

	work->skipped += row->skipped;
	if (row->length == 0 || !pending_counts(work->stream, row) ||
		range_holds(work->discarded, row->window))
		return;
	if (drain->batch.work == NULL)
		drain->batch = batch_begin(work, work_rollups(work));
	if (row_is_detail(row))
	{
		note_arrivals(work, row);
		pending_visit_chunks(work->stream, row, drain->dirty, take_chunk, drain);
	}
	else
		take_pack(drain, row);
}

static void
weigh_row(void *drain, const PendingRow *row)
{
	shard_weigh_pending(((Drain *) drain)->work->stream, row, true, take_row, drain);
}

static void
drain_rows(Maintenance *work, const DirtySet *dirty, PendingVisitor take)
{
	Drain drain = {.work = work, .dirty = dirty};

	pending_take(work->stream, take, &drain);
	store_detail(&drain);
	places_save(work->places);
	if (drain.batch.work != NULL)
		batch_end(&drain.batch);
}

void
drain_pending(Maintenance *work, const DirtySet *dirty)
{
	drain_rows(work, dirty, take_row);
}

void
drain_written(Maintenance *work, const DirtySet *dirty)
{
	drain_rows(work, dirty, weigh_row);
}
