/* The core's host in unit tests. Blocks are listed, so that a failure leaks none. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

typedef struct Block
{
	struct Block *previous;
	struct Block *next;
	size_t		  size;
} Block;

static Block   blocks = {&blocks, &blocks, 0};
static size_t  allocated;
static jmp_buf catcher;
static bool	   catching;
static char	   message[512];

void *
host_alloc(size_t size)
{
	Block *block = malloc(sizeof(Block) + size);

	CHECK(block != NULL, "no memory for %zu bytes", size);
	*block = (Block){&blocks, blocks.next, size};
	blocks.next->previous = block;
	blocks.next = block;
	allocated += size;
	return block + 1;
}

void *
host_alloc_zero(size_t size)
{
	return memset(host_alloc(size), 0, size);
}

void *
host_alloc_beside(const void *owner, size_t size)
{
	return host_alloc(size);
}

void *
host_realloc(void *block, size_t size)
{
	size_t old_size = ((Block *) block - 1)->size;
	void  *moved = memcpy(host_alloc(size), block, old_size < size ? old_size : size);

	host_free(block);
	return moved;
}

void
host_free(void *block)
{
	Block *header;

	if (block == NULL)
		return;
	header = (Block *) block - 1;
	header->previous->next = header->next;
	header->next->previous = header->previous;
	allocated -= header->size;
	free(header);
}

static size_t cancel_check_count;

void
host_check_cancel(void)
{
	cancel_check_count++;
}

size_t
cancel_checks(void)
{
	return cancel_check_count;
}

void
host_fail(Failure failure, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	CHECK(catching, "unexpected failure: %s", message);
	catching = false;
	longjmp(catcher, 1);
}

void
check_failed(const char *file, int line, const char *condition, const char *format, ...)
{
	va_list arguments;

	fflush(stdout);
	fprintf(stderr, "%s:%d: %s: ", file, line, condition);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	abort();
}

void
run_test(const char *name, void (*test)(void))
{
	test();
	free_all_allocations();
	printf("ok %s\n", name);
}

jmp_buf *
catch_next_failure(void)
{
	catching = true;
	return &catcher;
}

void
stop_catching_failures(void)
{
	catching = false;
}

const char *
failure_message(void)
{
	return message;
}

bool
failure_mentions(const char *fragment)
{
	return strstr(message, fragment) != NULL;
}

size_t
bytes_allocated(void)
{
	return allocated;
}

void
free_all_allocations(void)
{
	for (Block *block = blocks.next, *next; block != &blocks; block = next)
	{
		next = block->next;
		free(block);
	}
	blocks = (Block){&blocks, &blocks, 0};
	allocated = 0;
}
