/* Telling that a dump is being loaded. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/rls.h"

#include "stream/catalog/restoring.h"

/* An advisory lock outlasts a failed transaction. SQL can take only the classes 1 and 2. */
#define RESTORE_LOCK_KEY 0x73716D
#define RESTORE_LOCK_CLASS 0x7372

static LOCKTAG
restore_lock(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, RESTORE_LOCK_KEY, 0, RESTORE_LOCK_CLASS);
	return tag;
}

bool
session_loads_dump(void)
{
	return !check_function_bodies && !row_security;
}

void
announce_restore(void)
{
	LOCKTAG tag = restore_lock();

	if (session_loads_dump() && !IsInParallelMode())
		LockAcquire(&tag, ShareLock, true, false);
}

bool
restore_is_running(void)
{
	LOCKTAG tag = restore_lock();

	if (LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ExclusiveLock, false);
	return false;
}
