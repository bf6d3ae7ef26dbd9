/* What this transaction has done to each stream's source. A savepoint's rollback leaves it be. */
#ifndef SQM_STREAM_CAPTURE_FOOTPRINT_H
#define SQM_STREAM_CAPTURE_FOOTPRINT_H

#include "stream/catalog/catalog.h"

typedef struct Footprint
{
	int64	  stream_id;
	int64	  store;		/* the one that it last wrote to */
	CommandId next_command; /* a snapshot from before this one hides some of the writes */

	/* The hulls of the windows that were unsealed when it added readings, and when it took some. */
	WindowRange added;
	WindowRange removed;

	/* An UPDATE across partitions comes as a delete, then an insert. This is between the two. */
	bool  is_moving_sealed_row;
	int64 moving_from;

	bool has_warned[PROBLEM_COUNT];
	bool has_warned_of_archive;
	bool has_warned_of_purge;
	bool has_warned_of_fault;

	struct LateLog *late; /* see late.h */
} Footprint;

/* Both last to the end of the transaction. The second is NULL if it wrote nothing. */
extern Footprint *footprint_of(int64 stream_id);
extern Footprint *footprint_find(int64 stream_id);
extern List		 *all_footprints(void);

/* problem_warn(), once in a transaction. */
extern void warn_once(const Stream *stream, Problem problem);

/*
 * Whether the active snapshot and this transaction's captured writes disagree: triggers
 * have yet to fire, or the snapshot is from before some of the writes.
 */
extern bool capture_is_out_of_step(const Stream *stream);

/* Whether it has written to a shape that is newer than the active snapshot. */
extern bool capture_is_in_newer_shape(const Stream *stream);

#endif
