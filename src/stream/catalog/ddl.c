/* For event triggers: the streams that the running command has touched. */
#include "postgres.h"

#include "stream/catalog/ddl.h"
#include "stream/catalog/rewrite.h"
#include "stream/catalog/sql.h"

#define CHANGED                                                                                    \
	"SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass"
#define DROPPED                                                                                    \
	"SELECT objid FROM pg_event_trigger_dropped_objects() WHERE classid = 'pg_class'::regclass AND objsubid = 0"
#define STREAMS "SELECT s.id, name FROM @._sqm_streams s WHERE "
#define HAVING_RELATION STREAMS "s.id IN (SELECT stream FROM @._sqm_parts WHERE relation::oid IN "
#define RELATIONS                                                                                  \
	"SELECT s.id, name, relation::oid FROM @._sqm_streams s JOIN @._sqm_parts ON stream = s.id WHERE relation::oid IN "
#define WITH_TABLES                                                                                \
	"SELECT s.id, name, c.oid AS relation, source::oid FROM @._sqm_streams s, pg_class c WHERE source::oid IN (SELECT oid FROM pg_class) AND "

static const char *const statements[] = {
	[TOUCH_ALTERED] = HAVING_RELATION
	"(" CHANGED " UNION SELECT inhparent FROM pg_inherits WHERE inhrelid IN (" CHANGED ")))",
	[TOUCH_RELATION] = RELATIONS "(" CHANGED ")",
	[TOUCH_DESCENDANT] = HAVING_RELATION
	"(WITH RECURSIVE tree AS (" CHANGED
	" UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = objid) TABLE tree))",
	[TOUCH_SCHEMA] = RELATIONS
	"(SELECT oid FROM pg_class WHERE relnamespace IN (SELECT relnamespace FROM pg_class WHERE oid IN (" CHANGED
	")))",
	[TOUCH_LABEL_TYPE] = STREAMS
	"anchor::oid IN (SELECT attrelid FROM pg_attribute WHERE attname ~ '^label' AND atttypid IN ("
	"WITH RECURSIVE renamed AS (SELECT objid FROM pg_event_trigger_ddl_commands() "
	"UNION SELECT oid FROM pg_type JOIN renamed ON typbasetype = objid) TABLE renamed))",
	[TOUCH_FORMER_NAME] = WITH_TABLES
	"c.oid IN (" CHANGED
	") AND relkind IN ('r', 'p') AND c.oid::regclass::text = ANY (former_names) AND c.oid <> source::oid",
	[TOUCH_NEW_PARENT] = WITH_TABLES
	"(source::oid, c.oid) IN (SELECT inhrelid, inhparent FROM pg_inherits) AND c.oid NOT IN (SELECT relation::oid FROM @._sqm_parts)",
	[TOUCH_VIEW_DROPPED] = STREAMS "anchor::oid IN (" DROPPED ")",
	[TOUCH_VIEW_TARGETED] = STREAMS "anchor::oid IN (" DROPPED " AND original)",
	[TOUCH_MONITOR_DROPPED] =
		"SELECT id, name FROM @._sqm_monitors WHERE view::oid IN (" DROPPED ")",
	[TOUCH_RELATION_DROPPED] = HAVING_RELATION "(" DROPPED "))",
	[TOUCH_TRIGGER_DROPPED] = STREAMS
	"EXISTS (SELECT FROM pg_event_trigger_dropped_objects() WHERE object_type = 'trigger' AND address_names[3] ~ ('^_sqm_.*_' || s.id || '$'))",
	[TOUCH_MARKER_DROPPED] = STREAMS
	"id IN (SELECT stream FROM @._sqm_shards JOIN pg_event_trigger_dropped_objects() ON object_type = 'trigger' "
	"AND address_names[3] = format('_sqm_shards_%s_%s', parent, shard) "
	"AND to_regclass(format('%I.%I', address_names[1], address_names[2])) = source::oid)",
	[TOUCH_STORE_DROPPED] = STREAMS "store_table::oid IN (" DROPPED ")",
};

static void *
touched_from_row(const SqlRow *row)
{
	Touched *touched = palloc(sizeof(Touched));

	*touched = (Touched){row_int8(row, "id"), row_text(row, "name"), row_oid(row, "relation"),
						 row_oid(row, "source")};
	return touched;
}

List *
streams_touched(Touch touch)
{
	List *rows;

	PushActiveSnapshot(fresh_snapshot());
	rows = catalog_sql(
		psprintf("SELECT * FROM (%s) touched ORDER BY name, touched", statements[touch]), NULL, 0);
	PopActiveSnapshot();
	return rows_as(rows, touched_from_row);
}
