/* The predicate lock that stands for a stream. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "stream/catalog/extension.h"
#include "stream/catalog/serializable.h"
#include "stream/catalog/shapes.h"

/*
 * The lock must outlast a stream's store and its definition view, which can both be replaced. So it
 * is on a page, numbered by the stream's id, of a view, which has no pages that others could lock.
 */
static Relation
open_lock_relation(void)
{
	return relation_open(get_relname_relid("sqm_streams", extension_schema()), AccessShareLock);
}

static const Stream *
present_shape(const Stream *stream)
{
	return stream->successor != NULL ? stream->successor : stream;
}

static BlockNumber
lock_page(const Stream *stream)
{
	return (uint64) present_shape(stream)->id % InvalidBlockNumber;
}

void
serializable_before_read(const Stream *stream)
{
	Relation relation;

	if (!IsolationIsSerializable())
		return;
	relation = open_lock_relation();
	PredicateLockPage(relation, lock_page(stream), GetActiveSnapshot());
	relation_close(relation, AccessShareLock);

	/* The scan would not meet what has been written to the new store already. */
	if (stream_is_outdated(present_shape(stream)))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not read stream \"%s\" due to a concurrent reshape", stream->name),
				errdetail("It was reshaped after this serializable transaction began."),
				errhint("Try again."));
}

void
serializable_after_write(const Stream *stream)
{
	Relation relation;

	if (!IsolationIsSerializable())
		return;
	relation = open_lock_relation();
	CheckForSerializableConflictIn(relation, NULL, lock_page(stream));
	relation_close(relation, AccessShareLock);
}
