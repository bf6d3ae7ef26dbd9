/* The relations of each source, and since when they have been followed: see source/coverage.h. */
#ifndef SQM_STREAM_CATALOG_RELATIONS_H
#define SQM_STREAM_CATALOG_RELATIONS_H

#include "stream/catalog/stream.h"
#include "core/storage/dirty.h"

#define CAPTURE_TRIGGER_PREFIX "_sqm_capture_"
#define TRUNCATE_TRIGGER_PREFIX "_sqm_truncate_"

typedef enum Coverage
{
	COVERAGE_FOLLOWED,
	COVERAGE_JOINED,	/* in the source, and not known to the stream */
	COVERAGE_LEFT,		/* the other way round */
	COVERAGE_DETACHING, /* DETACH CONCURRENTLY has yet to finish */
	COVERAGE_STOPPED,	/* a trigger is missing, altered or disabled */
	COVERAGE_RESUMED,	/* they fire, but may not have done so all along */
	COVERAGE_REWRITTEN, /* a hypertable's chunk may have lost compressed rows */
	COVERAGE_PURGED,	/* one has left by a retention policy, and its windows await their seal */
} Coverage;

typedef struct SourceRelation
{
	Oid			relation;
	Coverage	coverage;
	WindowRange windows;
	int64		version;		  /* 0 while stopped */
	int64		followed_version; /* 0 if there is none, or it was seen to stop */

	/* Only for a hypertable, where "windows" are those in doubt: see source/hypertable_chunks.h. */
	WindowRange bounds;		/* that it can hold now, or held until it was purged */
	Oid			compressed; /* the table of its compressed rows */
	bool		is_merged;	/* it has left, and another chunk has grown over its time */
} SourceRelation;

/* The source's relations, and those that the stream knows, as the active snapshot shows them. */
extern List *source_relations(const Stream *stream);

/* The OIDs of the latter. */
extern List *known_relations(int64 stream_id);

/* The OIDs of those that can hold any of some windows. */
extern List *known_relations_in(int64 stream_id, WindowRange windows);

/* The version that source_relations() would give one relation. */
extern int64 relation_version(const Stream *stream, Oid relation);

/* False if it is known already with at least these windows. Otherwise it may now be there twice. */
extern bool relation_insert(const Stream *stream, Oid relation, WindowRange windows);
extern void relation_set_windows(const Stream *stream, Oid relation, WindowRange windows);
extern void relation_delete(int64 stream_id, Oid relation);

/* Whether one that can hold these windows was rewritten, or has left, since the active snapshot. */
extern bool relations_have_changed(const Stream *stream, WindowRange windows);

/* Its writes are followed from here on or, with version 0, not. False if that is no news. */
extern bool coverage_record(const Stream *stream, Oid table, int64 version);

/* All of a stream's, combined by exclusive or. */
extern uint64 followed_versions(const Stream *stream);

/* Let unlogged tables be followed until the next crash, which empties them. */
extern void coverage_expect_crash(void);

/* Whether it came from a dump, and has not been maintained since. */
extern bool stream_is_restored(const Stream *stream);

/* Those of the known relations whose writes are not on record as followed. */
extern DirtySet windows_never_followed(const Stream *stream);

#endif
