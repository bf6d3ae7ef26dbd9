/*
 * The kinds of relation that a stream can follow: plain and partitioned tables
 * in the heap, whose rows change only where triggers fire, and hypertables. All others are refused
 * by name. TimescaleDB and Citus can convert a table without any event trigger
 * firing, so the kind is checked at creation, for each table that joins the
 * source, and again on every read.
 */
#ifndef SQM_STREAM_SOURCE_KINDS_H
#define SQM_STREAM_SOURCE_KINDS_H

#include "nodes/nodes.h"

#include "stream/source/kind.h"

extern const SourceKind *kind_of(Oid relation);

/* Create any trigger that is lacking. False if none was. */
extern bool source_restore_triggers(const Stream *stream);

/* Stop following one relation, or all, and drop the triggers. */
extern void source_forget_relation(int64 stream_id, Oid relation);
extern void source_forget(int64 stream_id);

/* What a relation is, such as "a view", if it cannot be followed. NULL if it can, or is gone. */
extern const char *relation_refusal(Oid relation);

/* The same for a relation of a source, which a hypertable's chunk may be. */
extern const char *member_refusal(Oid source, Oid table);

/* Whether this transaction has written to it, and a statement still has it open. */
extern bool relation_is_being_written(Oid relation);

/* Check a new source's kind and owner, and lock its tables. */
extern void lock_new_source(Oid source, LOCKMODE mode);

/* Refuse a table that is about to join a stream's source. */
extern void check_joining_table(const Stream *stream, Oid table);

/* Refuse to go on with a stream, if this table of its source was converted. */
extern void check_followed_table(const Stream *stream, Oid table);

/* Refuse the DDL that is converting this table of a stream's source. "what" ends a sentence. */
extern _Noreturn void refuse_conversion(const char *stream, const char *table, const char *what);

/* Call at ddl_command_end, before the command is followed. */
extern void check_for_conversion(const Node *command);

#endif
