/* The aggregates as Citus runs them: inside two aggregates of its own. */
#ifndef SQM_API_SKETCH_SHARD_AGGREGATES_H
#define SQM_API_SKETCH_SHARD_AGGREGATES_H

#include "nodes/primnodes.h"

/* The aggregate that a call of the named wrapper stands for, or InvalidOid for any other call. */
extern Oid wrapped_aggregate(const Aggref *call, const char *wrapper);

extern bool is_function_of_sqm(Oid function);

/* Where Citus is loaded, has its queries on shards run the aggregates directly. */
extern void shard_aggregates_register_hook(void);

/* citus_explain.c: the one above calls this. */
extern void citus_explain_register_hook(void);

#endif
