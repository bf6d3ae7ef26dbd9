/* Keeping a stream in step with the relations of its source. */
#include "postgres.h"

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "stream/capture/follow.h"
#include "stream/capture/follow_hypertable.h"
#include "stream/capture/late.h"
#include "stream/capture/sealing.h"

/* Each takes about a millisecond, while the writers of all of them wait. */
#define TABLES_PER_ATTEMPT 100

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

/* Citus builds a shard from rows that its store has counted, or will read in any case. */
static bool
comes_with_shard(const Stream *stream, Following following)
{
	return stream->shard != NULL &&
		   (following == FOLLOW_NEW_SOURCE || !shard_is_in_service(stream->id) ||
			!OidIsValid(find_shard_store(stream->id)));
}

static void
add_relation(const Stream *stream, Oid oid, Following following)
{
	Relation	table;
	WindowRange windows;
	bool		has_rows;

	if (following != FOLLOW_LATER)
		lock_without_queue(list_make1_oid(oid), ShareRowExclusiveLock);
	table = table_open(oid, AccessShareLock);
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
	if (relation_insert(stream, oid, windows) && following != FOLLOW_LATER)
	{
		kind_of(oid)->add_triggers(stream->id, oid);
		if (has_rows && !comes_with_shard(stream, following))
		{
			invalidate_windows(stream, windows);
			late_add_table(stream, oid, windows,
						   following == FOLLOW_NEW_SOURCE ? ARRIVAL_NEW_SOURCE : ARRIVAL_ATTACHED);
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

static bool
follow_in_shape(const Stream *stream, Following following)
{
	bool is_restored =
		stream_is_restored(stream) && following != FOLLOW_NEW_SOURCE && following != FOLLOW_LATER;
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
			add_relation(stream, table->relation, following);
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

/* Windows are numbered by the shape, so it must not change before this commits. */
bool
follow_relations(const Stream *stream, Following following)
{
	const Stream *latest = stream_lock_latest(stream, STREAM_WRITE_LOCK);
	bool		  has_changed;

	if (latest == NULL || latest->store == stream->store)
		return follow_in_shape(stream, following);

	PushActiveSnapshot(GetLatestSnapshot());
	has_changed = follow_in_shape(latest, following);
	PopActiveSnapshot();
	return has_changed;
}

static void
attempt_triggers(void *argument)
{
	const Stream *stream = argument;
	Backfill	 *backfill = backfill_find(stream);
	List		 *stopped = NIL;
	List		 *tables;
	bool		  has_chunks = is_hypertable(stream->source);
	bool		  has_added = false;
	ListCell	 *cell;

	foreach_ptr (const SourceRelation, table, source_relations(stream))
		if (table->coverage == COVERAGE_STOPPED)
			stopped = lappend_oid(stopped, table->relation);

	/* With a hypertable's own lock held, following it finds its chunks free, and mends them all. */
	tables =
		has_chunks ? list_make1_oid(stream->source) : list_copy_head(stopped, TABLES_PER_ATTEMPT);

	await_lockers(tables, ShareRowExclusiveLock);
	lock_briefly(tables, ShareRowExclusiveLock);
	foreach (cell, has_chunks ? NIL : tables)
		has_added |= kind_of(lfirst_oid(cell))->add_triggers(stream->id, lfirst_oid(cell));

	/* A table whose triggers a user has disabled stays stopped. */
	backfill->lacks_triggers = has_added && list_length(stopped) > TABLES_PER_ATTEMPT;
	backfill_save(stream, backfill);
}

bool
add_lacking_triggers(const Stream *stream)
{
	if (!stream_lacks_triggers(stream) || !attempt_once(attempt_triggers, (Stream *) stream))
		return false;

	PushActiveSnapshot(GetLatestSnapshot());
	follow_relations(stream, FOLLOW_MAINTENANCE);
	PopActiveSnapshot();
	return true;
}

bool
follow_unseen_ddl(const Stream *stream)
{
	foreach_ptr (const SourceRelation, table, unfollowed_relations(stream))
		if (table->coverage == COVERAGE_JOINED || table->coverage == COVERAGE_LEFT)
			return !stream_is_restored(stream) && follow_relations(stream, FOLLOW_MAINTENANCE);
	return false;
}
