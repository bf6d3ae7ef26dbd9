/* Telling which relations can be followed, and refusing the others. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "api/compat.h"
#include "stream/source/citus.h"
#include "stream/source/kinds.h"
#include "stream/catalog/sql.h"

#define SUPPORTED_KINDS "A stream follows only plain and partitioned tables in the heap."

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
postgres_kind(const FormData_pg_class *relation)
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

const char *
unsupported_kind(Oid relation)
{
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	const char *kind;

	if (tuple == NULL)
		return NULL;
	kind = timescaledb_kind((Form_pg_class) GETSTRUCT(tuple));
	if (kind == NULL)
		kind = citus_kind((Form_pg_class) GETSTRUCT(tuple));
	if (kind == NULL)
		kind = postgres_kind((Form_pg_class) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	return kind;
}

bool
relation_is_being_written(Oid oid)
{
	LOCKTAG	 tag;
	Relation relation;
	bool	 is_open;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, oid);
	if (!lock_is_held(&tag, RowExclusiveLock) || (relation = RelationIdGetRelation(oid)) == NULL)
		return false;
	is_open = relation->rd_refcnt > 1;
	RelationClose(relation);
	return is_open;
}

static void
check_new_source(Oid source)
{
	const char *kind;

	if (!has_privs_of_role(GetUserId(), relation_owner(source)))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(source));
	kind = unsupported_kind(source);
	if (kind != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("source cannot be \"%s\", which is %s", get_rel_name(source), kind),
				errdetail(SUPPORTED_KINDS));
}

/* With the writers gone, each row is either backfilled or captured. */
void
lock_new_source(Oid source)
{
	ListCell *cell;

	/* Before the lock, so that nobody can block a table that is not theirs, and again after it. */
	check_new_source(source);
	LockRelationOid(source, ShareRowExclusiveLock);
	check_new_source(source);
	foreach (cell, find_all_inheritors(source, ShareRowExclusiveLock, NULL))
	{
		const char *kind = unsupported_kind(lfirst_oid(cell));

		/* A statement that has begun to write would not fire the new triggers. */
		if (relation_is_being_written(lfirst_oid(cell)))
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("source cannot be \"%s\" amid a write to it", get_rel_name(source)));
		if (kind != NULL)
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("source cannot be \"%s\", whose child \"%s\" is %s",
						   get_rel_name(source), get_rel_name(lfirst_oid(cell)), kind),
					errdetail(SUPPORTED_KINDS));
	}
}

void
check_joining_table(const Stream *stream, Oid table)
{
	const char *kind = unsupported_kind(table);

	if (kind != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("stream \"%s\" cannot follow \"%s\", which is %s", stream->name,
					   get_rel_name(table), kind),
				errdetail(SUPPORTED_KINDS));
}

void
check_followed_table(const Stream *stream, Oid table)
{
	const char *kind = unsupported_kind(table);

	if (kind != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" cannot follow \"%s\", which is %s", stream->name,
					   get_rel_name(table), kind),
				errdetail(SUPPORTED_KINDS),
				errhint("Its history is kept. Detach it with sqm_set_source(%s, NULL), or give it "
						"another source.",
						quote_literal_cstr(stream->name)));
}

void
refuse_conversion(const char *stream, const char *table, const char *what)
{
	ereport(
		ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
		errmsg("stream \"%s\" follows \"%s\", which therefore cannot %s", stream, table, what),
		errdetail(SUPPORTED_KINDS),
		errhint("First detach the stream with sqm_set_source(%s, NULL), which keeps its history.",
				quote_literal_cstr(stream)));
}
