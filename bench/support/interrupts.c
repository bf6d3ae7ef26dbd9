/*
 * The longest that a backend goes without checking for interrupts.
 *
 * A timer raises InterruptPending every few milliseconds, and CHECK_FOR_INTERRUPTS() lowers it
 * again, finding nothing to do. So one run tries a cancel at every moment of a statement. Times are
 * processor time, which other load disturbs least.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/time.h>
#include <time.h>

#include "fmgr.h"
#include "miscadmin.h"

#define TICK_MICROSECONDS 4000

PG_FUNCTION_INFO_V1(bench_watch_interrupts);
PG_FUNCTION_INFO_V1(bench_longest_wait_ms);

static volatile double checked_at;
static volatile double longest_wait;
static volatile double cancel_at;
static volatile bool   cancelled;

static double
used_ms(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double) used.tv_sec * 1e3 + (double) used.tv_nsec / 1e6;
}

/* After the real cancel, the wait lasts until the caller has caught the error. */
static void
tick(int signal_number)
{
	double now = used_ms();

	longest_wait = Max(longest_wait, now - checked_at);
	if (cancelled)
		return;
	if (!InterruptPending)
		checked_at = now;
	InterruptPending = true;
	cancelled = now >= cancel_at;
	if (cancelled)
		(void) raise(SIGINT);
}

static void
set_timer(int microseconds)
{
	struct timeval period = {0, microseconds};

	setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

/* Start watching, and really cancel the statement after the given milliseconds. */
Datum
bench_watch_interrupts(PG_FUNCTION_ARGS)
{
	checked_at = used_ms();
	cancel_at = checked_at + PG_GETARG_FLOAT8(0);
	longest_wait = 0;
	cancelled = false;
	pqsignal(SIGPROF, tick);
	set_timer(TICK_MICROSECONDS);
	PG_RETURN_VOID();
}

Datum
bench_longest_wait_ms(PG_FUNCTION_ARGS)
{
	set_timer(0);
	PG_RETURN_FLOAT8(longest_wait);
}
