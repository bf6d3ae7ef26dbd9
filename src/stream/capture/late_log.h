/* Between late.c, which keeps the log, and weigh.c, which decides what it comes to. */
#ifndef SQM_STREAM_CAPTURE_LATE_LOG_H
#define SQM_STREAM_CAPTURE_LATE_LOG_H

#include "utils/tuplestore.h"

#include "core/sketch/subset.h"
#include "stream/capture/late.h"

/* Positions in one of the log's lists. Those before "first" were flushed. */
typedef struct Stretch
{
	int64 first;
	int64 end;
} Stretch;

/* All that a rollback to a savepoint must put back. */
typedef struct LateState
{
	SubTransactionId level;
	Stretch			 added;
	Arity			 arity; /* of those; a reshape flushes first */
	Stretch			 removed;
	int				 emptied_count; /* a flush leaves these, since more replacements may follow */
	WindowRange		 added_windows;
	WindowRange		 removed_windows;
} LateState;

typedef struct LateLog
{
	LateState		 state;
	List			*saved;	  /* the state before each run of changes at one level */
	Tuplestorestate *added;	  /* of LateEntry; it spills to disk */
	bool			 is_torn; /* an error left "added" half written, which no rollback mends */
	Bitmapset		*undone;  /* positions in "added" that were rolled back */
	uint64			*removed; /* fingerprints */
	int64			 removed_capacity;
	List			*emptied; /* of Period, which a reshape does not renumber */
} LateLog;

static inline bool
was_emptied(const Period *emptied, const Reading *reading)
{
	return reading->time >= emptied->start && reading->time < emptied->end;
}

typedef struct LateEntry
{
	Arrival arrival;
	int64	old_window; /* of ARRIVAL_UPDATED */
	Reading reading;
} LateEntry;

/* The high bits stand for a reading's time and position, and the rest for its values and labels. */
#define CONTENT_MASK UINT64CONST(0xFFFFFF)

extern uint64 reading_fingerprint(const Stream *stream, const Reading *reading);

/* Visit the live additions in order. "position" counts from the first of the stretch. */
typedef void (*LateVisitor)(void *context, const LateEntry *entry, int64 position);
extern void late_log_visit(LateLog *log, LateVisitor visit, void *context);

/*
 * weigh_former.c: the first adds to "readings". The second adds to "held" all that may belong to a
 * key, and returns whether some readings of its time were stored without its measure.
 */
typedef struct FormerLeaf FormerLeaf;

extern List *former_leaves_read(const Stream *stream, WindowRange windows, int64 *readings);
extern bool	 former_leaves_gather(List *leaves, const MapKey *late, Sketch *held);

/* Give the writer the readings that count. With "reports", record and warn of the others. */
extern void late_log_weigh(LateLog *log, Writer *writer, bool reports);

#endif
