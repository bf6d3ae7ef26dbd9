/*
 * Whether a stream has seen every write to its source.
 *
 * Nothing is assumed. Each table's triggers have a version, a hash of their catalog
 * rows, which any change to them alters, as does a restore or an upgrade. The version
 * since which the stream has followed the table is in _sqm_followed, which dumps leave
 * out. Where the two differ, the table's windows are dirty until maintenance has read
 * them again. Both sides are ordinary rows, so any snapshot can tell.
 */
#ifndef SQM_STREAM_COVERAGE_H
#define SQM_STREAM_COVERAGE_H

#include "core/storage/dirty.h"
#include "stream/catalog/stream.h"

typedef enum Coverage
{
	COVERAGE_FOLLOWED,
	COVERAGE_JOINED,	/* in the source, and not known to the stream */
	COVERAGE_LEFT,		/* the other way round */
	COVERAGE_DETACHING, /* DETACH CONCURRENTLY has yet to finish */
	COVERAGE_STOPPED,	/* a trigger is missing, altered or disabled */
	COVERAGE_RESUMED,	/* they fire, but may not have done so all along */
} Coverage;

typedef struct SourceRelation
{
	Oid			relation;
	Coverage	coverage;
	int64		id;
	WindowRange windows;
	int64		version;		  /* 0 while stopped */
	int64		followed_version; /* 0 if there is none, or it was seen to stop */
} SourceRelation;

/* The source's tables, and those that the stream knows, as the active snapshot shows them. */
extern List *source_relations(const Stream *stream);

/* Those of them that are not COVERAGE_FOLLOWED. It is cheap when there are none. */
extern List *unfollowed_relations(const Stream *stream);

/* A table of the source that is of a refused kind (kinds.h), or InvalidOid. It is cheap. */
extern Oid	unsupported_relation(const Stream *stream);
extern void check_source_is_supported(const Stream *stream);

/* The table's writes are followed from here on or, with version 0, not. False if that is no news.
 */
extern bool coverage_record(const Stream *stream, Oid table, int64 version);
extern void coverage_forget(int64 stream_id, Oid table);

/* Let unlogged tables be followed until the next crash, which empties them. */
extern void coverage_expect_crash(void);

/* Whether it came from a dump, and has not been maintained since. */
extern bool stream_is_restored(const Stream *stream);

/*
 * Whether the active snapshot and this transaction's captured writes disagree: triggers
 * have yet to fire, or the snapshot is from before some of the writes.
 */
extern bool capture_is_out_of_step(const Stream *stream);

/* Whether a running statement has rows that it has yet to hand over. */
extern bool capture_is_pending(const Stream *stream);

#define CAPTURE_TRIGGER_PREFIX "_sqm_capture_"
#define TRUNCATE_TRIGGER_PREFIX "_sqm_truncate_"

#endif
