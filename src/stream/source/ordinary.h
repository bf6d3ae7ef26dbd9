/*
 * The tables of a source: itself, its partitions and its child tables. Each that holds
 * rows has triggers of its own. Inherited ones would miss TRUNCATE and plain
 * inheritance, and a parallel restore could create them ahead of the rows.
 */
#ifndef SQM_STREAM_PARTS_H
#define SQM_STREAM_PARTS_H

#include "utils/reltrigger.h"

#include "stream/capture/late.h"

typedef enum Following
{
	FOLLOW_DDL,
	FOLLOW_MAINTENANCE, /* this also takes up a restored stream */
	FOLLOW_NEW_SOURCE,
} Following;

/*
 * Take in the tables that joined the source, let go of those that left, and void the
 * windows of those whose triggers stopped or resumed. False if there were none.
 */
extern bool follow_relations(const Stream *stream, Following following);
extern bool relations_need_following(const Stream *stream);

/* A copy under another name would count each row again. */
extern bool is_own_trigger(const Trigger *trigger);

/* Create any trigger that is lacking. False if none was. */
extern bool source_restore_triggers(const Stream *stream);

/* A plain ENABLE TRIGGER leaves the triggers blind to replicated rows. This repairs that. */
extern void source_enable_always(const Stream *stream);

extern void source_forget(int64 stream_id);

extern void warn_if_unlogged(const char *stream, Oid table);

/* The windows that one of the tables can hold. */
extern WindowRange relation_windows(const Stream *stream, Oid table);

/* Call when the rows of a table with these windows go. */
extern void relation_lose_rows(const Stream *stream, WindowRange windows);

#endif
