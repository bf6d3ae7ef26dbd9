/* Keeping a stream in step with the relations of its source. */
#include "postgres.h"

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "stream/capture/follow.h"
#include "stream/capture/follow_hypertable.h"
#include "stream/capture/late.h"
#include "stream/capture/sealing.h"

void
invalidate_windows(const Stream *stream, WindowRange windows)
{
	Writer *writer = writer_open(stream->id);

	if (writer != NULL)
		writer_invalidate_windows(writer, windows);
}

void
relation_lose_rows(const Stream *stream, WindowRange windows)
{
	invalidate_windows(stream, windows);
	late_remove_windows(stream, windows);
	if (stream->seal_after != NULL && !range_is_empty(windows))
		warn_if_overdue(stream->id, relation_period(stream, windows));
}

static void
add_relation(const Stream *stream, Oid oid, Arrival arrival)
{
	Relation	table = table_open(oid, ShareRowExclusiveLock);
	WindowRange windows;
	bool		has_rows;

	check_joining_table(stream, oid);
	windows = kind_of(oid)->windows(stream, oid);
	warn_if_unlogged(stream->name, oid);
	has_rows = table->rd_rel->relkind == RELKIND_RELATION && RelationGetNumberOfBlocks(table) > 0;
	/* A partitioned table holds nothing itself, so its leaving invalidates nothing. */
	if (table->rd_rel->relkind != RELKIND_RELATION)
		windows.end = windows.first;
	table_close(table, NoLock);

	/* Another may have added it while this waited for the lock. */
	PushActiveSnapshot(GetLatestSnapshot());
	if (relation_insert(stream, oid, windows))
	{
		kind_of(oid)->add_triggers(stream->id, oid);
		if (has_rows)
		{
			invalidate_windows(stream, windows);
			late_add_table(stream, oid, windows, arrival);
		}
	}
	PopActiveSnapshot();
}

static void
remove_relation(const Stream *stream, const SourceRelation *table)
{
	source_forget_relation(stream->id, table->relation);
	relation_lose_rows(stream, table->windows);
}

/* Whatever was written while its triggers did not fire is read from the table again. */
static void
resume_relation(const Stream *stream, const SourceRelation *table, bool is_restored)
{
	if (!coverage_record(stream, table->relation, table->version))
		return;
	invalidate_windows(stream, table->windows);
	late_add_table(stream, table->relation, table->windows,
				   is_restored ? ARRIVAL_NEW_SOURCE : ARRIVAL_UNFOLLOWED);

	/* Sealed rows may have gone unseen too. */
	problem_record_range(stream, PROBLEM_PURGED,
						 range_intersection(table->windows, stream_sealed_windows(stream)), 0);
}

/* They may be enabled again within this transaction, and their version then looks the same. */
static void
stop_relation(const Stream *stream, const SourceRelation *table)
{
	coverage_record(stream, table->relation, 0);
	invalidate_windows(stream, table->windows);
}

static bool
needs_following(const SourceRelation *table)
{
	if (table->coverage == COVERAGE_STOPPED)
		return table->followed_version != 0 || extension_awaits_update();
	return table->coverage != COVERAGE_FOLLOWED && table->coverage != COVERAGE_DETACHING;
}

bool
relations_need_following(const Stream *stream)
{
	ListCell *cell;

	foreach (cell, unfollowed_relations(stream))
		if (needs_following(lfirst(cell)) || chunk_lacks_triggers(stream, lfirst(cell)))
			return true;
	return false;
}

/* Only now do the new tables have triggers, and so a version. */
static void
record_joined(const Stream *stream, const List *joined)
{
	PushActiveSnapshot(GetLatestSnapshot());
	foreach_ptr (const SourceRelation, table, source_relations(stream))
		if (list_member_oid(joined, table->relation))
			coverage_record(stream, table->relation, table->version);
	PopActiveSnapshot();
}

bool
follow_relations(const Stream *stream, Following following)
{
	bool  is_restored = stream_is_restored(stream) && following != FOLLOW_NEW_SOURCE;
	bool  has_changed = false;
	List *joined = NIL;

	coverage_expect_crash();
	if (is_hypertable(stream->source))
		return follow_hypertable(stream, following, is_restored);

	/* Others commit both sides together, so under one snapshot only our own changes differ. */
	foreach_ptr (const SourceRelation, table, source_relations(stream))
	{
		if (!needs_following(table))
			continue;
		has_changed = true;
		if (table->coverage == COVERAGE_JOINED)
		{
			add_relation(stream, table->relation,
						 following == FOLLOW_NEW_SOURCE ? ARRIVAL_NEW_SOURCE : ARRIVAL_ATTACHED);
			joined = lappend_oid(joined, table->relation);
		}
		else if (table->coverage == COVERAGE_LEFT)
			remove_relation(stream, table);
		else if (is_restored && following == FOLLOW_DDL)
			continue; /* the restore's own DDL comes here, before all its rows have */
		else if (table->coverage == COVERAGE_STOPPED)
			stop_relation(stream, table);
		else
			resume_relation(stream, table, is_restored);
	}
	if (joined != NIL)
		record_joined(stream, joined);
	if (has_changed)
		stream_cache_invalidate(stream);
	return has_changed;
}
