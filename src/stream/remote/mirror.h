/*
 * A coordinator's monitor has a mirror on each node, which keeps its border there.
 * Mirrors make answers cheap, never more right, so a node that fails is a warning.
 *
 * A node names mirrors for their keeper, a number that follows from the stream and its home. A
 * restored copy has another home, and cannot tell whether its original is still in use. So it makes
 * mirrors of its own, until it is told to adopt the original's or sees that database dropped.
 */
#ifndef SQM_STREAM_REMOTE_MIRROR_H
#define SQM_STREAM_REMOTE_MIRROR_H

#include "stream/remote/settings.h"

static inline bool
is_mirror(const Monitor *monitor)
{
	return strncmp(monitor->name, "_sqm_", strlen("_sqm_")) == 0;
}

/*
 * Make the nodes' mirrors match the stream's monitors, with its owner's user mappings.
 * The caller holds STREAM_MAINTAIN_LOCK or more, so that changes reach nodes in order.
 */
extern void mirror_monitors(const Stream *stream, List *nodes);

/* The same for a change that must go ahead, so any error is only a warning. */
extern void try_to_mirror_monitors(const Stream *stream, List *nodes);
extern void try_to_drop_mirrors(const Stream *stream, List *nodes);

/* For sqm_adopt_mirrors. A node that cannot be reached is left as it is. */
extern void settle_inherited_mirrors(const Stream *stream, bool adopt);

/* Call it before a command that may drop streams. Those that do go lose their mirrors at commit. */
extern void mirrors_prepare_for_cascade(void);

/* Between mirror.c and mirror_drops.c. */
extern List *owners_routes(const Stream *stream, List *nodes);
extern void	 try_to_drop_mirrors_by(const Stream *stream, List *routes);

#endif
