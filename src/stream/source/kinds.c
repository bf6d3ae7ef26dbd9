/* Telling which relations can be followed, and refusing the others. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "api/compat.h"
#include "stream/source/brief_lock.h"
#include "stream/source/engines.h"
#include "stream/source/hypertable.h"
#include "stream/source/kinds.h"
#include "stream/source/ordinary.h"

#define SUPPORTED_KINDS                                                                            \
	"A stream follows only plain and partitioned tables in the heap, and hypertables."

/* The first that claims a relation has it, or else the last. */
static const SourceKind *const kinds[] = {&hypertable_kind, &distributed_kind, &ordinary_kind};

static const SourceKind *
find_kind(Oid relation, const char **refusal)
{
	HeapTuple				 tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	const SourceKind *const *kind = kinds;

	*refusal = NULL;
	if (tuple == NULL)
		return &ordinary_kind;
	while (kind < kinds + lengthof(kinds) - 1 && !(*kind)->claims((Form_pg_class) GETSTRUCT(tuple)))
		kind++;
	*refusal = (*kind)->refusal((Form_pg_class) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	return *kind;
}

const SourceKind *
kind_of(Oid relation)
{
	const char *refusal;

	return find_kind(relation, &refusal);
}

const char *
relation_refusal(Oid relation)
{
	const char *refusal;

	find_kind(relation, &refusal);
	return refusal;
}

const char *
member_refusal(Oid source, Oid table)
{
	HeapTuple	tuple;
	const char *refusal;

	if (table == source)
		return relation_refusal(table);
	if (!is_hypertable(source))
		return is_hypertable(table) ? "a hypertable of TimescaleDB" : relation_refusal(table);
	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	if (tuple == NULL)
		return NULL;
	refusal = ordinary_kind.refusal((Form_pg_class) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	return refusal;
}

bool
source_restore_triggers(const Stream *stream)
{
	bool	  created = false;
	ListCell *cell;

	foreach (cell, known_relations(stream->id))
		if (relation_refusal(lfirst_oid(cell)) == NULL)
			created |= kind_of(lfirst_oid(cell))->add_triggers(stream->id, lfirst_oid(cell));
	return created;
}

void
source_forget_relation(int64 stream_id, Oid relation)
{
	relation_delete(stream_id, relation);
	kind_of(relation)->drop_triggers(stream_id, relation);
}

void
source_forget(int64 stream_id)
{
	ListCell *cell;

	foreach (cell, known_relations(stream_id))
		source_forget_relation(stream_id, lfirst_oid(cell));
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

/* The rows of a table of Citus are followed on its shards, each by a stream that only sqm makes. */
static const char *
new_source_refusal(Oid source, Oid table)
{
	if (citus_manages(source) && citus_manages(table))
		return citus_refusal(table);
	return citus_is_shard(table) ? "a shard of a Citus table" : member_refusal(source, table);
}

static void
check_new_source(Oid source)
{
	const char *kind;

	if (!has_privs_of_role(GetUserId(), relation_owner(source)))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(source));
	kind = new_source_refusal(source, source);
	if (kind != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("source cannot be \"%s\", which is %s", get_rel_name(source), kind),
				errdetail(SUPPORTED_KINDS));
}

void
lock_new_source(Oid source, LOCKMODE mode)
{
	ListCell *cell;

	/* Before the lock, so that nobody can block a table that is not theirs, and again after it. */
	check_new_source(source);
	if (mode > AccessShareLock)
		lock_without_queue(source_tree(source), mode);
	LockRelationOid(source, mode);
	check_new_source(source);
	foreach (cell, find_all_inheritors(source, mode, NULL))
	{
		const char *kind = new_source_refusal(source, lfirst_oid(cell));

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
	const char *kind = member_refusal(stream->source, table);

	if (kind != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("stream \"%s\" cannot follow \"%s\", which is %s", stream->name,
					   get_rel_name(table), kind),
				errdetail(SUPPORTED_KINDS));
}

void
check_followed_table(const Stream *stream, Oid table)
{
	const char *kind = member_refusal(stream->source, table);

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
