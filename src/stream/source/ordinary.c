/* Plain and partitioned tables: their triggers, and the windows that their bounds allow. */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/tuptable.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"
#include "catalog/pg_am.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/extension.h"

#include "stream/source/brief_lock.h"
#include "stream/source/ordinary.h"
#include "stream/source/row.h"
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
put_triggers(int64 stream_id, Oid table, bool replace)
{
	bool created = false;

	if (get_rel_relkind(table) != RELKIND_RELATION)
		return false;
	for (size_t kind = 0; kind < lengthof(triggers); kind++)
	{
		CreateTrigStmt *trigger = makeNode(CreateTrigStmt);
		SavedRole		saved;

		trigger->trigname = trigger_name(kind, stream_id);
		if (!replace && OidIsValid(get_trigger_oid(table, trigger->trigname, true)))
			continue;
		trigger->replace = replace;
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

static bool
create_triggers(int64 stream_id, Oid table)
{
	return put_triggers(stream_id, table, false);
}

void
replace_triggers(int64 stream_id, Oid table)
{
	put_triggers(stream_id, table, true);
}

bool
triggers_are_disabled(int64 stream_id, Oid table)
{
	return CATALOG_SQL("SELECT FROM pg_trigger "
					   "WHERE tgrelid = $1 AND tgname IN ($2, $3) AND tgenabled IN ('D', 'R')",
					   SQL_OID(table), SQL_TEXT(trigger_name(0, stream_id)),
					   SQL_TEXT(trigger_name(1, stream_id))) != NIL;
}

static void
drop_triggers(int64 stream_id, Oid table)
{
	if (get_rel_relkind(table) != RELKIND_RELATION)
		return;
	lock_without_queue(list_make1_oid(table), AccessExclusiveLock);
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

	/* A partition for infinite times alone has no readings, but a scan must find its gaps. */
	if (direction < 0 && TIMESTAMP_IS_NOEND(instant))
		return stream_window_at(stream, LAST_CONVERTIBLE_TIME);
	if (direction > 0 && TIMESTAMP_IS_NOBEGIN(instant))
		return stream_window_at(stream, FIRST_CONVERTIBLE_TIME) + 1;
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

static WindowRange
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

Period
relation_period(const Stream *stream, WindowRange windows)
{
	return (Period){bound_instant(stream, windows.first, -1),
					bound_instant(stream, windows.end, 1)};
}

bool
has_visible_rows(Oid oid)
{
	Relation		table = table_open(oid, AccessShareLock);
	TupleTableSlot *row = table_slot_create(table, NULL);
	TableScanDesc	scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);
	bool			found = table_scan_getnextslot(scan, ForwardScanDirection, row);

	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	table_close(table, NoLock);
	return found;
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

void
source_enable_always(const Stream *stream)
{
	foreach_ptr (SqlRow, row,
				 CATALOG_SQL("SELECT format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', "
							 "              tgrelid::regclass, tgname) "
							 "FROM pg_trigger WHERE tgenabled = 'O' AND tgname IN ($1, $2)",
							 SQL_TEXT(trigger_name(0, stream->id)),
							 SQL_TEXT(trigger_name(1, stream->id))))
		catalog_sql(TextDatumGetCString(first_value(row)), NULL, 0);
}

static const char *
other_than_table(char relkind)
{
	switch (relkind)
	{
		case RELKIND_RELATION:
		case RELKIND_PARTITIONED_TABLE:
			return NULL;
		case RELKIND_VIEW:
			return "a view";
		case RELKIND_MATVIEW:
			return "a materialized view";
		case RELKIND_FOREIGN_TABLE:
			return "a foreign table";
		case RELKIND_SEQUENCE:
			return "a sequence";
		case RELKIND_INDEX:
		case RELKIND_PARTITIONED_INDEX:
			return "an index";
		default:
			return "not a table";
	}
}

/* The name spares other tables the search of pg_depend. */
static bool
belongs_to_sqm(const FormData_pg_class *relation)
{
	return strncmp(NameStr(relation->relname), "_sqm_", strlen("_sqm_")) == 0 &&
		   getExtensionOfObject(RelationRelationId, relation->oid) ==
			   get_extension_oid("sqm", false);
}

static const char *
ordinary_refusal(const FormData_pg_class *relation)
{
	if (other_than_table(relation->relkind) != NULL)
		return other_than_table(relation->relkind);
	if (relation->relpersistence == RELPERSISTENCE_TEMP)
		return "a temporary table";
	if (relation->oid < FirstNormalObjectId || relation->relnamespace == PG_CATALOG_NAMESPACE)
		return "a system catalog";
	if (belongs_to_sqm(relation))
		return "one of sqm's own tables";

	/* A partitioned table's access method is only the default for new partitions. */
	if (relation->relkind == RELKIND_RELATION && relation->relam != HEAP_TABLE_AM_OID)
		return psprintf("a table with the access method \"%s\"", get_am_name(relation->relam));
	return NULL;
}

static bool
claims_any(const FormData_pg_class *relation)
{
	return true;
}

const SourceKind ordinary_kind = {
	.claims = claims_any,
	.refusal = ordinary_refusal,
	.windows = relation_windows,
	.add_triggers = create_triggers,
	.drop_triggers = drop_triggers,
};
