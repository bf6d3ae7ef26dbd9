/* The order of maintenance. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "stream/maintain/order.h"
#include "stream/maintain/steps.h"
#include "stream/remote/mirror.h"

List *
leaf_layers(const Maintenance *work)
{
	List *layers = list_make1_int(CELL_LAYER);

	foreach_ptr (Monitor, monitor, work->monitors)
		layers = lappend_int(layers, ROLLUP_LAYER(monitor));
	return layers;
}

/* Rows that were read from the source now would be counted again when they are handed over. */
void
flush_captured(const Stream *stream)
{
	Footprint *footprint = footprint_find(stream->id);

	if (capture_is_pending(stream))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("the source of stream \"%s\" has pending trigger events", stream->name),
				errhint("Do this after the statement that writes to it, or in a new transaction."));
	writers_flush_stream(stream);
	late_flush(stream->id);
	if (footprint != NULL)
		footprint->added = footprint->removed = NO_WINDOWS;
}

/* Opens the one snapshot under which all of the work is done. end_work() closes it. */
static Maintenance
open_work_without_monitors(Stream *stream, bool follows_relations)
{
	bool is_restored;

	flush_captured(stream);
	PushActiveSnapshot(GetLatestSnapshot());
	is_restored = stream_is_restored(stream);
	if (follows_relations && !stream_is_distributed(stream))
		follow_relations(stream, FOLLOW_MAINTENANCE);
	PopActiveSnapshot();

	/* A table that has just got its triggers may have rows that the first snapshot hid. */
	PushActiveSnapshot(GetLatestSnapshot());
	if (follows_relations)
		know_all_chunks(stream);
	flush_captured(stream);
	border_layers_delete(stream);
	return (Maintenance){.stream = stream,
						 .memory = CurrentMemoryContext,
						 .places = places_create(stream),
						 .changed = map_create(stream->epsilon),
						 .summarised = NO_WINDOWS,
						 .discarded = NO_WINDOWS,
						 .now = GetCurrentTimestamp(),
						 .sealed_at_start = stream->sealed_before,
						 .is_restored = is_restored,
						 .reaches_shards = follows_relations && stream_is_distributed(stream),
						 .shard_task = SHARD_MAINTAIN};
}

static void
take_monitors(Maintenance *work)
{
	work->monitors = stream_monitors(work->stream);
	formers_open(work);
}

static int64 settle(Maintenance *work, const char *activity);

/* This comes before all else, which would take the source's word that those windows are empty. */
static void
keep_purged_windows(Maintenance *work, DirtySet purged)
{
	if (dirty_is_empty(&purged))
		return;
	record_lost_readings(work->stream, &purged);
	settle(work, "rebuild");
	seal_purged(work, &purged);
}

Maintenance
open_work(Stream *stream, bool follows_relations)
{
	Maintenance work = open_work_without_monitors(stream, follows_relations);

	take_monitors(&work);
	return work;
}

static Maintenance
begin_work(Stream *stream)
{
	Maintenance work;

	check_source_is_supported(stream);
	work = open_work(stream, OidIsValid(stream->source));
	keep_purged_windows(&work, forget_purged_chunks(stream));
	return work;
}

void
end_work(Maintenance *work)
{
	WindowRange aged = {work->stream->detail_from, due_detail_horizon(work->stream, work->now)};

	expire_detail(work, step_limit(work, aged, NULL));
	step_end(work);
	formers_close(work);
	tiers_build(work);
	work->stream->skipped += work->skipped;
	stream_save(work->stream);
	if (work->reaches_shards)
		shards_catch_up(work->stream, work->shard_task, work->sealed_at_start);
	problems_condense(work->stream);
	if (work->stream->expired_before != BEFORE_ALL_WINDOWS)
		problems_clear_windows(work->stream, windows_before(work->stream->expired_before));
	if (work->stream->sealed_before != work->sealed_at_start)
	{
		gaps_clear(work->stream, windows_before(work->stream->sealed_before));
		stream_cache_invalidate(work->stream);
	}
	PopActiveSnapshot();
}

/* Writers invalidate only what they take to be unsealed, so this change raced the seal and lost. */
void
report_overtaken(void *context, WindowRange windows, const CellId *cells, size_t count)
{
	const Stream *own = context;
	const Stream *stream = own->successor != NULL ? own->successor : own;

	windows = range_intersection(windows, stream_sealed_windows(own));
	problem_record_range(stream, PROBLEM_SEALED_ROWS_CHANGED,
						 stream_windows(stream, stream_period(own, windows)), (int64) count);
}

static bool
is_all_dirty(const Stream *stream, const DirtySet *dirty)
{
	return dirty->range_count == 1 && dirty->ranges[0].first <= stream_unsealed_from(stream) &&
		   dirty->ranges[0].end == AFTER_ALL_WINDOWS;
}

/* Returns the source rows that a rebuild skipped. */
static int64
settle(Maintenance *work, const char *activity)
{
	Stream	   *stream = work->stream;
	DirtySet	dirty = read_invalidated(stream, ALL_WINDOWS, NULL);
	WindowRange step = step_begin(work, &dirty);
	SkipCounts	skipped = {0};

	if (!work->is_restored && !range_is_empty(stream_sealed_windows(stream)))
		invalidations_read(stream, stream_sealed_windows(stream), report_overtaken, stream);
	invalidations_clear(stream);
	drain_written(work, &dirty);
	put_off_ranges(work, &dirty, step);
	if (!dirty_is_empty(&dirty))
	{
		skipped = rebuild_dirty(work, &dirty, activity);
		drain_pending(work, &(DirtySet){0});
	}
	foreach_ptr (Monitor, monitor, work->monitors)
		if (monitor->is_group)
			follow_regions(work, monitor);
	if (is_all_dirty(stream, &dirty))
		problem_clear(stream, PROBLEM_ROWS_SKIPPED);
	if (skipped.in_fault > 0 && (is_all_dirty(stream, &dirty) || step_counts_skipped_rows(work)))
		problem_record(stream, PROBLEM_ROWS_SKIPPED, &(DirtySet){0}, skipped.in_fault);
	return skipped.all;
}

Maintenance
begin_settled_work(Stream *stream)
{
	Maintenance work = begin_work(stream);

	settle(&work, "rebuild");
	return work;
}

void
settle_stream(Stream *stream)
{
	Maintenance work = begin_settled_work(stream);

	convert_history(&work);
	end_work(&work);
}

/* No trigger has followed a source of a refused kind, but plain SQL can still read it. */
void
settle_for_detaching(Stream *stream, bool was_distributed)
{
	Oid			unsupported = unsupported_relation(stream);
	Maintenance work = open_work(stream, OidIsValid(stream->source) && !OidIsValid(unsupported));

	if (OidIsValid(unsupported))
		invalidations_append(stream, windows_from(stream_unsealed_from(stream)), NULL, 0);
	settle(&work, "rebuild");
	convert_history(&work);
	end_work(&work);
	if (OidIsValid(unsupported) && !was_distributed && has_sealed_history(stream))
		ereport(
			WARNING,
			errmsg("sealed windows of stream \"%s\" may lack rows written since \"%s\" became %s",
				   stream->name, get_rel_name(unsupported),
				   member_refusal(stream->source, unsupported)),
			errdetail("Its unsealed windows were read from the table again."));
}

void
rebuild_stream(Stream *stream, const char *activity)
{
	Maintenance work = begin_work(stream);
	int64		skipped;

	invalidations_append(stream, windows_from(stream_unsealed_from(stream)), NULL, 0);
	skipped = settle(&work, activity);
	work.shard_task = SHARD_REBUILD;

	/* Having seen every row, it knows the count afresh. */
	if (stream_unsealed_from(stream) == BEFORE_ALL_WINDOWS)
	{
		stream->skipped = 0;
		work.skipped = skipped;
	}
	end_work(&work);
}

void
seal_stream(Stream *stream, int64 window)
{
	Maintenance work = begin_work(stream);

	if (stream_lacks_triggers(stream))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" cannot be sealed before it has its triggers", stream->name),
				errdetail("It was created without a backfill, so maintenance adds them."),
				errhint("Call sqm_maintain first."));
	settle(&work, "rebuild");
	seal_before(&work, window);
	end_work(&work);
}

void
keep_detail(Stream *stream, Interval *keep)
{
	Maintenance work = begin_work(stream);

	settle(&work, "rebuild");
	convert_history(&work);
	stream->detail_for = keep;
	fill_detail(&work);
	work.shard_task = SHARD_FILL_DETAIL;
	stream_save_detail(stream);
	stream_cache_invalidate(stream);
	end_work(&work);
}

Reloaded
reload_leaves(Stream *stream, WindowRange leaves, bool is_forced)
{
	Maintenance work = begin_work(stream);
	Reloaded	reloaded;

	leaves = leaves_in_all_shapes(stream, leaves);

	if (is_forced)
	{
		work.discarded = leaves;
		erase_dirty(&work, &(DirtySet){.ranges = &leaves, .range_count = 1});
	}
	settle(&work, "reload");
	work.discarded = NO_WINDOWS;
	reloaded = replace_leaves(&work, leaves);
	drain_pending(&work, &(DirtySet){0});
	problems_clear_windows(stream, leaves);
	end_work(&work);
	return reloaded;
}

DirtySet
cut_off_stream(Stream *stream, DirtySet lost)
{
	Maintenance work = open_work(stream, false);
	DirtySet	dirty;

	for (size_t i = 0; i < lost.range_count; i++)
		invalidations_append(stream, lost.ranges[i], NULL, 0);
	dirty = read_invalidated(stream, ALL_WINDOWS, NULL);
	invalidations_clear(stream);
	drain_pending(&work, &dirty);
	erase_dirty(&work, &dirty);
	renew_rollups(&work, &dirty, false);
	end_work(&work);
	return dirty_windows(&dirty);
}

bool
has_sealed_history(const Stream *stream)
{
	WindowRange sealed = stream_sealed_windows(stream);

	return !range_is_empty(sealed) && (first_stored_window(stream, sealed) < sealed.end ||
									   has_pending_readings(stream, sealed) ||
									   former_shapes_hold(stream, stream_period(stream, sealed)));
}

/*
 * Settling costs something for each monitor, so a transaction that creates many does it once. A
 * monitor that is rolled up from detail alone is right whatever is pending or dirty.
 */
static bool
needs_settling(const Maintenance *work, const Monitor *monitor)
{
	static FullTransactionId settled_in;
	static int64			 settled;
	const Stream			*stream = work->stream;
	bool					 is_repeat =
		settled == stream->id && FullTransactionIdEquals(settled_in, GetTopFullTransactionId());

	settled = stream->id;
	settled_in = GetTopFullTransactionId();
	if (monitor->is_group || tiers_are_due(stream, work->now) || former_shapes(stream) != NIL ||
		backfill_find(stream) != NULL)
		return true;
	return !(is_repeat && OidIsValid(stream->source) &&
			 stream->detail_from <= stream_unsealed_from(stream)) &&
		   stream_has_backlog(stream);
}

/*
 * One snapshot serves the settling and the backfill. So a write that commits meanwhile
 * is in neither, and comes to the monitor as a pending row.
 */
void
backfill_monitor(Stream *stream, Monitor *monitor)
{
	Maintenance work;
	DirtySet	purged;
	bool		settles;

	check_source_is_supported(stream);
	work = open_work_without_monitors(stream, OidIsValid(stream->source));
	purged = forget_purged_chunks(stream);
	settles = needs_settling(&work, monitor) || !dirty_is_empty(&purged);
	if (settles)
	{
		take_monitors(&work);
		keep_purged_windows(&work, purged);
		work.pace = PACE_NO_BACKFILL;
		settle(&work, "rebuild");
	}
	if (monitor->number != 0)
		forget_rollups(stream, monitor);
	monitor->number = ++stream->last_layer;
	stream_save(stream);
	monitor_save(monitor);
	stream_cache_invalidate(stream);

	monitor = monitor_by_id(monitor->id);
	foreach_ptr (Maintenance, former, work.formers)
		former_add_monitor(former, monitor);
	if (monitor->is_group)
		follow_regions(&work, monitor);
	else
		roll_up_regions(&work, monitor, NIL);
	work.monitors = settles ? stream_monitors(stream) : list_make1(monitor);
	end_work(&work);
}

/* Pending rows have the old label, so they are rolled up while the monitors still have it too. */
void
relabel_stream(Stream *stream, bits8 dimensions, Label old, Label new)
{
	Maintenance work = open_work(stream, false);
	WindowRange unsealed = windows_from(stream_unsealed_from(stream));

	invalidations_append(stream, unsealed, NULL, 0);
	drain_pending(&work, &(DirtySet){.ranges = &unsealed, .range_count = 1});
	if (!range_is_empty(stream_sealed_windows(stream)))
		relabel_sealed(&work, dimensions, label_to_stored(stream, old),
					   label_to_stored(stream, new));

	foreach_ptr (Maintenance, former, work.formers)
	{
		Criteria own;

		criteria_for_former(&former->shape->columns, &(Criteria){.group_by = dimensions}, &own);
		relabel_sealed(former, own.group_by, label_to_stored(stream, old),
					   label_to_stored(stream, new));
	}

	/* A mirror keeps the label that its coordinator asked for. */
	foreach_ptr (Monitor, monitor, work.monitors)
		foreach_ptr (Match, match, is_mirror(monitor) ? NIL : monitor->criteria.matches)
			if ((dimensions >> match->dimension & 1) && label_compare(match->label, old) == 0)
			{
				match->label = new;
				monitor_save(monitor);
			}
	stream_cache_invalidate(stream);
	end_work(&work);
}

bool
stream_needs_maintenance(const Stream *stream)
{
	TimestampTz now = GetCurrentTimestamp();

	if (stream_is_misplaced(stream) ||
		(stream_is_in_place(stream) && shards_need_maintenance(stream)))
		return true;
	return stream_has_backlog(stream) || ageing_is_due(stream, now) || tiers_are_due(stream, now) ||
		   backfill_find(stream) != NULL || relations_need_following(stream) ||
		   regions_need_following(stream);
}

static bool
do_work(Stream *stream, TimestampTz now, bool changes_are_in)
{
	Maintenance work = begin_work(stream);

	work.now = now;
	work.pace = PACE_STEP;
	settle(&work, "rebuild");

	convert_history(&work);
	/* Rows may be on their way into a table whose triggers do not fire. */
	age_stream(&work, changes_are_in && unfollowed_relations(stream) == NIL);
	stream->maintained_at = GetCurrentTimestamp();
	end_work(&work);
	return work.has_more;
}

/* Lay it out anew if need be, and return whether its shards, if it has any, let it be sealed. */
static bool
look_after_shards(const Stream *stream, TimestampTz now)
{
	int	   found = stream_is_in_place(stream)
					   ? shards_survey(stream, seal_is_due(stream, now) ? WAIT_BRIEFLY : WAIT_NOT)
					   : 0;
	Stream relocated = *stream;

	if ((found & SHARD_HAS_NO_STREAM) || (stream_is_misplaced(stream) && !restore_is_running()))
		relocate_stream(&relocated);
	return !(found & SHARD_MAY_NOT_SEAL);
}

bool
maintain_stream(const Stream *stream)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm maintenance", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	TimestampTz	  now = GetCurrentTimestamp();

	/* Changes begun before now must be in the snapshot. One still open puts sealing off. */
	bool changes_are_in =
		look_after_shards(stream, now) && seal_is_due(stream, now) && changes_have_finished(stream);
	Stream *locked = stream_lock(stream, STREAM_MAINTAIN_LOCK);
	bool	has_more = false;

	PushActiveSnapshot(GetLatestSnapshot());
	if (!(stream_is_restored(locked) && restore_is_running()))
	{
		check_source_is_supported(locked);
		has_more = add_lacking_triggers(locked) || follow_unseen_ddl(locked) ||
				   do_work(locked, now, changes_are_in);
	}
	PopActiveSnapshot();

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return has_more;
}
