/* sqm_quota_sample: the positions that the quota sampler keeps. */
#include "postgres.h"

#include "funcapi.h"

#include "core/edge/sampling/quota.h"

PG_FUNCTION_INFO_V1(sqm_quota_sample);

Datum
sqm_quota_sample(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	int64			 position;

	if (SRF_IS_FIRSTCALL())
	{
		QuotaSampler sampler =
			quota_start(PG_GETARG_INT64(1), PG_GETARG_INT64(2), (uint64) PG_GETARG_INT64(3));

		call = SRF_FIRSTCALL_INIT();
		call->user_fctx = MemoryContextAlloc(call->multi_call_memory_ctx, sizeof(sampler));
		memcpy(call->user_fctx, &sampler, sizeof(sampler));
	}
	call = SRF_PERCALL_SETUP();
	position = quota_next(call->user_fctx, PG_GETARG_INT64(0));
	if (position == 0)
		SRF_RETURN_DONE(call);
	SRF_RETURN_NEXT(call, Int64GetDatum(position));
}
