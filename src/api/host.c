/* The core's host inside a backend: memory contexts, interrupts and ereport. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/host.h"

#define ZEROED_AT_ONCE ((size_t) 32 << 20)

void *
host_alloc(size_t size)
{
	return MemoryContextAllocHuge(CurrentMemoryContext, size);
}

/* Touching a gigabyte for the first time can take over a second. */
void *
host_alloc_zero(size_t size)
{
	char  *block = host_alloc(size);
	size_t done = 0;

	for (; size - done > ZEROED_AT_ONCE; done += ZEROED_AT_ONCE)
	{
		memset(block + done, 0, ZEROED_AT_ONCE);
		CHECK_FOR_INTERRUPTS();
	}
	memset(block + done, 0, size - done);
	return block;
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
