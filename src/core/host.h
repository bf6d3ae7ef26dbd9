/*
 * What the core needs from the program that embeds it: memory, a cancel check
 * and a way to fail. The extension and the unit tests each link their own.
 *
 * Any of these may leave by a long jump. The host then reclaims the memory, so
 * core code needs no cleanup paths.
 */
#ifndef SQM_CORE_HOST_H
#define SQM_CORE_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum Failure
{
	FAIL_PARAMETER,	   /* 22023: a bad argument */
	FAIL_OUT_OF_RANGE, /* 22003: a number too large to hold */
	FAIL_CORRUPT,	   /* 22P03: a stored value that does not parse */
	FAIL_LIMIT,		   /* 54000: a size past a stated limit */
} Failure;

/* These never return NULL. New memory belongs to the host's current region. */
extern void *host_alloc(size_t size);
extern void *host_alloc_zero(size_t size);

/* Memory that lives as long as "owner", itself a block from this host. */
extern void *host_alloc_beside(const void *owner, size_t size);

/* The block keeps its region, and must not be NULL. */
extern void *host_realloc(void *block, size_t size);

/* Accepts NULL. */
extern void host_free(void *block);

extern void host_check_cancel(void);

/* The message is in lower case, and names the argument, its value and what is allowed. */
extern _Noreturn void host_fail(Failure failure, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#define HOST_ARRAY(type, count) ((type *) host_alloc(sizeof(type) * (size_t) (count)))
#define HOST_ARRAY_ZERO(type, count) ((type *) host_alloc_zero(sizeof(type) * (size_t) (count)))

#endif
