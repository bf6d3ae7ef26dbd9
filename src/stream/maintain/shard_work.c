/* A shard's side of maintenance: doing as the coordinator's stream has done. */
#include "postgres.h"

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "stream/catalog/shard_purges.h"
#include "stream/maintain/shards.h"
#include "stream/maintain/steps.h"

static bool
may_have_rows(const Stream *stream)
{
	bool	  found = false;
	ListCell *cell;

	foreach (cell, known_relations(stream->id))
	{
		Relation table = try_table_open(lfirst_oid(cell), AccessShareLock);

		if (table == NULL)
			continue;
		found |= table->rd_rel->relkind == RELKIND_RELATION && RelationGetNumberOfBlocks(table) > 0;
		table_close(table, AccessShareLock);
	}
	return found;
}

/* Only the node has these, so they should be handed over before the shard next moves. */
static bool
has_uncollected_problems(const Stream *stream)
{
	return (problems_during(stream, ALL_TIME) &
			(1 << PROBLEM_SEALED_ROWS_CHANGED | 1 << PROBLEM_SEALED_ROWS_UNCOUNTED |
			 1 << PROBLEM_SEALED_ROWS_REPEATED)) != 0;
}

int
shard_survey(const Stream *stream, Patience patience)
{
	int flags = 0;

	if (patience == WAIT_FOR_ALL)
		await_changes(stream);
	if (patience == WAIT_BRIEFLY &&
		(!changes_have_finished(stream) || unfollowed_relations(stream) != NIL))
		flags |= SHARD_MAY_NOT_SEAL;
	if (shard_store_key(shard_store(stream->id)) == NULL
			? may_have_rows(stream)
			: stream->shard->is_stale || stream_needs_maintenance(stream) ||
				  has_uncollected_problems(stream))
		flags |= SHARD_HAS_WORK;
	return flags;
}

static bool
intervals_differ(const Interval *a, const Interval *b)
{
	return a == NULL || b == NULL ? a != b : memcmp(a, b, sizeof(Interval)) != 0;
}

/* What a blank shard has captured for windows before the seal are late rows. */
Stream *
shard_take_up(Stream *stream, const Stream *wanted, int64 sealed_from, WindowRange purged)
{
	ShardState *state;
	bool		has_new_detail;

	stream = stream_lock(stream, STREAM_MAINTAIN_LOCK);
	state = stream->shard;
	has_new_detail = intervals_differ(stream->detail_for, wanted->detail_for);
	PushActiveSnapshot(GetLatestSnapshot());
	shard_store_record(stream->id);
	if (!range_is_empty(purged) && shard_has_siblings(stream))
		state->purged_anywhere = purged;
	if (state->is_stale || intervals_differ(stream->seal_after, wanted->seal_after))
		stream_cache_invalidate(stream);
	stream->seal_after = wanted->seal_after;
	stream->coarsen_after = wanted->coarsen_after;
	stream->retention = wanted->retention;
	stream->detail_for = wanted->detail_for;
	if (has_new_detail)
		stream_save_detail(stream);
	if (state->is_stale)
	{
		const char *activity = state->is_blank ? ACTIVITY_BACKFILL : "rebuild";

		if (state->is_blank)
		{
			state->own_from = stream->sealed_before = Max(stream->sealed_before, sealed_from);
			shard_inherit_purges(stream, purged);
		}
		state->is_blank = state->is_stale = false;
		rebuild_stream(stream, activity);
	}
	PopActiveSnapshot();
	return stream;
}

/* Drop those that are not wanted, and bring the rest up to date. Returns the numbers of those. */
static Bitmapset *
revise_monitors(const Stream *stream, List *wanted)
{
	Bitmapset *numbers = NULL;
	Bitmapset *kept = NULL;

	foreach_ptr (const ShardMonitor, monitor, wanted)
		numbers = bms_add_member(numbers, monitor->number);
	foreach_ptr (const ShardMonitor, stored, shard_monitors_stored(stream))
	{
		if (bms_is_member(stored->number, numbers))
		{
			kept = bms_add_member(kept, stored->number);
			continue;
		}
		monitor_layers_delete(stream, &(Monitor){.number = stored->number});
		shard_monitor_delete(stream, stored->number);
	}
	foreach_ptr (const ShardMonitor, monitor, wanted)
		if (monitor->definition != NULL && bms_is_member(monitor->number, kept))
			shard_monitor_save(stream, monitor);
	return kept;
}

static void
add_monitors(Maintenance *work, List *wanted, const Bitmapset *kept)
{
	Rollups *added = NULL;

	foreach_ptr (const ShardMonitor, sent, wanted)
	{
		bool	 is_new = !bms_is_member(sent->number, kept);
		Monitor *monitor;

		if (sent->definition == NULL)
			continue;
		monitor = shard_monitor_expand(work->stream, sent);
		if (is_new)
		{
			shard_monitor_save(work->stream, sent);
			work->monitors = lappend(work->monitors, monitor);
			work->rollups = NULL;
		}
		if (monitor->is_group)
			set_regions(work, monitor, sent->regions);
		else if (is_new)
		{
			added = added != NULL ? added : rollups_create(work->stream, work->places);
			rollups_add(added, monitor, NIL);
		}
	}
	if (added != NULL)
		roll_up_history(work, added);
}

void
shard_do_task(Stream *stream, ShardTask task, const Stream *wanted, const char *monitors)
{
	List	   *sent = shard_monitors_parse(monitors);
	Bitmapset  *kept = revise_monitors(stream, sent);
	Maintenance work;

	if (task == SHARD_REBUILD)
		rebuild_stream(stream, "rebuild");
	work = begin_settled_work(stream);
	add_monitors(&work, sent, kept);
	if (task == SHARD_FILL_DETAIL)
		fill_detail(&work);
	if (task == SHARD_FORGET_SKIPPED)
		problem_clear(stream, PROBLEM_ROWS_SKIPPED);
	age_like(&work, wanted);
	stream->shard->is_followed = unfollowed_relations(stream) == NIL;
	stream->maintained_at = GetCurrentTimestamp();
	end_work(&work);
}
