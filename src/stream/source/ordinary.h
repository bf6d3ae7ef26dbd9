/*
 * An ordinary source: a table, its partitions and its child tables. Each that holds
 * rows has triggers of its own. Inherited ones would miss TRUNCATE and plain
 * inheritance, and a parallel restore could create them ahead of the rows.
 */
#ifndef SQM_STREAM_SOURCE_ORDINARY_H
#define SQM_STREAM_SOURCE_ORDINARY_H

#include "utils/reltrigger.h"

#include "stream/source/kind.h"

extern const SourceKind ordinary_kind;

/* A copy under another name would count each row again. */
extern bool is_own_trigger(const Trigger *trigger);

/* Give a table both triggers as they should be, whatever it has. A statement may have it open. */
extern void replace_triggers(int64 stream_id, Oid table);

/* Whether someone has turned either off for ordinary sessions. */
extern bool triggers_are_disabled(int64 stream_id, Oid table);

/* A plain ENABLE TRIGGER leaves the triggers blind to replicated rows. This repairs that. */
extern void source_enable_always(const Stream *stream);

/* The time that a relation's windows stand for, without their margin for time zones. */
extern Period relation_period(const Stream *stream, WindowRange windows);

/* In the table's own heap, under the active snapshot. */
extern bool has_visible_rows(Oid oid);

extern void warn_if_unlogged(const char *stream, Oid table);

#endif
