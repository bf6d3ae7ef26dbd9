/* The core's host inside a backend: memory contexts, interrupts and ereport. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/host.h"

void *
host_alloc(size_t size)
{
	return MemoryContextAllocHuge(CurrentMemoryContext, size);
}

void *
host_alloc_zero(size_t size)
{
	return palloc_extended(size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

void *
host_alloc_beside(const void *owner, size_t size)
{
	return MemoryContextAllocHuge(GetMemoryChunkContext((void *) owner), size);
}

void *
host_realloc(void *block, size_t size)
{
	return repalloc_huge(block, size);
}

void
host_free(void *block)
{
	if (block != NULL)
		pfree(block);
}

void
host_check_cancel(void)
{
	CHECK_FOR_INTERRUPTS();
}

void
host_fail(Failure failure, const char *format, ...)
{
	static const int sqlstates[] = {
		[FAIL_PARAMETER] = ERRCODE_INVALID_PARAMETER_VALUE,
		[FAIL_OUT_OF_RANGE] = ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
		[FAIL_CORRUPT] = ERRCODE_INVALID_BINARY_REPRESENTATION,
		[FAIL_LIMIT] = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
	};
	char	message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	ereport(ERROR, errcode(sqlstates[failure]), errmsg_internal("%s", message));
}
