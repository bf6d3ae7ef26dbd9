/* A window's readings pass through far more memory than the cache holds. */
#ifndef SQM_CORE_SIMULATION_PREFETCH_H
#define SQM_CORE_SIMULATION_PREFETCH_H

#include <stdint.h>

/* For an array that is read in order. The processor's own prefetch stops at each page. */
static inline void
prefetch_for_reading(const void *current)
{
	__builtin_prefetch((const void *) ((uintptr_t) current + 2048));
}

/* For one of many arrays that are appended to, which are too many for the processor to follow. */
static inline void
prefetch_for_appending(const void *current)
{
	__builtin_prefetch((const void *) ((uintptr_t) current + 128), 1);
}

#endif
