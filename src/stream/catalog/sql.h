/* SQL on sqm's own tables, to which users have no rights. */
#ifndef SQM_STREAM_SQL_H
#define SQM_STREAM_SQL_H

#include "catalog/pg_type.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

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

/* An argument of the SQL function being run, handed on as it is. */
#define SQL_FORWARD(type, position)                                                                \
	((SqlArgument){type, PG_GETARG_DATUM(position), PG_ARGISNULL(position)})

typedef struct SqlRow
{
	Datum *values;
	bool  *nulls;
} SqlRow;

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

/* DDL on the view of a stream or monitor, which Citus must not copy to its other nodes. */
extern void view_sql(Oid role, const char *sql);

/* Quoted, with its schema. */
extern char *qualified_relation_name(Oid relation);

extern bool extension_exists(void);
extern Oid	extension_function(const char *name); /* one without arguments */
extern Oid	extension_schema(void);
extern Oid	extension_owner(void);

/* Whether the tables are still those of 0.1.0. Writes must be counted then, too. */
extern bool extension_awaits_update(void);

/* A random id above zero, so that objects from different databases do not collide. */
extern int64 new_object_id(void);

/* Refuse a name that is empty or longer than an identifier; "kind" is for the message. */
extern void check_object_name(const char *kind, const char *name);

typedef struct SavedRole
{
	Oid user;
	int security_context;
	int settings_level;
} SavedRole;

/* Act as a role, with a pinned search path. An error undoes it, as does role_restore(). */
extern SavedRole role_assume(Oid role);
extern void		 role_restore(SavedRole saved);

/* Change a setting until role_restore(). */
extern void set_local_option(const char *name, const char *value);

#endif
