/* Keeping triggers on every table of a source. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "stream/source/kinds.h"
#include "stream/source/coverage.h"
#include "stream/source/ordinary.h"
#include "stream/capture/sealing.h"
#include "stream/catalog/sql.h"
#include "stream/source/zone.h"

static const struct
{
	const char *prefix;
	bool		for_each_row;
	int16		events;
} triggers[] = {
	{CAPTURE_TRIGGER_PREFIX, true, TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE},
	{TRUNCATE_TRIGGER_PREFIX, false, TRIGGER_TYPE_TRUNCATE},
};

static char *
trigger_name(size_t kind, int64 stream_id)
{
	return psprintf("%s%lld", triggers[kind].prefix, (long long) stream_id);
}

bool
is_own_trigger(const Trigger *trigger)
{
	const char *prefix = triggers[TRIGGER_FOR_ROW(trigger->tgtype) ? 0 : 1].prefix;

	return trigger->tgnargs == 1 && strncmp(trigger->tgname, prefix, strlen(prefix)) == 0 &&
		   strcmp(trigger->tgname + strlen(prefix), trigger->tgargs[0]) == 0;
}

static bool
create_triggers(int64 stream_id, Oid table)
{
	bool created = false;

	if (get_rel_relkind(table) != RELKIND_RELATION)
		return false;
	for (size_t kind = 0; kind < lengthof(triggers); kind++)
	{
		CreateTrigStmt *trigger = makeNode(CreateTrigStmt);
		SavedRole		saved;

		trigger->trigname = trigger_name(kind, stream_id);
		if (OidIsValid(get_trigger_oid(table, trigger->trigname, true)))
			continue;
		trigger->funcname = list_make2(makeString(get_namespace_name(extension_schema())),
									   makeString("_sqm_capture"));
		trigger->args = list_make1(makeString(psprintf("%lld", (long long) stream_id)));
		trigger->row = triggers[kind].for_each_row;
		trigger->timing = TRIGGER_TYPE_AFTER;
		trigger->events = triggers[kind].events;

		saved = role_assume(extension_owner());
		CreateTriggerFiringOn(trigger, NULL, table, InvalidOid, InvalidOid, InvalidOid, InvalidOid,
							  InvalidOid, NULL, false, false, TRIGGER_FIRES_ALWAYS);
		role_restore(saved);
		CommandCounterIncrement();
		created = true;
	}
	return created;
}

static void
drop_triggers(int64 stream_id, Oid table)
{
	if (get_rel_relkind(table) != RELKIND_RELATION)
		return;
	LockRelationOid(table, AccessExclusiveLock);
	for (size_t kind = 0; kind < lengthof(triggers); kind++)
	{
		ObjectAddress trigger = {TriggerRelationId,
								 get_trigger_oid(table, trigger_name(kind, stream_id), true), 0};

		if (OidIsValid(trigger.objectId))
			performDeletion(&trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	}
}

static bool
is_partitioned_by_time(Oid parent, const char *time_column)
{
	Relation	 table = table_open(parent, AccessShareLock);
	PartitionKey key = RelationGetPartitionKey(table);
	bool		 by_time = key->strategy == PARTITION_STRATEGY_RANGE && key->partattrs[0] > 0 &&
				   strcmp(get_attname(parent, key->partattrs[0], false), time_column) == 0;

	table_close(table, AccessShareLock);
	return by_time;
}

/* The window of a range bound's first column, moved outwards by more than any zone's offset. */
static int64
bound_window(const Stream *stream, List *bound, int direction)
{
	PartitionRangeDatum *first = linitial(bound);
	Timestamp			 instant;

	if (first->kind != PARTITION_RANGE_DATUM_VALUE)
		return direction < 0 ? BEFORE_ALL_WINDOWS : AFTER_ALL_WINDOWS;
	instant = DatumGetTimestamp(castNode(Const, first->value)->constvalue);
	if (TIMESTAMP_NOT_FINITE(instant))
		return stream_window_at(stream, instant);
	if (stream->timezone != NULL)
		instant += direction * USECS_PER_DAY;
	if (direction < 0)
		return stream_window_at(stream, instant);

	/* With further key columns, the upper bound's own instant can be inside. */
	return stream_window_at(stream, list_length(bound) > 1 ? instant : instant - 1) + 1;
}

static PartitionBoundSpec *
partition_bounds(Oid partition)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(partition));
	bool	  is_null;
	Datum	  stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relpartbound, &is_null);
	void	 *bounds = is_null ? NULL : stringToNode(TextDatumGetCString(stored));

	ReleaseSysCache(tuple);
	return bounds;
}

WindowRange
relation_windows(const Stream *stream, Oid table)
{
	const char *time_column = stream_layout(stream)->names[COLUMN_TIME];
	WindowRange windows = ALL_WINDOWS;

	while (table != stream->source && get_rel_relispartition(table))
	{
		PartitionBoundSpec *bounds = partition_bounds(table);

		table = get_partition_parent(table, true);
		if (bounds != NULL && !bounds->is_default && is_partitioned_by_time(table, time_column))
			windows = range_intersection(
				windows, (WindowRange){bound_window(stream, bounds->lowerdatums, -1),
									   bound_window(stream, bounds->upperdatums, 1)});
	}
	return windows;
}

static void
invalidate_windows(const Stream *stream, WindowRange windows)
{
	Writer *writer = writer_open(stream->id);

	if (writer != NULL)
		writer_invalidate_windows(writer, windows);
}

/* Undo the margin of bound_window(), which would bring a warning to every sound purge. */
static TimestampTz
bound_instant(const Stream *stream, int64 window, int direction)
{
	TimestampTz instant = stream_window_start(stream, window);
	Zone		zone;

	if (stream->timezone == NULL || !local_time_converts(instant))
		return instant;
	zone = zone_named(stream->timezone);
	return zone_instant(&zone, instant - direction * USECS_PER_DAY);
}

void
relation_lose_rows(const Stream *stream, WindowRange windows)
{
	invalidate_windows(stream, windows);
	late_remove_windows(stream, windows);
	if (stream->seal_after != NULL && !range_is_empty(windows))
		warn_if_overdue(stream->id, (Period){bound_instant(stream, windows.first, -1),
											 bound_instant(stream, windows.end, 1)});
}

void
warn_if_unlogged(const char *stream, Oid table)
{
	if (get_rel_persistence(table) == RELPERSISTENCE_UNLOGGED)
		ereport(WARNING,
				errmsg("\"%s\" is unlogged, but the sketches of stream \"%s\" are not",
					   get_rel_name(table), stream),
				errdetail("A crash empties the table, and so its unsealed windows."));
}

static void
add_relation(const Stream *stream, Oid oid, Arrival arrival)
{
	Relation	table = table_open(oid, ShareRowExclusiveLock);
	WindowRange windows = relation_windows(stream, oid);
	bool		has_rows;

	check_joining_table(stream, oid);
	warn_if_unlogged(stream->name, oid);
	has_rows = table->rd_rel->relkind == RELKIND_RELATION && RelationGetNumberOfBlocks(table) > 0;
	/* A partitioned table holds nothing itself, so its leaving invalidates nothing. */
	if (table->rd_rel->relkind != RELKIND_RELATION)
		windows.end = windows.first;
	table_close(table, NoLock);

	/* Another may have added it while this waited for the lock. */
	PushActiveSnapshot(GetLatestSnapshot());
	if (CATALOG_SQL("INSERT INTO @._sqm_parts SELECT $1, $2, $3, $4, $5 WHERE NOT EXISTS ("
					"    SELECT FROM @._sqm_parts WHERE stream = $1 AND relation::oid = $3) "
					"RETURNING id",
					SQL_INT8(stream->id), SQL_INT8(new_object_id()), SQL_OID(oid),
					SQL_INT8(windows.first), SQL_INT8(windows.end)) != NIL)
	{
		create_triggers(stream->id, oid);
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
	CATALOG_SQL("DELETE FROM @._sqm_parts WHERE stream = $1 AND id = $2", SQL_INT8(stream->id),
				SQL_INT8(table->id));
	coverage_forget(stream->id, table->relation);
	drop_triggers(stream->id, table->relation);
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
		if (needs_following(lfirst(cell)))
			return true;
	return false;
}

/* Only now do the new tables have triggers, and so a version. */
static void
record_joined(const Stream *stream, const List *joined)
{
	ListCell *cell;

	PushActiveSnapshot(GetLatestSnapshot());
	foreach (cell, source_relations(stream))
	{
		const SourceRelation *table = lfirst(cell);

		if (list_member_oid(joined, table->relation))
			coverage_record(stream, table->relation, table->version);
	}
	PopActiveSnapshot();
}

bool
follow_relations(const Stream *stream, Following following)
{
	bool	  is_restored = stream_is_restored(stream) && following != FOLLOW_NEW_SOURCE;
	bool	  has_changed = false;
	List	 *joined = NIL;
	ListCell *cell;

	/* Others commit both sides together, so under one snapshot only our own changes differ. */
	coverage_expect_crash();
	foreach (cell, source_relations(stream))
	{
		const SourceRelation *table = lfirst(cell);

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

bool
source_restore_triggers(const Stream *stream)
{
	bool	  created = false;
	ListCell *cell;

	foreach (cell, CATALOG_SQL("SELECT relation FROM @._sqm_parts WHERE stream = $1",
							   SQL_INT8(stream->id)))
		created |=
			create_triggers(stream->id, DatumGetObjectId(((SqlRow *) lfirst(cell))->values[0]));
	return created;
}

void
source_enable_always(const Stream *stream)
{
	ListCell *cell;

	foreach (cell, CATALOG_SQL("SELECT format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', "
							   "              tgrelid::regclass, tgname) "
							   "FROM @._sqm_parts JOIN pg_trigger ON tgrelid = relation::oid "
							   "WHERE stream = $1 AND tgenabled = 'O' AND tgname IN ($2, $3)",
							   SQL_INT8(stream->id), SQL_TEXT(trigger_name(0, stream->id)),
							   SQL_TEXT(trigger_name(1, stream->id))))
		catalog_sql(TextDatumGetCString(((SqlRow *) lfirst(cell))->values[0]), NULL, 0);
}

/* TimescaleDB copies a hypertable's row triggers to its chunks. */
static void
drop_copied_triggers(int64 stream_id, Oid table)
{
	ListCell *cell;

	foreach (cell, find_inheritance_children(table, AccessExclusiveLock))
		drop_triggers(stream_id, lfirst_oid(cell));
}

void
source_forget(int64 stream_id)
{
	ListCell *cell;

	foreach (cell, CATALOG_SQL("DELETE FROM @._sqm_parts WHERE stream = $1 RETURNING relation",
							   SQL_INT8(stream_id)))
	{
		Oid table = DatumGetObjectId(((SqlRow *) lfirst(cell))->values[0]);

		coverage_forget(stream_id, table);
		drop_triggers(stream_id, table);
		if (unsupported_kind(table) != NULL)
			drop_copied_triggers(stream_id, table);
	}
}
