/*
 * maintain/ makes reads faster and the store smaller. Answers are right without it.
 *
 * Long work takes several runs (pace.c).
 *
 * One run is one transaction (order.c). It takes stream_lock(), follows the source's relations,
 * and only then takes the snapshot under which it does all the rest:
 *
 *   former.c   settles the stores of former shapes, which the later steps then work on too
 *   drain.c    moves pending rows into blocks and detail, leaving out dirty keys
 *   rebuild.c  erases dirty keys, and captures their rows again as a writer would
 *   groups.c   follows the tables of groups; rollups.c gives new and changed regions their past
 *   convert.c  moves the history of a former shape into the present one (reshape.h)
 *   ageing.c   coarsens, seals and expires; check.c first compares with the source
 *   detail.c   drops the detail that has aged
 *   tiers.c    renews the wider blocks that changed, and builds those that the clock has passed
 *
 * It deletes only the pending rows and invalidations that its snapshot shows, and scans the source
 * under the same snapshot. So a write that commits meanwhile is in neither, and stays for the next
 * run. upkeep.c adds mirrors and alerts, and records the steps that fail. For Citus, see
 * shards.h.
 */
#ifndef SQM_STREAM_MAINTAIN_MAINTAIN_H
#define SQM_STREAM_MAINTAIN_MAINTAIN_H

#include "stream/maintain/order.h"
#include "stream/maintain/shards.h"
#include "stream/maintain/upkeep.h"
#include "stream/remote/remote.h"

#endif
