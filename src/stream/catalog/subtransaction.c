/* Work in a subtransaction. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "stream/catalog/subtransaction.h"

ErrorData *
in_subtransaction(void (*work)(void *argument), void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		work(argument);

		/* Nothing is written in parallel mode, and under CREATE TABLE AS a commit fails there. */
		if (IsInParallelMode())
			RollbackAndReleaseCurrentSubTransaction();
		else
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;

	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}

typedef struct FreshWork
{
	void (*work)(const void *argument);
	const void	 *argument;
	MemoryContext scratch;
} FreshWork;

static void
work_afresh(void *argument)
{
	const FreshWork *job = argument;

	MemoryContextSwitchTo(job->scratch);
	PushActiveSnapshot(GetLatestSnapshot());
	job->work(job->argument);
	PopActiveSnapshot();
}

ErrorData *
attempt_afresh(void (*work)(const void *argument), const void *argument)
{
	FreshWork job = {
		work, argument,
		AllocSetContextCreate(CurrentMemoryContext, "sqm attempt", ALLOCSET_DEFAULT_SIZES)};
	ErrorData *error = in_subtransaction(work_afresh, &job);

	MemoryContextDelete(job.scratch);
	return error;
}
