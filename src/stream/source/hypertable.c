/* The tables of TimescaleDB. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "stream/source/engine_catalog.h"
#include "stream/source/hypertable.h"
#include "stream/source/ordinary.h"

#define TIMESCALEDB_PREFIX "_timescaledb_"

static const Catalog hypertables = {"_timescaledb_catalog",
									"hypertable",
									"hypertable_table_name_schema_name_key",
									F_NAMEEQ,
									{"table_name", "schema_name"}};
static const Catalog continuous_aggregates = {"_timescaledb_catalog",
											  "continuous_agg",
											  "continuous_agg_user_view_schema_user_view_name_key",
											  F_NAMEEQ,
											  {"user_view_schema", "user_view_name"}};

static bool
has_names(const Catalog *catalog, const char *first, const char *second)
{
	NameData names[2];

	if (first == NULL || second == NULL)
		return false;
	namestrcpy(&names[0], first);
	namestrcpy(&names[1], second);
	return catalog_find(catalog, NameGetDatum(&names[0]), NameGetDatum(&names[1])).tuple != NULL;
}

static bool
is_hypertable(Oid table)
{
	return has_names(&hypertables, get_rel_name(table),
					 get_namespace_name(get_rel_namespace(table)));
}

/* The catalog of chunks changes its shape between versions, but a chunk is always a child table. */
static bool
inherits_from_hypertable(Oid table)
{
	Relation	inherits = table_open(InheritsRelationId, AccessShareLock);
	bool		found = false;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(inherits, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while (!found && (tuple = systable_getnext(scan)) != NULL)
		found = is_hypertable(((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
	return found;
}

static const char *
timescaledb_kind(const FormData_pg_class *relation)
{
	const char *schema;

	if (!OidIsValid(catalog_table(&hypertables)))
		return NULL;
	schema = get_namespace_name(relation->relnamespace);
	if (relation->relkind == RELKIND_VIEW &&
		has_names(&continuous_aggregates, schema, NameStr(relation->relname)))
		return "a continuous aggregate of TimescaleDB";
	if (is_hypertable(relation->oid))
		return "a hypertable of TimescaleDB";
	if (inherits_from_hypertable(relation->oid))
		return "a chunk of a TimescaleDB hypertable";
	if (schema != NULL && strncmp(schema, TIMESCALEDB_PREFIX, strlen(TIMESCALEDB_PREFIX)) == 0)
		return "internal to TimescaleDB";
	return NULL;
}

static bool
timescaledb_claims(const FormData_pg_class *relation)
{
	return timescaledb_kind(relation) != NULL;
}

/* TimescaleDB copies a hypertable's row triggers to its chunks. */
static void
drop_triggers_of_tree(int64 stream_id, Oid relation)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(relation, AccessExclusiveLock, NULL))
		ordinary_kind.drop_triggers(stream_id, lfirst_oid(cell));
}

const SourceKind hypertable_kind = {.claims = timescaledb_claims,
									.refusal = timescaledb_kind,
									.drop_triggers = drop_triggers_of_tree};
