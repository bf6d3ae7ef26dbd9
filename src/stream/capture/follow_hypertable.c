/* Taking in a hypertable's chunks, as they are written and as maintenance finds them. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "stream/capture/follow_hypertable.h"
#include "stream/capture/late.h"

/* Its triggers have seen all that it holds, or the caller vouches for the rest. */
static void
start_following_chunk(const Stream *stream, const HypertableChunk *chunk)
{
	/* TimescaleDB's copy of the row trigger does not fire in a replica's session. */
	replace_triggers(stream->id, chunk->relation);
	coverage_record(stream, chunk->relation,
					chunk_version(chunk, relation_version(stream, chunk->relation)));
}

/* No other session can have written to it, nor an earlier statement whose trigger did not fire. */
static bool
is_first_row(const TriggerData *trigger, const HypertableChunk *chunk)
{
	const ItemPointerData *row = &trigger->tg_trigslot->tts_tid;

	return trigger->tg_relation->rd_createSubid != InvalidSubTransactionId && chunk->is_unwritten &&
		   TRIGGER_FIRED_BY_INSERT(trigger->tg_event) && ItemPointerGetBlockNumber(row) == 0 &&
		   ItemPointerGetOffsetNumber(row) == FirstOffsetNumber;
}

/* create_hypertable is copying the table's own rows, which the stream holds already. */
static bool
is_migrating(const Stream *stream)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, stream->source);
	return lock_is_held(&tag, AccessExclusiveLock) && has_visible_rows(stream->source) &&
		   list_length(known_relations(stream->id)) == 1;
}

/* A chunk that is on record without a version is dirty until maintenance has read it. */
static bool
admit_chunk(const Stream *stream, const TriggerData *trigger)
{
	Oid					   relation = RelationGetRelid(trigger->tg_relation);
	const HypertableChunk *chunk;

	/* Reads are refused for now, but a later sqm will trust the versions on record. */
	if (relation_refusal(stream->source) != NULL)
		return hypertable_of_chunk(relation) == stream->source &&
			   list_member_oid(known_relations(stream->id), relation);

	chunk = hypertable_chunk(stream, relation);
	if (chunk == NULL || is_migrating(stream))
		return false;
	if (!relation_insert(stream, relation, chunk->windows))
		return true;
	if (is_first_row(trigger, chunk))
		start_following_chunk(stream, chunk);

	/* Should this roll back, the message comes again, and the cache forgets the chunk. */
	CacheInvalidateRelcache(trigger->tg_relation);
	CommandCounterIncrement();
	return true;
}

bool
hypertable_admits(CachedStream *cached, const TriggerData *trigger)
{
	Oid			  relation = RelationGetRelid(trigger->tg_relation);
	MemoryContext caller;
	bool		  is_admitted;

	if (TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event))
		return relation == cached->source || hypertable_of_chunk(relation) == cached->source;

	/* Rows reach the table itself only while TimescaleDB is off, and its queries leave them out. */
	if (relation == cached->source)
		return false;

	/* The statement's lock keeps the chunk's bounds as they are, and a change sends a message. */
	PushActiveSnapshot(GetLatestSnapshot());
	is_admitted = admit_chunk(cached->stream, trigger);
	PopActiveSnapshot();
	if (is_admitted)
	{
		caller = MemoryContextSwitchTo(cached->memory);
		cached->relations = lappend_oid(cached->relations, relation);
		MemoryContextSwitchTo(caller);
	}
	return is_admitted;
}

/* Such a trigger fires for each migrated row, and may change it or others. */
static bool
has_other_insert_triggers(Oid relation)
{
	return CATALOG_SQL("SELECT FROM pg_trigger WHERE tgrelid = $1 AND tgtype & $2 <> 0 "
					   "AND NOT tgisinternal AND tgfoid <> $3",
					   SQL_OID(relation), SQL_INT4(TRIGGER_TYPE_INSERT),
					   SQL_OID(extension_function("_sqm_capture"))) != NIL;
}

static void
finish_migration(const Stream *stream, const List *chunks)
{
	ListCell *cell;

	foreach (cell, chunks)
	{
		const HypertableChunk *chunk = hypertable_chunk(stream, lfirst_oid(cell));

		if (chunk != NULL && relation_insert(stream, chunk->relation, chunk->windows))
			start_following_chunk(stream, chunk);
	}
	if (has_other_insert_triggers(stream->source))
		invalidate_windows(stream, ALL_WINDOWS);
}

void
hypertable_truncated(const Stream *stream)
{
	List	 *chunks = find_inheritance_children(stream->source, NoLock);
	List	 *known;
	ListCell *cell;

	PushActiveSnapshot(GetLatestSnapshot());
	known = list_delete_oid(known_relations(stream->id), stream->source);

	/* A user's TRUNCATE has emptied the chunks too. TimescaleDB drops them next. */
	if (known == NIL && chunks != NIL && has_visible_rows(linitial_oid(chunks)) &&
		relation_refusal(stream->source) == NULL)
		finish_migration(stream, chunks);
	else
	{
		relation_lose_rows(stream, ALL_WINDOWS);
		foreach (cell, known)
			relation_delete(stream->id, lfirst_oid(cell));
	}
	PopActiveSnapshot();
	stream_cache_invalidate(stream);
}

bool
chunk_lacks_triggers(const Stream *stream, const SourceRelation *table)
{
	return (table->coverage == COVERAGE_JOINED || table->coverage == COVERAGE_STOPPED) &&
		   table->version == 0 && is_hypertable(stream->source) &&
		   !triggers_are_disabled(stream->id, table->relation);
}

/*
 * Writers lock chunks in any order, so to wait for one could kill a writer by deadlock. A chunk
 * that is busy stays dirty until another round.
 */
static bool
mend_triggers(const Stream *stream, const List *tables, Following following)
{
	bool has_mended = false;

	foreach_ptr (const SourceRelation, table, tables)
	{
		if (!chunk_lacks_triggers(stream, table))
			continue;
		if (following == FOLLOW_NEW_SOURCE)
			LockRelationOid(table->relation, ShareRowExclusiveLock);
		else if (!ConditionalLockRelationOid(table->relation, ShareRowExclusiveLock) ||
				 relation_is_being_written(table->relation))
			continue;
		if (get_rel_name(table->relation) != NULL)
			replace_triggers(stream->id, table->relation);
		has_mended = true;
	}
	return has_mended;
}

static void
forget_chunk(const Stream *stream, const SourceRelation *table)
{
	relation_delete(stream->id, table->relation);

	/* Triggers that stay on a detached table do nothing. */
	if (get_rel_name(table->relation) != NULL &&
		ConditionalLockRelationOid(table->relation, AccessExclusiveLock) &&
		hypertable_of_chunk(table->relation) != stream->source)
		ordinary_kind.drop_triggers(stream->id, table->relation);
	if (table->is_merged)
		invalidate_windows(stream, table->windows);
	else
		relation_lose_rows(stream, table->windows);
}

/* False if there was nothing new to record. */
static bool
record_chunk(const Stream *stream, const SourceRelation *table, Arrival arrival)
{
	if (table->coverage == COVERAGE_STOPPED && table->followed_version == 0)
		return relation_insert(stream, table->relation, table->bounds);
	relation_set_windows(stream, table->relation, table->bounds);
	coverage_record(stream, table->relation, table->version);
	invalidate_windows(stream, table->windows);
	if (table->coverage != COVERAGE_JOINED && table->followed_version != 0)
		problem_record_range(stream, PROBLEM_PURGED,
							 range_intersection(table->windows, stream_sealed_windows(stream)), 0);
	if (table->version != 0 && table->coverage != COVERAGE_REWRITTEN &&
		table->relation != stream->source)
		late_add_chunk(stream, table->relation, table->bounds, arrival);
	return true;
}

/* Triggers may be enabled again within this transaction, and their version then looks the same. */
static bool
stop_if_disabled(const Stream *stream)
{
	ListCell *cell;

	if (!triggers_are_disabled(stream->id, stream->source))
		return false;
	foreach (cell, known_relations(stream->id))
		if (get_rel_name(lfirst_oid(cell)) != NULL)
			coverage_record(stream, lfirst_oid(cell), 0);
	stream_cache_invalidate(stream);
	return true;
}

/* The rows of a relation that is there more than once are next to each other. */
static void
join_repeats(List *tables)
{
	SourceRelation *previous = NULL;
	ListCell	   *cell;

	foreach (cell, tables)
	{
		SourceRelation *table = lfirst(cell);

		if (previous == NULL || previous->relation != table->relation ||
			table->coverage == COVERAGE_LEFT || table->coverage == COVERAGE_PURGED)
		{
			previous = table;
			continue;
		}
		previous->windows = range_span(previous->windows, table->windows);
		tables = foreach_delete_current(tables, cell);
	}
}

bool
follow_hypertable(const Stream *stream, Following following, bool is_restored)
{
	Arrival arrival =
		is_restored || following == FOLLOW_NEW_SOURCE ? ARRIVAL_NEW_SOURCE : ARRIVAL_UNFOLLOWED;
	List *tables;
	bool  has_changed;

	/* DDL holds no lock on the stream, and would meet the changes of other sessions here. */
	if (following == FOLLOW_DDL)
		return !is_restored && stop_if_disabled(stream);
	if (following == FOLLOW_NEW_SOURCE || following == FOLLOW_LATER)
		warn_if_unlogged(stream->name, stream->source);
	tables = chunks_to_follow(stream);
	has_changed = following != FOLLOW_LATER && mend_triggers(stream, tables, following);

	/* This one shows the rows of all who wrote before the triggers were mended. */
	PushActiveSnapshot(has_changed ? GetLatestSnapshot() : GetActiveSnapshot());
	if (has_changed)
		tables = chunks_to_follow(stream);
	join_repeats(tables);
	foreach_ptr (const SourceRelation, table, tables)
	{
		if (table->coverage == COVERAGE_LEFT)
		{
			forget_chunk(stream, table);
			has_changed = true;
		}
		else if (table->coverage != COVERAGE_FOLLOWED && table->coverage != COVERAGE_PURGED)
			has_changed |= record_chunk(stream, table, arrival);
		else if (table->coverage == COVERAGE_FOLLOWED && table->version != table->followed_version)
			has_changed |= coverage_record(stream, table->relation, table->version);
	}
	PopActiveSnapshot();
	if (has_changed)
		stream_cache_invalidate(stream);
	return has_changed;
}

static List *
unfollowed_chunks(const Stream *stream)
{
	return is_hypertable(stream->source) ? unfollowed_relations(stream) : NIL;
}

void
know_all_chunks(const Stream *stream)
{
	foreach_ptr (const SourceRelation, table, unfollowed_chunks(stream))
		if (table->coverage != COVERAGE_LEFT && table->coverage != COVERAGE_PURGED &&
			relation_insert(stream, table->relation, table->bounds))
			stream_cache_invalidate(stream);
}

DirtySet
forget_purged_chunks(const Stream *stream)
{
	WindowRange unsealed = windows_from(stream_unsealed_from(stream));
	DirtySet	purged = {0};

	foreach_ptr (const SourceRelation, table, unfollowed_chunks(stream))
	{
		if (table->coverage != COVERAGE_PURGED)
			continue;
		relation_delete(stream->id, table->relation);
		problem_record_range(stream, PROBLEM_PURGED, table->bounds, 0);
		dirty_add_range(&purged,
						stream_leaves(stream, range_intersection(table->bounds, unsealed)));
		stream_cache_invalidate(stream);
	}
	dirty_finish(&purged);
	return purged;
}

WindowRange
chunks_in_doubt(const Stream *stream)
{
	WindowRange hull = NO_WINDOWS;

	foreach_ptr (const SourceRelation, table, unfollowed_chunks(stream))
		hull =
			range_span(hull, table->coverage == COVERAGE_PURGED ? table->bounds : table->windows);
	return hull;
}
