/* What sqm must know of one kind of source. A new kind fills in one of these, and joins kinds.c. */
#ifndef SQM_STREAM_SOURCE_KIND_H
#define SQM_STREAM_SOURCE_KIND_H

#include "catalog/pg_class.h"

#include "stream/catalog/catalog.h"

typedef struct SourceKind
{
	/* Whether a relation is of this kind. It runs on every read, so it must be cheap. */
	bool (*claims)(const FormData_pg_class *relation);

	/* What the relation is, such as "a view", if it cannot be followed. Otherwise NULL. */
	const char *(*refusal)(const FormData_pg_class *relation);

	/* The second returns whether it made any. A kind that refuses all its relations has neither. */
	WindowRange (*windows)(const Stream *stream, Oid relation);
	bool (*add_triggers)(int64 stream_id, Oid relation);

	/* A table may have become this kind after it got its triggers. */
	void (*drop_triggers)(int64 stream_id, Oid relation);
} SourceKind;

#endif
