/*
 * Dropping the mirrors of streams that a cascade takes. The command may take the owner's user
 * mappings too, or sqm itself, so the routes are found before it starts. They are used just before
 * the commit, since a node cannot undo a drop, and a cascade is often tried and rolled back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "stream/remote/connection.h"
#include "stream/remote/mirror.h"

typedef struct Endangered
{
	const Stream *stream;
	List		 *routes;
} Endangered;

/* Of this transaction, and in its memory. */
static List *endangered = NIL;

static bool
is_endangered(const Stream *stream)
{
	foreach_ptr (const Endangered, known, endangered)
		if (known->stream->id == stream->id)
			return true;
	return false;
}

static void
drop_if_gone(const void *argument)
{
	const Endangered *known = argument;

	if (!extension_exists() || stream_nodes(known->stream) == NIL)
		try_to_drop_mirrors_by(known->stream, known->routes);
}

static void
on_transaction(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		foreach_ptr (const Endangered, known, endangered)
			attempt_afresh(drop_if_gone, known);
	else if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE || event == XACT_EVENT_ABORT)
		endangered = NIL;
}

void
mirrors_prepare_for_cascade(void)
{
	static bool	  listening = false;
	MemoryContext caller;

	if (!any_stream_has_nodes())
		return;
	if (!listening)
		RegisterXactCallback(on_transaction, NULL);
	listening = true;

	foreach_ptr (const Stream, stream, all_streams())
	{
		Endangered *known;

		if (is_endangered(stream) || stream_nodes(stream) == NIL)
			continue;
		caller = MemoryContextSwitchTo(TopTransactionContext);
		known = palloc(sizeof(Endangered));
		*known =
			(Endangered){stream_by_id(stream->id), owners_routes(stream, stream_nodes(stream))};
		endangered = lappend(endangered, known);
		MemoryContextSwitchTo(caller);
	}
}
