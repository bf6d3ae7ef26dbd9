/* SQL on sqm's own tables, to which users have no rights. */
#ifndef SQM_STREAM_CATALOG_SQL_H
#define SQM_STREAM_CATALOG_SQL_H

#include "catalog/pg_type.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "stream/catalog/extension.h"

typedef struct SqlArgument
{
	Oid	  type;
	Datum value;
	bool  is_null;
} SqlArgument;

#define SQL_BOOL(value) ((SqlArgument){BOOLOID, BoolGetDatum(value), false})
#define SQL_INT4(value) ((SqlArgument){INT4OID, Int32GetDatum(value), false})
#define SQL_INT8(value) ((SqlArgument){INT8OID, Int64GetDatum(value), false})
#define SQL_FLOAT8(value) ((SqlArgument){FLOAT8OID, Float8GetDatum(value), false})
#define SQL_TIMESTAMPTZ(value) ((SqlArgument){TIMESTAMPTZOID, TimestampTzGetDatum(value), false})
#define SQL_OID(value) ((SqlArgument){OIDOID, ObjectIdGetDatum(value), (value) == InvalidOid})
#define SQL_TEXT(value)                                                                            \
	((SqlArgument){TEXTOID, (value) ? CStringGetTextDatum(value) : 0, (value) == NULL})
#define SQL_POINTER(type, value) ((SqlArgument){type, PointerGetDatum(value), (value) == NULL})
#define SQL_INTERVAL(value) SQL_POINTER(INTERVALOID, value)

typedef struct SqlRow
{
	Datum		   *values;
	bool		   *nulls;
	const NameData *names;
	int				count;
} SqlRow;

/* A column that the row lacks, as a table that awaits its update may, reads as NULL: zero. */
extern Datum row_value(const SqlRow *row, const char *column);
extern bool	 row_is_null(const SqlRow *row, const char *column);
extern char *row_text(const SqlRow *row, const char *column);

#define row_int8(row, column) DatumGetInt64(row_value(row, column))
#define row_oid(row, column) DatumGetObjectId(row_value(row, column))
#define row_float8(row, column) DatumGetFloat8(row_value(row, column))
#define row_interval(row, column) DatumGetIntervalP(row_value(row, column))

/* Replace each row of a result with what "convert" makes of it. */
extern List *rows_as(List *rows, void *(*convert)(const SqlRow *row));

/* The first column of a row. */
#define first_value(row) (((const SqlRow *) (row))->values[0])

/*
 * Run one statement as the extension's owner, with only pg_catalog on the search
 * path. "@." stands for the extension's schema. It sees the active snapshot and
 * all of this transaction's writes. Returns a list of SqlRow, detoasted, in the
 * caller's memory.
 */
#define CATALOG_SQL(sql, ...)                                                                      \
	catalog_sql(sql, (SqlArgument[]){__VA_ARGS__},                                                 \
				sizeof((SqlArgument[]){__VA_ARGS__}) / sizeof(SqlArgument))
extern List *catalog_sql(const char *sql, const SqlArgument *arguments, int count);

/* The same, as the current user. */
extern List *user_sql(const char *sql);

/* The same, as some role. */
extern List *role_sql(Oid role, const char *sql);

/* Whether the library of Citus is loaded, in whichever database it is used. */
extern bool citus_is_loaded(void);

/* Until role_restore(), values are written as any session can read them. */
extern void	 pin_output_formats(void);
extern char *datum_text(Oid type, Datum value);

/* DDL on the view of a stream or monitor, which Citus must not copy to its other nodes. */
extern void view_sql(Oid role, const char *sql);

/* The rows whose first indexed column, bigint or text, has a value. It is for a read's few lookups,
 * where a statement would cost more than the rest. */
extern List *rows_by_key(const char *table, const char *index, SqlArgument value);

/* Push the active snapshot again, widened to all that this transaction has written. */
extern void push_snapshot_with_own_writes(void);

#endif
