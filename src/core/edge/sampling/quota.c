/* The quota sampler: keep a reading when behind the expected rate, and otherwise by chance. */
#include "core/edge/sampling/quota.h"

#include "core/edge/sampling/sample.h"

QuotaSampler
quota_start(int64_t keep, int64_t expected, uint64_t seed)
{
	sample_check_keep(keep);
	if (expected < 1)
		host_fail(FAIL_PARAMETER, "expected must be at least 1, not %lld", (long long) expected);
	return (QuotaSampler){
		.quota = keep, .rate = (double) keep / (double) expected, .random = random_from_seed(seed)};
}

int64_t
quota_next(QuotaSampler *sampler, int64_t arrivals)
{
	if (arrivals < 0)
		host_fail(FAIL_PARAMETER, "arrivals must be at least 0, not %lld", (long long) arrivals);
	while (sampler->seen < arrivals && sampler->kept < sampler->quota)
	{
		host_check_cancel();
		sampler->seen++;
		if ((double) sampler->kept / (double) sampler->seen < sampler->rate ||
			random_uniform(&sampler->random) < sampler->rate)
		{
			sampler->kept++;
			return sampler->seen;
		}
	}
	return 0;
}
