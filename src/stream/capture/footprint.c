/* The transaction's list of footprints. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/capture/footprint.h"
#include "stream/store/store.h"

static List *footprints = NIL;

static void
forget_footprints(void *unused)
{
	footprints = NIL;
}

List *
all_footprints(void)
{
	return footprints;
}

Footprint *
footprint_find(int64 stream_id)
{
	foreach_ptr (Footprint, footprint, footprints)
		if (footprint->stream_id == stream_id)
			return footprint;
	return NULL;
}

Footprint *
footprint_of(int64 stream_id)
{
	static MemoryContextCallback at_end = {.func = forget_footprints};
	Footprint					*footprint = footprint_find(stream_id);
	MemoryContext				 caller;
	bool						 is_first = footprints == NIL;

	if (footprint != NULL)
		return footprint;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	footprint = palloc(sizeof(Footprint));
	*footprint = (Footprint){.stream_id = stream_id, .added = NO_WINDOWS, .removed = NO_WINDOWS};
	footprints = lappend(footprints, footprint);
	if (is_first)
		MemoryContextRegisterResetCallback(TopTransactionContext, &at_end);
	MemoryContextSwitchTo(caller);
	return footprint;
}

void
warn_once(const Stream *stream, Problem problem)
{
	bool *has_warned = &footprint_of(stream->id)->has_warned[problem];

	if (!*has_warned)
		problem_warn(stream, problem);
	*has_warned = true;
}

bool
capture_is_in_newer_shape(const Stream *stream)
{
	const Footprint *footprint = footprint_find(stream->id);

	return footprint != NULL && footprint->store != stream->store && stream_is_outdated(stream);
}

bool
capture_is_out_of_step(const Stream *stream)
{
	const Footprint *footprint = footprint_find(stream->id);

	return (footprint != NULL && GetActiveSnapshot()->curcid < footprint->next_command) ||
		   capture_is_pending(stream) || capture_is_in_newer_shape(stream);
}
