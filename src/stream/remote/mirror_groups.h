/*
 * A monitor group's mirror is a group on the node, over a table that holds a copy of its regions.
 * A region's slot depends on its geometry alone, so it is the same on both servers.
 */
#ifndef SQM_STREAM_REMOTE_MIRROR_GROUPS_H
#define SQM_STREAM_REMOTE_MIRROR_GROUPS_H

#include "stream/read/read.h"

/* What _sqm_node_mirror_groups is sent, as text. */
extern Datum groups_as_mirrors(const Stream *stream, bool with_definitions);

/*
 * On a node: of the groups with the question's criteria, the oldest that has rollups for the most
 * of its regions. If there is none, a stand-in that has no rollups.
 */
extern Monitor *group_to_serve(const Question *question);

#endif
