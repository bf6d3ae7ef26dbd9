/* Where updates and deletes meet the seal. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"

#include "stream/capture/sealing.h"

/* Those who invalidate share this lock on the definition view, only so that sealing can tell who
 * they are. */
#define CHANGE_LOCK_ID 1
#define CHANGE_WAIT_STEPS 100
#define CHANGE_WAIT_STEP_MICROSECONDS 10000

static LOCKTAG
change_lock(Oid definition_view)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, definition_view, CHANGE_LOCK_ID);
	return tag;
}

void
take_change_lock(const Stream *stream)
{
	LOCKTAG tag = change_lock(stream->definition_view);

	LockAcquire(&tag, ShareLock, false, false);
}

bool
changes_have_finished(const Stream *stream)
{
	LOCKTAG				  tag = change_lock(stream->definition_view);
	VirtualTransactionId *changer = GetLockConflicts(&tag, ExclusiveLock, NULL);

	for (int step = 0; VirtualTransactionIdIsValid(*changer);)
	{
		if (VirtualXactLock(*changer, false))
			changer++;
		else if (++step > CHANGE_WAIT_STEPS)
			return false;
		else
			pg_usleep(CHANGE_WAIT_STEP_MICROSECONDS);
		CHECK_FOR_INTERRUPTS();
	}
	return true;
}

void
await_changes(const Stream *stream)
{
	WaitForLockers(change_lock(stream->definition_view), ExclusiveLock, false);
}

Period
overdue_period(const Stream *stream)
{
	if (stream == NULL || stream->seal_after == NULL)
		return (Period){0, 0};
	return (Period){stream_window_start(stream, stream_unsealed_from(stream)),
					instant_of_age(GetCurrentTimestamp(), stream->seal_after)};
}

Period
warn_if_overdue(int64 stream_id, Period removed)
{
	Stream *stream = latest_stream(stream_id);
	Period	overdue = overdue_period(stream);

	if (periods_overlap(overdue, removed))
		ereport(
			WARNING,
			errmsg("rows were removed from windows of stream \"%s\" that are not sealed yet",
				   stream->name),
			errdetail(
				"Their readings leave the sketches too, even any that are older than seal_after."),
			errhint("Purge only rows from before sealed_before in sqm_streams."));
	return overdue;
}
