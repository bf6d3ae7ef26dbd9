/* A writer's skipped rows, problems and gaps. */
#include "postgres.h"

#include "stream/capture/problem_log.h"

bool
problem_log_is_empty(const ProblemLog *log)
{
	return log->skipped == 0 && log->skipped_in_fault == 0 && log->problems == NULL &&
		   log->gaps == NULL;
}

void
problem_log_skip(ProblemLog *log, SkipCause cause)
{
	log->skipped++;
	log->skipped_in_fault += cause != SKIP_NULL_VALUE;
}

void
problem_log_unskip(ProblemLog *log, SkipCause cause)
{
	log->skipped_in_fault -= cause != SKIP_NULL_VALUE;
}

static Gaps *
own_gaps(ProblemLog *log)
{
	if (log->gaps == NULL)
		log->gaps = palloc0(sizeof(Gaps));
	return log->gaps;
}

void
problem_log_skip_row(ProblemLog *log, const Stream *stream, const Reading *reading)
{
	MemoryContext caller = MemoryContextSwitchTo(log->memory);

	problem_log_skip(log, reading->skip_cause);
	gaps_add_skipped(own_gaps(log), stream, reading);
	MemoryContextSwitchTo(caller);
}

void
problem_log_add_unread(ProblemLog *log, WindowRange windows)
{
	MemoryContext caller = MemoryContextSwitchTo(log->memory);

	gaps_add(own_gaps(log), PROBLEM_GAP_UNREAD, windows);
	MemoryContextSwitchTo(caller);
}

void
problem_log_add_reading(ProblemLog *log, const Reading *reading)
{
	MemoryContext caller = MemoryContextSwitchTo(log->memory);

	gaps_add_reading(own_gaps(log), reading);
	MemoryContextSwitchTo(caller);
}

void
problem_log_add(ProblemLog *log, Problem problem, int64 window, int64 readings)
{
	MemoryContext caller = MemoryContextSwitchTo(log->memory);

	if (log->problems == NULL)
		log->problems = map_create(SKETCH_DEFAULT_EPSILON);
	map_entry(log->problems, &(MapKey){.window = window, .group = problem})->count += readings;
	MemoryContextSwitchTo(caller);
}

static void
record_problems(const SketchMap *problems, const Stream *stream)
{
	MapEntry **entries = map_sorted(problems);
	DirtySet   windows[PROBLEM_COUNT] = {0};
	int64	   readings[PROBLEM_COUNT] = {0};

	for (size_t i = 0; i < map_size(problems); i++)
	{
		const MapKey *key = &entries[i]->key;

		dirty_add_range(&windows[key->group], (WindowRange){key->window, key->window + 1});
		readings[key->group] += entries[i]->count;
	}
	for (Problem problem = 0; problem < PROBLEM_COUNT; problem++)
	{
		dirty_finish(&windows[problem]);
		if (!dirty_is_empty(&windows[problem]))
			problem_record(stream, problem, &windows[problem], readings[problem]);
	}
}

void
problem_log_record(const ProblemLog *log, const Stream *stream)
{
	if (log->skipped > 0)
		pending_append(stream, &(PendingRow){.window = BEFORE_ALL_WINDOWS,
											 .revises = NOT_A_REVISION,
											 .skipped = log->skipped});
	if (log->skipped_in_fault != 0)
		problem_record(stream, PROBLEM_ROWS_SKIPPED, &(DirtySet){0}, log->skipped_in_fault);
	if (log->problems != NULL)
		record_problems(log->problems, stream);
	if (log->gaps != NULL)
		gaps_record(log->gaps, stream);
}
