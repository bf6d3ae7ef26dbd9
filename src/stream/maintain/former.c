/*
 * Maintaining a stream's former shapes. Each has a Maintenance of its own, under the stream's lock
 * and snapshot, so the usual steps work on its store.
 */
#include "postgres.h"

#include "stream/maintain/steps.h"

/* Writers that the reshape waited for may have left rows. These are the last that will come. */
static void
settle_former(Maintenance *work, Maintenance *former)
{
	WindowRange gone = windows_from(former->shape->end);
	WindowRange kept = former_windows(former->shape);

	if (!work->is_restored && !range_is_empty(kept))
		invalidations_read(former->stream, kept, report_overtaken, former->stream);
	invalidations_clear(former->stream);
	drain_pending(former, &(DirtySet){.ranges = &gone, .range_count = !range_is_empty(gone)});
	work->skipped += former->skipped;
}

void
formers_open(Maintenance *work)
{
	foreach_ptr (FormerShape, shape, former_shapes(work->stream))
	{
		Maintenance *former = palloc(sizeof(Maintenance));

		*former = (Maintenance){.stream = &shape->stream,
								.shape = shape,
								.memory = work->memory,
								.places = places_create(&shape->stream),
								.changed = map_create(shape->stream.epsilon),
								.summarised = NO_WINDOWS,
								.discarded = NO_WINDOWS,
								.now = work->now};
		foreach_ptr (const Monitor, monitor, work->monitors)
			former_add_monitor(former, monitor);
		if (shape->converted_before != AFTER_ALL_WINDOWS)
			settle_former(work, former);
		work->formers = lappend(work->formers, former);
	}
}

Monitor *
former_add_monitor(Maintenance *former, const Monitor *monitor)
{
	Monitor *own = monitor_for_former(former->shape, monitor);

	if (own != NULL)
		former->monitors = lappend(former->monitors, own);
	return own;
}

void
formers_erase(Maintenance *work, WindowRange leaves)
{
	foreach_ptr (Maintenance, former, work->formers)
	{
		FormerShape *shape = former->shape;
		WindowRange	 own = leaves_in_shape(work->stream, leaves, former->stream);

		if (own.first >= shape->end && shape->converted_before == AFTER_ALL_WINDOWS)
			continue;
		erase_dirty(former, &(DirtySet){.ranges = &own, .range_count = 1});
		if (own.end == AFTER_ALL_WINDOWS)
			shape->end = Min(shape->end, own.first);
	}
}

bool
formers_are_converted(const Maintenance *work)
{
	foreach_ptr (const Maintenance, former, work->formers)
		if (former->shape->converted_before != AFTER_ALL_WINDOWS)
			return false;
	return true;
}

int64
end_of_formers(const Maintenance *work)
{
	int64 end = BEFORE_ALL_WINDOWS;

	foreach_ptr (const Maintenance, former, work->formers)
		end = Max(end,
				  leaves_in_shape(former->stream, former_windows(former->shape), work->stream).end);
	return end;
}

void
formers_close(Maintenance *work)
{
	foreach_ptr (Maintenance, former, work->formers)
	{
		const FormerShape *shape = former->shape;
		WindowRange		   kept = former_windows(shape);

		if (shape->converted_before == AFTER_ALL_WINDOWS &&
			(range_is_empty(kept) || first_stored_window(former->stream, kept) == kept.end))
		{
			former_shape_drop(shape);
			continue;
		}

		/* No block may repeat windows that do not count. */
		former->now = Min(work->now, stream_window_start(former->stream, shape->end));
		tiers_build(former);
		former_shape_save(shape);
	}
}
