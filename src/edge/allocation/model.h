/* sqm_allocation_model as a Datum. */
#ifndef SQM_API_ALLOCATION_MODEL_H
#define SQM_API_ALLOCATION_MODEL_H

#include "fmgr.h"

#include "core/edge/allocation/model.h"

/* The last model that a call site decoded. It starts as zeros. */
typedef struct ModelCache
{
	MemoryContext	context;
	struct varlena *source; /* the argument as it came, still toasted */
	AllocationModel model;
} ModelCache;

/* The argument's model, or the built-in one for NULL. */
extern const AllocationModel *model_argument(FunctionCallInfo fcinfo, int position,
											 ModelCache *cache);

extern Datum model_to_datum(const AllocationModel *model);

#endif
