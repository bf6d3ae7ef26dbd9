/* Comparing the tables of a source, and their triggers, with what its stream knows of them. */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "stream/source/coverage.h"
#include "stream/source/distributed.h"
#include "stream/source/hypertable.h"
#include "stream/source/hypertable_chunks.h"
#include "stream/source/kinds.h"

/* A snapshot's place in time. Its xmax only rises, and until it does its list only shrinks. */
typedef struct Moment
{
	TransactionId xmax;
	int			  running;
} Moment;

/* What this backend last saw of a source. Any change to one of its tables spoils it. */
typedef struct Sighting
{
	int64  stream_id;
	Oid	   definition_view;
	bool   is_current;
	bool   is_all_followed;
	uint64 versions;	/* combined by exclusive or */
	Oid	   unsupported; /* one of the tables, if any is of a refused kind */
	bool   is_hypertable;
	Moment moment;
	List  *others; /* of a hypertable, its relations that are not followed just as on record */
	int	   count;
	Oid	   tables[FLEXIBLE_ARRAY_MEMBER]; /* sorted; also those that hold compressed rows */
} Sighting;

static List	 *sightings = NIL;
static uint64 relcache_messages = 0;

static void
notice_change(Datum unused, Oid relation)
{
	relcache_messages++;
	foreach_ptr (Sighting, sighting, sightings)
		if (relation == InvalidOid || relation == sighting->definition_view ||
			bsearch(&relation, sighting->tables, sighting->count, sizeof(Oid), oid_cmp))
			sighting->is_current = false;
}

static Moment
active_moment(void)
{
	Snapshot snapshot = GetActiveSnapshot();

	return (Moment){snapshot->xmax,
					snapshot->takenDuringRecovery ? snapshot->subxcnt : (int) snapshot->xcnt};
}

static bool
snapshot_is_no_older(Moment than)
{
	Moment active = active_moment();

	return TransactionIdFollows(active.xmax, than.xmax) ||
		   (active.xmax == than.xmax && active.running <= than.running);
}

/* The catalogs of a release that sqm does not know are left unread. */
static bool
has_known_chunks(const Stream *stream)
{
	return is_hypertable(stream->source) && relation_refusal(stream->source) == NULL;
}

static List *
copy_relations(const List *tables)
{
	List *copies = NIL;

	foreach_ptr (const SourceRelation, table, tables)
		copies =
			lappend(copies, memcpy(palloc(sizeof(SourceRelation)), table, sizeof(SourceRelation)));
	return copies;
}

static Sighting *
look_at_source(const Stream *stream)
{
	uint64		  seen = relcache_messages;
	Sighting	  found = {.stream_id = stream->id,
						   .definition_view = stream->definition_view,
						   .is_all_followed = true,
						   .is_hypertable = has_known_chunks(stream)};
	List		 *watched = found.is_hypertable ? list_make1_oid(hypertable_cache_proxy()) : NIL;
	List		 *others = NIL;
	MemoryContext caller;
	Sighting	 *sighting;
	ListCell	 *cell;

	PushActiveSnapshot(latest_snapshot());
	found.moment = active_moment();
	foreach_ptr (const SourceRelation, table,
				 found.is_hypertable ? hypertable_relations(stream) : source_relations(stream))
	{
		found.is_all_followed &= table->coverage == COVERAGE_FOLLOWED;
		found.versions ^= (uint64) table->version;
		watched = lappend_oid(watched, table->relation);
		if (found.is_hypertable &&
			(table->coverage != COVERAGE_FOLLOWED || table->version != table->followed_version))
			others = lappend(others, (void *) table);
		if (OidIsValid(table->compressed))
			watched = lappend_oid(watched, table->compressed);
		if (table->coverage != COVERAGE_LEFT &&
			member_refusal(stream->source, table->relation) != NULL)
			found.unsupported = table->relation;
	}
	PopActiveSnapshot();
	list_sort(watched, list_oid_cmp);

	sighting = MemoryContextAlloc(CacheMemoryContext,
								  offsetof(Sighting, tables) + sizeof(Oid) * list_length(watched));
	caller = MemoryContextSwitchTo(CacheMemoryContext);
	found.others = copy_relations(others);
	MemoryContextSwitchTo(caller);
	found.is_current = seen == relcache_messages;
	memcpy(sighting, &found, offsetof(Sighting, tables));
	foreach (cell, watched)
		sighting->tables[sighting->count++] = lfirst_oid(cell);
	return sighting;
}

/* Good until the next call. */
static const Sighting *
latest_sighting(const Stream *stream)
{
	static bool	  listening = false;
	Sighting	 *sighting;
	MemoryContext caller;
	ListCell	 *cell;

	if (!listening)
		listen_for_relation_changes(notice_change);
	listening = true;
	AcceptInvalidationMessages();
	foreach (cell, sightings)
	{
		sighting = lfirst(cell);
		if (sighting->is_current && sighting->definition_view == stream->definition_view)
			return sighting;
		if (!sighting->is_current)
		{
			sightings = foreach_delete_current(sightings, cell);
			list_free_deep(sighting->others);
			pfree(sighting);
		}
	}
	sighting = look_at_source(stream);
	caller = MemoryContextSwitchTo(CacheMemoryContext);
	sightings = lappend(sightings, sighting);
	MemoryContextSwitchTo(caller);
	return sighting;
}

/*
 * If the snapshot's versions are still the latest, nothing can have stopped in between. A
 * hypertable's chunks change and leave the versions on record as they are. There the snapshot must
 * show all that the sighting did, which takes the same time to tell for any number of chunks.
 */
bool
source_is_surely_followed(const Stream *stream)
{
	const Sighting *sighting = latest_sighting(stream);
	uint64			versions = sighting->versions;

	if (sighting->is_hypertable)
		return sighting->is_all_followed && snapshot_is_no_older(sighting->moment);
	return sighting->is_all_followed && !extension_awaits_update() &&
		   followed_versions(stream) == versions;
}

/* An engine can convert the source itself with no relcache message, so that is asked every time. */
Oid
unsupported_relation(const Stream *stream)
{
	if (stream_is_distributed(stream))
		return stream_is_in_place(stream) ? InvalidOid : stream->source;
	if (!OidIsValid(stream->source) || relation_refusal(stream->source) != NULL)
		return stream->source;
	return latest_sighting(stream)->unsupported;
}

void
check_source_is_supported(const Stream *stream)
{
	Oid table = unsupported_relation(stream);

	if (OidIsValid(table) && stream_is_misplaced(stream))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("stream \"%s\" has yet to follow \"%s\" as it is now", stream->name,
				   get_rel_name(table)),
			errdetail(
				"The table was restored from a dump of Citus, or Citus has given it other shards. The history is kept."),
			errhint("Run CALL sqm_maintain(%s).", quote_literal_cstr(stream->name)));
	if (OidIsValid(table))
		check_followed_table(stream, table);
}

List *
chunks_to_follow(const Stream *stream)
{
	const Sighting *sighting = latest_sighting(stream);
	List		   *tables = sighting->is_hypertable && snapshot_is_no_older(sighting->moment)
								 ? copy_relations(sighting->others)
								 : hypertable_relations(stream);

	judge_departures(stream, tables);
	return tables;
}

List *
unfollowed_relations(const Stream *stream)
{
	List	 *tables;
	ListCell *cell;

	if (!OidIsValid(stream->source) || stream_is_distributed(stream) ||
		source_is_surely_followed(stream))
		return NIL;
	tables = has_known_chunks(stream) ? chunks_to_follow(stream) : source_relations(stream);
	foreach (cell, tables)
		if (((SourceRelation *) lfirst(cell))->coverage == COVERAGE_FOLLOWED)
			tables = foreach_delete_current(tables, cell);
	return tables;
}

DirtySet
windows_awaiting_seal(const Stream *stream)
{
	DirtySet windows = {0};

	if (stream->seal_after == NULL || !is_hypertable(stream->source))
		return windows;
	foreach_ptr (const SourceRelation, table, unfollowed_relations(stream))
		if (table->coverage == COVERAGE_PURGED)
			dirty_add_range(&windows,
							stream_leaves(stream, range_intersection(
													  table->bounds,
													  windows_from(stream_unsealed_from(stream)))));
	dirty_finish(&windows);
	return windows;
}

/* Our triggers fire as the statement ends, so a table that no statement has open owes nothing. */
bool
capture_is_pending(const Stream *stream)
{
	const Sighting *sighting;

	if (!OidIsValid(stream->source) || !TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return false;
	sighting = latest_sighting(stream);
	for (int i = 0; i < sighting->count; i++)
		if (relation_is_being_written(sighting->tables[i]) &&
			AfterTriggerPendingOnRel(sighting->tables[i]))
			return true;
	return false;
}
