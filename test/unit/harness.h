/* What a unit test of the core needs: checks, and a host whose failures can be caught. */
#ifndef SQM_TEST_HARNESS_H
#define SQM_TEST_HARNESS_H

#include <setjmp.h>

#include "core/host.h"

/* Stop the test unless the condition holds. The rest is a printf message. */
#define CHECK(condition, ...)                                                                      \
	((condition) ? (void) 0 : check_failed(__FILE__, __LINE__, #condition, __VA_ARGS__))

/* The statement must fail with a message that contains "fragment". */
#define CHECK_FAILS(statement, fragment)                                                           \
	do                                                                                             \
	{                                                                                              \
		if (setjmp(*catch_next_failure()) == 0)                                                    \
		{                                                                                          \
			statement;                                                                             \
			check_failed(__FILE__, __LINE__, #statement, "it did not fail");                       \
		}                                                                                          \
		CHECK(failure_mentions(fragment), "it failed with \"%s\"", failure_message());             \
	} while (0)

/* Run a test function, then free what it left, as the end of a statement would. */
#define RUN(test) run_test(#test, test)

extern _Noreturn void check_failed(const char *file, int line, const char *condition,
								   const char *format, ...) __attribute__((format(printf, 4, 5)));
extern void			  run_test(const char *name, void (*test)(void));

/* The next host_fail() jumps to the buffer returned. Any other ends the program. */
extern jmp_buf	  *catch_next_failure(void);
extern void		   stop_catching_failures(void);
extern const char *failure_message(void);
extern bool		   failure_mentions(const char *fragment);

/* How often host_check_cancel() has been called. */
extern size_t cancel_checks(void);

extern size_t bytes_allocated(void);
extern void	  free_all_allocations(void);

#endif
