/*
 * A coordinator's monitor has a mirror on each node, which keeps its border there.
 * Mirrors make answers cheap, never more right, so a node that fails is a warning.
 */
#ifndef SQM_STREAM_REMOTE_MIRROR_H
#define SQM_STREAM_REMOTE_MIRROR_H

#include "stream/remote/settings.h"

/*
 * Make the nodes' mirrors match the stream's monitors, with its owner's user mappings.
 * The caller holds STREAM_MAINTAIN_LOCK or more, so that changes reach nodes in order.
 */
extern void mirror_monitors(const Stream *stream, List *nodes);

/* The same for a change that must go ahead, so any error is only a warning. */
extern void try_to_mirror_monitors(const Stream *stream, List *nodes);
extern void try_to_drop_mirrors(const Stream *stream, List *nodes);

/* For a stream that a cascade is dropping. Its owner, and so its user mappings, are gone by then.
 */
extern void warn_of_mirrors_left(const Stream *stream);

#endif
