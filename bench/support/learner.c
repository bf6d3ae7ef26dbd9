/* The cost learner of sqm_ingest, held in a bytea, so that a pipeline in SQL can be run by it. */
#include "postgres.h"

#include "fmgr.h"

#include "api/compat.h"
#include "core/edge/sampling/cost.h"

PG_FUNCTION_INFO_V1(bench_learner_update);
PG_FUNCTION_INFO_V1(bench_learner_keep);

/* An empty bytea is a learner that knows nothing. */
static CostLearner
learner_from(bytea *bytes)
{
	CostLearner learner = {0};

	memcpy(&learner, VARDATA_ANY(bytes), Min(sizeof(learner), VARSIZE_ANY_EXHDR(bytes)));
	return learner;
}

Datum
bench_learner_update(PG_FUNCTION_ARGS)
{
	CostLearner learner = learner_from(PG_GETARG_BYTEA_PP(0));
	bytea	   *updated = palloc(VARHDRSZ + sizeof(learner));

	cost_learner_update(&learner, PG_GETARG_INT64(1), PG_GETARG_INT64(2), PG_GETARG_FLOAT8(3));
	SET_VARSIZE(updated, VARHDRSZ + sizeof(learner));
	memcpy(VARDATA(updated), &learner, sizeof(learner));
	PG_RETURN_BYTEA_P(updated);
}

Datum
bench_learner_keep(PG_FUNCTION_ARGS)
{
	CostLearner		 learner = learner_from(PG_GETARG_BYTEA_PP(0));
	SamplingDecision decision =
		cost_learner_decide(&learner, PG_GETARG_INT64(1), PG_GETARG_FLOAT8(2), PG_GETARG_FLOAT8(3));

	PG_RETURN_INT64(decision.keep);
}
