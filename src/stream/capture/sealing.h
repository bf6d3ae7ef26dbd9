/* Where updates and deletes meet the seal, which only maintenance moves. */
#ifndef SQM_STREAM_CAPTURE_SEALING_H
#define SQM_STREAM_CAPTURE_SEALING_H

#include "stream/catalog/catalog.h"

/* Whoever invalidates keys calls this first. The lock is held until the transaction ends. */
extern void take_change_lock(const Stream *stream);

/* Wait a moment for those now updating or deleting, and block no one. False if any goes on. */
extern bool changes_have_finished(const Stream *stream);

/* The same, for as long as they take. */
extern void await_changes(const Stream *stream);

/* The time that is older than seal_after and still follows the source. It may be empty. */
extern Period overdue_period(const Stream *stream);

/*
 * Warn if rows were removed from overdue time, as in a purge by the clock: their
 * readings go too. Returns the period as it stands now, whatever the snapshot.
 */
extern Period warn_if_overdue(int64 stream_id, Period removed);

static inline bool
periods_overlap(Period a, Period b)
{
	return Max(a.start, b.start) < Min(a.end, b.end);
}

#endif
