/* Moving the horizon of detail: on as readings age, and back when more is wanted. */
#include "postgres.h"

#include "stream/maintain/steps.h"

int64
due_detail_horizon(const Stream *stream, TimestampTz now)
{
	int64 horizon = stream->sealed_before;

	if (age_is_zero(stream->detail_for))
		return AFTER_ALL_WINDOWS;
	if (stream->detail_for != NULL)
		horizon =
			stream_leaf(stream, stream_window_at(stream, instant_of_age(now, stream->detail_for)))
				.first;
	return Max(horizon, stream->expired_before);
}

static bool
summarise_expiring(void *context, const CellRun *run)
{
	LeafBatch	 *batch = context;
	MemoryContext caller = batch_enter(batch);

	summarise_run(&batch->summariser, run);
	MemoryContextSwitchTo(caller);
	return true;
}

/* The readings only change their form, so the blocks above them stay true. */
void
expire_detail(Maintenance *work, int64 window)
{
	Stream	   *stream = work->stream;
	WindowRange expiring = {Max(stream->detail_from, stream->expired_before), window};
	LeafBatch	batch;

	if (window <= stream->detail_from)
		return;
	batch = batch_begin(work, NULL);
	detail_read(&(DetailRead){.stream = stream, .visit = summarise_expiring, .context = &batch},
				expiring);
	batch_end(&batch);
	detail_delete(stream, windows_before(window));
	work->summarised = range_span(work->summarised, expiring);
	stream->detail_from = window;
	stream_save_detail(stream);
}

int64
end_of_readings(const Stream *stream, WindowRange leaves)
{
	while (!range_is_empty(leaves))
	{
		int64 middle = stream_leaf(stream, leaves.first + (leaves.end - leaves.first) / 2).first;
		int64 found = first_stored_window(stream, (WindowRange){middle, leaves.end});

		if (found < leaves.end)
			leaves.first = stream_leaf(stream, found).end;
		else
			leaves.end = middle;
	}
	return leaves.first;
}

void
fill_detail(Maintenance *work)
{
	Stream	   *stream = work->stream;
	WindowRange wanted = {Max(due_detail_horizon(stream, work->now), end_of_formers(work)),
						  stream->detail_from};

	if (range_is_empty(wanted))
		return;

	/* Sealed windows are read again only where the source still has just what they hold. */
	if (OidIsValid(stream->source))
		wanted.first = end_of_differences(
			stream, range_intersection(wanted, windows_before(stream->sealed_before)));
	else
		wanted.first = end_of_readings(stream, wanted);
	stream->detail_from = Min(stream->detail_from, wanted.first);
	stream_save_detail(stream);
	stream_cache_invalidate(stream);
	if (OidIsValid(stream->source) && !range_is_empty(wanted))
	{
		rebuild_dirty(work, &(DirtySet){.ranges = &wanted, .range_count = 1}, "detail backfill");
		drain_pending(work, &(DirtySet){0});
	}
}
