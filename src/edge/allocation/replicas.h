/* Choosing among the nodes of a shard. */
#ifndef SQM_STREAM_REPLICAS_H
#define SQM_STREAM_REPLICAS_H

#include "core/edge/allocation/allocation.h"
#include "nodes/pg_list.h"

/* The routes to a shard's replicas, best first by what this session has seen of them. */
extern List *rank_replicas(List *routes, EdgeQuery query);

#endif
