/*
 * Rewrites of sqm's own tables. pg_repack, TRUNCATE and ALTER TABLE give a table
 * a new file in which an older snapshot sees too few rows or too many. VACUUM FULL
 * does no such harm, but leaves nothing by which to tell it from them.
 */
#ifndef SQM_STREAM_CATALOG_REWRITE_H
#define SQM_STREAM_CATALOG_REWRITE_H

#include "utils/snapmgr.h"

/* InvalidOid if the active snapshot does not show the relation. */
extern Oid owner_in_snapshot(Oid relation);

/*
 * Raise a serialization failure if the relation is one of sqm's tables, and was
 * rewritten after the active snapshot was taken. Call with it locked.
 */
extern void check_not_rewritten(Oid relation);

/* The latest snapshot. The tables of definitions are locked first, so that it is not refused. */
extern Snapshot fresh_snapshot(void);

/* The same protection for the tables of sketches, before a snapshot is taken. */
extern void hold_sketch_tables(void);

/* GetLatestSnapshot(), for code that a read may reach. */
extern Snapshot latest_snapshot(void);

#endif
