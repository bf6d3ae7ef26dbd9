/*
 * commands/ holds the SQL commands on streams, and the event triggers. It knows arguments,
 * results and who may call what.
 *
 * Most commands that change a stream go in this order. Drops take their own locks.
 *
 *   1. Check that the caller owns it, and lock the source so that this stays true.
 *   2. Check the arguments, where that can be done before waiting for anyone.
 *   3. stream_lock(), which returns the stream as it is once the lock is held.
 *   4. Push a new snapshot, since the statement's own is older than the wait. Change the
 *      catalog, let maintain/ bring the store into line, and pop the snapshot.
 *
 * A question checks its reader, and hands a Question to answer_question().
 */
#ifndef SQM_STREAM_COMMANDS_COMMANDS_H
#define SQM_STREAM_COMMANDS_COMMANDS_H

#include "fmgr.h"

#include "stream/maintain/maintain.h"
#include "stream/read/read.h"

/* owner.c: the second is step 1. The third is steps 1 and 3, for the first argument. */
extern Stream *stream_argument(FunctionCallInfo fcinfo, int position, const char *name);
extern Stream *hold_own_stream(FunctionCallInfo fcinfo, Stream *stream);
extern Stream *lock_own_stream(FunctionCallInfo fcinfo, const char *argument, LOCKMODE mode);

/* drop.c: remove what is stored, if it is still there. The views are the caller's to drop. */
extern void forget_stream(int64 stream_id);
extern void forget_monitor(int64 monitor_id);

/* set_source.c: check a source's columns against the definition view, and take in its rows. */
extern void start_following(Stream *stream);

/* Give a stream, which has no source relations, a new definition view that names no source. */
extern void store_as_detached(Stream *stream, SourceColumns *columns);

/* rescue.c */
extern void rescue_register_hook(void);

/* Before a table is dropped, read what is dirty from it, if that can be done. */
extern void rescue_prepare(Oid table);

/* Detach the stream under a new name. False if it has no sealed history to keep. */
extern bool rescue_stream(Stream *stream);

extern Period period_argument(FunctionCallInfo fcinfo, int position, const char *name);
extern Datum  period_to_range(Period period);

/* NULL if the answer has no readings and lacks none. */
extern NullableDatum answer_sketch(const Answer *answer);

/* Return one row of sqm_answer for each phi from the calling function. */
extern Datum return_answer_rows(FunctionCallInfo fcinfo, const Answer *answer, const double *phis,
								int count, double bound);

/* Add a row to the result of a function that has called InitMaterializedSRF(). */
extern void return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

#endif
