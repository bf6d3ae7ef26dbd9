/* The benchmarks' clock: a backend's processor time, which other load disturbs least. */
#include "postgres.h"

#include <time.h>

#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(bench_cpu_ms);

Datum
bench_cpu_ms(PG_FUNCTION_ARGS)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	PG_RETURN_FLOAT8(used.tv_sec * 1e3 + used.tv_nsec / 1e6);
}
