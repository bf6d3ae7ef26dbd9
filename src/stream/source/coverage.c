/* Comparing the tables of a source, and their triggers, with what its stream knows of them. */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "stream/source/coverage.h"
#include "stream/source/kinds.h"

/* What this backend last saw of a source. Any change to one of its tables spoils it. */
typedef struct Sighting
{
	int64  stream_id;
	Oid	   definition_view;
	bool   is_current;
	bool   is_all_followed;
	uint64 versions;	/* combined by exclusive or */
	Oid	   unsupported; /* one of the tables, if any is of a refused kind */
	int	   count;
	Oid	   tables[FLEXIBLE_ARRAY_MEMBER]; /* sorted */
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

static Sighting *
look_at_source(const Stream *stream)
{
	uint64	  seen = relcache_messages;
	List	 *tables;
	Sighting *sighting;

	PushActiveSnapshot(GetLatestSnapshot());
	tables = source_relations(stream);
	PopActiveSnapshot();

	sighting = MemoryContextAlloc(CacheMemoryContext,
								  offsetof(Sighting, tables) + sizeof(Oid) * list_length(tables));
	*sighting = (Sighting){
		stream->id, stream->definition_view, seen == relcache_messages, true, 0, InvalidOid, 0};
	foreach_ptr (const SourceRelation, table, tables)
	{
		sighting->is_all_followed &= table->coverage == COVERAGE_FOLLOWED;
		sighting->versions ^= (uint64) table->version;
		sighting->tables[sighting->count++] = table->relation;
		if (table->coverage != COVERAGE_LEFT && relation_refusal(table->relation) != NULL)
			sighting->unsupported = table->relation;
	}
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
		CacheRegisterRelcacheCallback(notice_change, 0);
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
			pfree(sighting);
		}
	}
	sighting = look_at_source(stream);
	caller = MemoryContextSwitchTo(CacheMemoryContext);
	sightings = lappend(sightings, sighting);
	MemoryContextSwitchTo(caller);
	return sighting;
}

/* If the snapshot's versions are still the latest, nothing can have stopped in between. */
static bool
is_surely_followed(const Stream *stream)
{
	Sighting sighting = *latest_sighting(stream);

	return sighting.is_all_followed && !extension_awaits_update() &&
		   followed_versions(stream) == sighting.versions;
}

/* An engine can convert the source itself with no relcache message, so that is asked every time. */
Oid
unsupported_relation(const Stream *stream)
{
	if (!OidIsValid(stream->source) || relation_refusal(stream->source) != NULL)
		return stream->source;
	return latest_sighting(stream)->unsupported;
}

void
check_source_is_supported(const Stream *stream)
{
	Oid table = unsupported_relation(stream);

	if (OidIsValid(table))
		check_followed_table(stream, table);
}

List *
unfollowed_relations(const Stream *stream)
{
	List	 *tables;
	ListCell *cell;

	if (!OidIsValid(stream->source) || is_surely_followed(stream))
		return NIL;
	tables = source_relations(stream);
	foreach (cell, tables)
		if (((SourceRelation *) lfirst(cell))->coverage == COVERAGE_FOLLOWED)
			tables = foreach_delete_current(tables, cell);
	return tables;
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
