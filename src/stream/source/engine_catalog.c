/* Looking up a row in an engine's catalog. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "stream/source/engine_catalog.h"

Oid
catalog_table(const Catalog *catalog)
{
	Oid schema = get_namespace_oid(catalog->schema, true);

	return OidIsValid(schema) ? get_relname_relid(catalog->table, schema) : InvalidOid;
}

/* Columns go by name, since their places differ between an engine's versions. */
static AttrNumber
catalog_column(Oid table, const char *name)
{
	AttrNumber column = get_attnum(table, name);

	if (column == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot tell which tables are plain, because \"%s\" has no column \"%s\"",
					   get_rel_name(table), name),
				errdetail("sqm does not know this version of TimescaleDB or Citus."));
	return column;
}

CatalogRow
catalog_find(const Catalog *catalog, Datum first_key, Datum second_key)
{
	CatalogRow	row = {.table = catalog_table(catalog)};
	Relation	table = OidIsValid(row.table) ? try_table_open(row.table, AccessShareLock) : NULL;
	Datum		values[] = {first_key, second_key};
	int			key_count = catalog->keys[1] == NULL ? 1 : 2;
	ScanKeyData keys[2];
	SysScanDesc scan;
	Oid			index;

	if (table == NULL)
		return row;
	for (int i = 0; i < key_count; i++)
		ScanKeyInit(&keys[i], catalog_column(row.table, catalog->keys[i]), BTEqualStrategyNumber,
					catalog->equality, values[i]);
	index = get_relname_relid(catalog->index, RelationGetNamespace(table));
	scan = systable_beginscan(table, index, OidIsValid(index), NULL, key_count, keys);
	row.tuple = heap_copytuple(systable_getnext(scan));
	if (row.tuple != NULL)
		row.shape = CreateTupleDescCopyConstr(RelationGetDescr(table));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return row;
}

Datum
catalog_value(CatalogRow row, const char *column)
{
	bool is_null;

	return heap_getattr(row.tuple, catalog_column(row.table, column), row.shape, &is_null);
}

const char *
engine_version(const char *extension)
{
	static const Catalog extensions = {
		"pg_catalog", "pg_extension", "pg_extension_name_index", F_NAMEEQ, {"extname"}};
	NameData   name;
	CatalogRow row;

	namestrcpy(&name, extension);
	row = catalog_find(&extensions, NameGetDatum(&name), 0);
	return row.tuple != NULL ? TextDatumGetCString(catalog_value(row, "extversion"))
							 : "of no version";
}
