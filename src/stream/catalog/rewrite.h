/*
 * Rewrites of sqm's own tables. pg_repack, TRUNCATE and ALTER TABLE give a table
 * a new file in which an older snapshot sees too few rows or too many. VACUUM FULL
 * does no such harm, but leaves nothing by which to tell it from them.
 */
#ifndef SQM_STREAM_REWRITE_H
#define SQM_STREAM_REWRITE_H

/*
 * Raise a serialization failure if the relation is one of sqm's tables, and was
 * rewritten after the active snapshot was taken. Call with it locked.
 */
extern void check_not_rewritten(Oid relation);

/* These wait out rewrites and hold off new ones, so that a snapshot taken next is not refused. */
extern void hold_definition_tables(void);
extern void hold_sketch_tables(void);

#endif
