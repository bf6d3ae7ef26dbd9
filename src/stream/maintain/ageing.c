/* Sealing, coarsening and expiry. Each horizon lies between two leaves, and only moves on. */
#include "postgres.h"

#include "stream/maintain/steps.h"

/* The first window that is not wholly older than the age. */
static int64
window_of_age(const Stream *stream, TimestampTz now, const Interval *age)
{
	if (age == NULL)
		return BEFORE_ALL_WINDOWS;
	return stream_window_at(stream, instant_of_age(now, age));
}

static int64
due_horizon(const Stream *stream, TimestampTz now, const Interval *age)
{
	return stream_leaf(stream, window_of_age(stream, now, age)).first;
}

static int64
due_coarsening(const Stream *stream, TimestampTz now)
{
	if (stream->coarsen_after == NULL)
		return BEFORE_ALL_WINDOWS;
	return block_around(window_of_age(stream, now, stream->coarsen_after), stream->coarse_width)
		.first;
}

bool
seal_is_due(const Stream *stream, TimestampTz now)
{
	/* A detached stream waits for its next source to fill the unsealed windows. */
	return due_horizon(stream, now, stream->seal_after) > stream->sealed_before &&
		   stream->former_columns == NULL;
}

bool
ageing_is_due(const Stream *stream, TimestampTz now)
{
	return seal_is_due(stream, now) || due_coarsening(stream, now) > stream->coarsened_before ||
		   due_horizon(stream, now, stream->retention) > stream->expired_before ||
		   due_detail_horizon(stream, now) > stream->detail_from;
}

static void
delete_blocks(const Maintenance *work, int64 narrower_than, WindowRange windows)
{
	const Stream *stream = work->stream;
	Layer		  summaries[MAX_SUMMARY_LAYERS];
	List		 *layers = leaf_layers(work);
	ListCell	 *cell;

	for (int i = summary_layers(stream, summaries) - 1; i > 0; i--)
		layers = lappend_int(layers, summaries[i]);
	foreach (cell, layers)
		for (int tier = 0; tier < stream->tiers.count && stream->tiers.widths[tier] < narrower_than;
			 tier++)
			blocks_delete(stream, lfirst_int(cell), stream->tiers.widths[tier], windows);
}

void
seal_before(Maintenance *work, int64 window)
{
	Stream	   *stream = work->stream;
	WindowRange sealed = {stream->sealed_before, stream_leaf(stream, window).first};

	if (range_is_empty(sealed))
		return;
	/* A detached stream may have unsealed windows in a former shape, which its next source
	 * replaces. */
	if (stream->former_columns != NULL)
		sealed.end = leaves_in_all_shapes(stream, sealed).end;
	repair_from_source(work,
					   range_intersection(sealed, windows_from(stream_unsealed_from(stream))));
	stream->sealed_before = sealed.end;
}

void
record_lost_readings(const Stream *stream, const DirtySet *purged)
{
	DirtySet lost = {0};

	for (size_t i = 0; i < purged->range_count; i++)
	{
		DirtySet dirty = read_invalidated(stream, purged->ranges[i], NULL);

		dirty = dirty_windows(&dirty);
		for (size_t j = 0; j < dirty.range_count; j++)
			dirty_add_range(&lost, dirty.ranges[j]);
	}
	dirty_finish(&lost);
	if (!dirty_is_empty(&lost))
		problem_record(stream, PROBLEM_READINGS_LOST, &lost, 0);
}

/* Only the windows between them still have rows to be checked against. */
void
seal_purged(Maintenance *work, const DirtySet *purged)
{
	for (size_t i = 0; i < purged->range_count; i++)
	{
		seal_before(work, purged->ranges[i].first);
		work->stream->sealed_before = purged->ranges[i].end;
	}
}

static void
expire_before(Maintenance *work, int64 window)
{
	Stream	   *stream = work->stream;
	WindowRange expired = {stream->expired_before, window};

	if (range_is_empty(expired))
		return;
	delete_blocks(work, AFTER_ALL_WINDOWS, expired);
	stream->expired_before = window;
	if (first_stored_window(stream, windows_from(window)) == AFTER_ALL_WINDOWS)
		places_delete(stream);
}

/* Where a horizon must go once the leaves up to "coarsened" have been joined. */
static int64
between_leaves(const Stream *stream, int64 horizon, int64 coarsened)
{
	if (horizon == BEFORE_ALL_WINDOWS || horizon >= coarsened)
		return horizon;
	return block_around(horizon - 1, stream->coarse_width).end;
}

static void
coarsen_before(Maintenance *work, int64 window)
{
	Stream	   *stream = work->stream;
	WindowRange coarsened = {stream->coarsened_before, window};
	ListCell   *cell;

	if (range_is_empty(coarsened))
		return;
	seal_before(work, between_leaves(stream, stream->sealed_before, window));
	expire_before(work, between_leaves(stream, stream->expired_before, window));
	expire_detail(work, between_leaves(stream, stream->detail_from, window));
	foreach (cell, stream->coarse_width > 1 ? leaf_layers(work) : NIL)
		coarsen_leaves(work, lfirst_int(cell), coarsened);
	delete_blocks(work, stream->coarse_width, coarsened);
	stream->coarsened_before = window;
}

/* A former shape follows the stream's horizons, as far as its own leaves allow. */
static void
age_former(Maintenance *former)
{
	const Stream *own = former->stream;
	const Stream *stream = own->successor;
	int64		  coarsened = stream->former_columns != NULL
								  ? Min(stream->coarsened_before, stream->sealed_before)
								  : stream->coarsened_before;

	coarsened =
		Min(stream_window_at(own, stream_window_start(stream, coarsened)), former->shape->end);
	if (former->shape->converted_before == AFTER_ALL_WINDOWS && coarsened != BEFORE_ALL_WINDOWS)
		coarsen_before(former, block_around(coarsened, own->coarse_width).first);
	expire_before(former,
				  stream_leaf(own, stream_window_at(own, stream_retained_from(stream))).first);
}

void
age_stream(Maintenance *work, bool may_seal)
{
	Stream	   *stream = work->stream;
	WindowRange aged = {stream->coarsened_before, due_coarsening(stream, work->now)};

	/* Coarsening may move the seal too, and that must not pass a window that is still dirty. */
	if (dirty_is_empty(&work->put_off) && !range_is_empty(aged))
		coarsen_before(work,
					   block_around(step_limit(work, aged, NULL) - 1, stream->coarse_width).end);

	aged = (WindowRange){stream->sealed_before, due_horizon(stream, work->now, stream->seal_after)};
	if (!dirty_is_empty(&work->put_off))
		aged.end = Min(aged.end, work->put_off.ranges[0].first);
	if (may_seal)
		seal_before(work, step_limit(work, aged, stream));
	expire_before(work, due_horizon(stream, work->now, stream->retention));
	foreach_ptr (Maintenance, former, work->formers)
		age_former(former);
}

void
age_like(Maintenance *work, const Stream *other)
{
	coarsen_before(work, other->coarsened_before);
	seal_before(work, other->sealed_before);
	expire_before(work, other->expired_before);
}
