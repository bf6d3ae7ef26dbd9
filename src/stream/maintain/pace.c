/*
 * Keeping a round of maintenance to one step of long work.
 *
 * A step rebuilds the newest part of the dirty ranges, since that is what monitors read, and
 * invalidates the rest again. So after a cancel or a crash, what is left to do is what is dirty.
 * Windows that are about to be sealed come before those, since their rows may be dropped then.
 */
#include "postgres.h"

#include "stream/maintain/steps.h"

/* Far longer than a step takes, so that the seal does not catch up with the work. */
#define SEAL_LEAD USECS_PER_HOUR

bool
step_counts_skipped_rows(const Maintenance *work)
{
	return work->pace == PACE_STEP && work->backfill != NULL && work->backfill->cuts != NULL &&
		   !work->backfill->is_converting && strcmp(work->backfill->task, TASK_REBUILD) != 0;
}

static void
survey(Maintenance *work, const DirtySet *dirty)
{
	Survey	  found = source_survey(work->stream, dirty);
	Backfill *backfill = work->backfill;

	if (backfill == NULL && found.cut_count == 0)
		return;
	if (backfill == NULL)
	{
		backfill = work->backfill = palloc(sizeof(Backfill));
		*backfill = (Backfill){.task = TASK_REBUILD};
	}
	backfill->cuts = found.cut_count > 0 ? found.cuts : NULL;
	backfill->cut_count = found.cut_count;
	backfill->rows_total = Max(backfill->rows_total, backfill->rows_done + found.rows);

	if (step_counts_skipped_rows(work))
		problem_clear(work->stream, PROBLEM_ROWS_SKIPPED);
}

/* A first backfill may have years that are due at once, and has no readings of them to lose. */
static bool
seal_is_near(const Maintenance *work, const DirtySet *dirty)
{
	const Stream *stream = work->stream;

	return stream->seal_after != NULL && strcmp(work->backfill->task, TASK_BACKFILL) != 0 &&
		   stream_window_start(stream, dirty->ranges[0].first) <
			   instant_of_age(work->now + SEAL_LEAD, stream->seal_after);
}

/* Up to the next cut that divides what is dirty, from one end or the other. */
static WindowRange
next_step(Maintenance *work, const DirtySet *dirty)
{
	Backfill *backfill = work->backfill;
	bool	  takes_oldest = seal_is_near(work, dirty);

	while (backfill->cut_count-- > 0)
	{
		int64 next = takes_oldest ? *backfill->cuts++ : backfill->cuts[backfill->cut_count];
		int64 cut = stream_leaf(work->stream, next).first;

		if (cut > dirty->ranges[0].first && cut < dirty->ranges[dirty->range_count - 1].end)
			return takes_oldest ? windows_before(cut) : windows_from(cut);
	}
	backfill->cut_count = 0;
	return ALL_WINDOWS;
}

WindowRange
step_begin(Maintenance *work, DirtySet *dirty)
{
	Backfill *backfill = work->backfill = backfill_find(work->stream);

	/* Until there are triggers, whatever is read may be stale by the commit. */
	if (backfill != NULL && backfill->lacks_triggers)
	{
		dirty_add_range(dirty, windows_from(stream_unsealed_from(work->stream)));
		dirty_finish(dirty);
	}

	if (work->pace == PACE_ALL || dirty->range_count == 0 || extension_awaits_update())
		return ALL_WINDOWS;
	if (work->pace == PACE_NO_BACKFILL || (backfill != NULL && backfill->lacks_triggers))
		return backfill != NULL ? windows_from(AFTER_ALL_WINDOWS) : ALL_WINDOWS;

	if (backfill == NULL || backfill->cuts == NULL)
		survey(work, dirty);
	if (work->backfill == NULL || work->backfill->cuts == NULL)
		return ALL_WINDOWS;
	return next_step(work, dirty);
}

static void
put_off(Maintenance *work, WindowRange windows)
{
	if (range_is_empty(windows))
		return;
	dirty_add_range(&work->put_off, windows);
	invalidations_append(work->stream, windows, NULL, 0);
}

void
put_off_ranges(Maintenance *work, DirtySet *dirty, WindowRange step)
{
	size_t kept = 0;

	for (size_t i = 0; i < dirty->range_count; i++)
	{
		WindowRange taken = range_intersection(dirty->ranges[i], step);

		put_off(work, range_intersection(dirty->ranges[i], windows_before(step.first)));
		put_off(work, range_intersection(dirty->ranges[i], windows_from(step.end)));
		if (!range_is_empty(taken))
			dirty->ranges[kept++] = taken;
	}
	dirty->range_count = kept;
}

void
step_end(Maintenance *work)
{
	Backfill *backfill = work->backfill;

	if (backfill == NULL)
		return;
	if (!backfill->lacks_triggers && dirty_is_empty(&work->put_off) && formers_are_converted(work))
	{
		backfill_delete(work->stream);
		return;
	}
	if (backfill->lacks_triggers || work->pace != PACE_STEP)
		return;

	backfill->rows_done += work->rows_read;
	backfill->is_converting = dirty_is_empty(&work->put_off);
	backfill_save(work->stream, backfill);
	work->has_more = true;
}

static void
count_entry(void *count, WindowRange leaf, const PackEntry *entry)
{
	*(int64 *) count += sketch_encoded_count(entry->sketch, entry->sketch_length, &(SketchLoss){0});
}

static bool
count_run(void *count, const CellRun *run)
{
	*(int64 *) count += (int64) run->count * run->chunk->measure_count;
	return true;
}

/* The first stored leaf that follows so many readings, or leaves.end. */
static int64
leaf_after(const Stream *stream, WindowRange leaves, int64 readings)
{
	int64	values = 0;
	Descent descent = {.stream = stream,
					   .top_level = LEAVES_ONLY,
					   .joins_covered = true,
					   .visit_entry = count_entry,
					   .visit_run = count_run,
					   .context = &values};

	while ((leaves.first = first_stored_window(stream, leaves)) < leaves.end)
	{
		WindowRange leaf = stream_leaf(stream, leaves.first);

		if (values >= readings * stream->arity.measures)
			return leaf.first;
		descend(&descent, leaf);
		leaves.first = leaf.end;
	}
	return leaves.end;
}

int64
step_limit(Maintenance *work, WindowRange leaves, const Stream *scanned)
{
	const Stream *stream = work->stream;
	int64		  end;

	if (work->pace != PACE_STEP || range_is_empty(leaves))
		return leaves.end;

	end = leaf_after(stream, leaves, step_rows);
	if (end < leaves.end && scanned != NULL && OidIsValid(scanned->source))
	{
		Period step =
			stream_period(stream, (WindowRange){first_stored_window(stream, leaves), end});

		end = leaf_after(stream, leaves, source_step_rows(scanned, stream_windows(scanned, step)));
	}
	work->has_more |= end < leaves.end;
	return end;
}
