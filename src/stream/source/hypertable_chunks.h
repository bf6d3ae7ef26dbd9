/*
 * What TimescaleDB's catalogs say of a hypertable's chunks, under the active snapshot.
 *
 * A chunk's version (coverage.h) has two halves. The first stands for its triggers and its bounds,
 * which change when it is attached, split or merged into. The second stands for how its rows are
 * stored, because TRUNCATE of a compressed chunk fires none of its triggers, and decompressing it
 * afterwards leaves no other trace.
 *
 * The hypertable must be of a release that sqm knows.
 */
#ifndef SQM_STREAM_SOURCE_HYPERTABLE_CHUNKS_H
#define SQM_STREAM_SOURCE_HYPERTABLE_CHUNKS_H

#include "stream/catalog/catalog.h"

typedef struct HypertableChunk
{
	Oid			relation;
	int32		id;
	WindowRange windows;	   /* all, unless the stream's time column is a dimension */
	int64		slices;		   /* the sum of their ids: new bounds come as new slices */
	Oid			compressed;	   /* the table of its compressed rows, if it has one */
	int64		batch_columns; /* of that table, dropped ones included */
	int64		storage;
	int64		partial; /* its catalog row, if it has both compressed rows and others; or 0 */
	bool is_unwritten;	 /* by anything but inserts: it has its first file, and no other table */
} HypertableChunk;

/* NULL if the relation is not one of the source's chunks. */
extern HypertableChunk *hypertable_chunk(const Stream *stream, Oid relation);

/* From the version that its triggers would give an ordinary table. */
extern int64 chunk_version(const HypertableChunk *chunk, int64 triggers);

/* The source_relations(), with the coverage of chunks. One may be there more than once. */
extern List *hypertable_relations(const Stream *stream);

/* Tell which of those that left were purged or merged. The outcome changes with the clock. */
extern void judge_departures(const Stream *stream, const List *tables);

/*
 * Whether a scan of some windows would find other rows than the active snapshot should show. With a
 * relation, only that chunk is looked at.
 */
extern bool chunks_have_changed(const Stream *stream, Oid relation, WindowRange windows);

/*
 * A quick test of all hypertables for the one such change that no lock of a reader holds off. Once
 * a chunk's other rows are compressed too, plans leave them out, though older snapshots need them.
 */
extern bool partial_chunks_have_changed(void);

/* False for any table but a hypertable of a known release. */
extern bool has_compressed_chunks(Oid source);

/* The age at which a policy drops rows that the stream's settings mean to outlive, or NULL. */
extern const char *retention_before_seal(const Stream *stream);

#endif
