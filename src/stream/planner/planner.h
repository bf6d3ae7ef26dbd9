/*
 * planner/ answers plain SQL from a stream. An aggregate query of a source gets a SqmStreamScan,
 * which keeps the ordinary plan as its child.
 *
 * While the query is planned:
 *
 *   path.c        finds the table and its streams, and puts the scan in the ordinary plan's place
 *   worth.c       leaves alone what an index answers sooner
 *   conditions.c  turns WHERE into tests of a time, a measure, a label or a place
 *   columns.c     does the same for GROUP BY and the aggregates
 *   shape.c       carries the outcome in the plan
 *
 * Each time that the scan starts, since horizons move and plans are kept:
 *
 *   scan.c        evaluates the operands, and fetches the rows of a joined table
 *   selection.c   makes a Selection of each of those, with periods.c, places.c and templates.c
 *   table_rows.c  reads from the table what is sealed, dirty or without detail
 *   buckets.c     cuts time as GROUP BY does
 *   groups.c      gathers the groups of each bucket, and computes their columns
 *
 * The table is the truth. Only unsealed windows that have detail are read from the stream, and only
 * if they have no gaps (source/gaps.h). Both stages run in a subtransaction, and decline by raising
 * an error. So whatever goes wrong, the ordinary plan runs, and no row leaves until all are known.
 * The price is paid on a standby, where PostgreSQL ends a session that meets a recovery conflict in
 * a subtransaction. Without one, an error that the ordinary plan would not meet, such as a test of
 * a label whose rows other conditions rule out, would fail the query.
 *
 * The executor checks rights on the table as ever. Users' expressions run before the subtransaction
 * starts: within it, and so as the stream's owner, only PostgreSQL's and PostGIS's functions do,
 * and TimescaleDB's time_bucket.
 */
#ifndef SQM_STREAM_PLANNER_PLANNER_H
#define SQM_STREAM_PLANNER_PLANNER_H

extern void stream_scan_register(void);

#endif
