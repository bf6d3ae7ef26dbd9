/* Reading the catalogs of TimescaleDB and Citus, without their libraries. */
#ifndef SQM_STREAM_SOURCE_ENGINE_CATALOG_H
#define SQM_STREAM_SOURCE_ENGINE_CATALOG_H

#include "access/htup.h"
#include "access/tupdesc.h"

/* A table of an engine's catalog, and the unique index by which it is searched. */
typedef struct Catalog
{
	const char	*schema;
	const char	*table;
	const char	*index;
	RegProcedure equality;
	const char	*keys[2];
} Catalog;

typedef struct CatalogRow
{
	Oid		  table;
	TupleDesc shape;
	HeapTuple tuple; /* NULL if there is no such row */
} CatalogRow;

/* InvalidOid if the engine is not installed. */
extern Oid catalog_table(const Catalog *catalog);

/* As for PostgreSQL's own catalogs, this sees the latest commits and needs no rights. */
extern CatalogRow catalog_find(const Catalog *catalog, Datum first_key, Datum second_key);

/* Only for columns that are NOT NULL. */
extern Datum catalog_value(CatalogRow row, const char *column);

/* For a message, even if the extension is not there. */
extern const char *engine_version(const char *extension);

#endif
