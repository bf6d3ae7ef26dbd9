/*
 * The tables of a source: itself, its partitions and its heirs. Each that holds
 * rows has triggers of its own. Inherited ones would miss TRUNCATE and plain
 * inheritance, and a parallel restore could create them ahead of the rows.
 */
#ifndef SQM_STREAM_PARTS_H
#define SQM_STREAM_PARTS_H

#include "stream/catalog/stream.h"

/* Take in the tables that joined the source, and let go of those that left. */
extern void parts_follow(const Stream *stream);

/* Create any trigger that is lacking. False if none was. */
extern bool parts_restore_triggers(const Stream *stream);

/* A plain ENABLE TRIGGER leaves the triggers blind to replicated rows. This mends that. */
extern void parts_enable_always(const Stream *stream);

extern void parts_forget(int64 stream_id);

extern void part_warn_if_unlogged(const char *stream, Oid table);

/* The windows that one of the tables can hold. */
extern WindowRange part_windows(const Stream *stream, Oid table);

/* Call when the rows of a table with these windows go. */
extern void part_warn_if_overdue(const Stream *stream, WindowRange windows);

#endif
