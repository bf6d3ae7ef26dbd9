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

	/* The windows that it can hold, and making its triggers: false if none was lacking. A kind that
	 * refuses all its relations has neither. */
	WindowRange (*windows)(const Stream *stream, Oid relation);
	bool (*add_triggers)(int64 stream_id, Oid relation);

	/* A table may have become this kind after it got them. */
	void (*drop_triggers)(int64 stream_id, Oid relation);
} SourceKind;

#endif
