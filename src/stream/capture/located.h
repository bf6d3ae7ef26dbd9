/* A writer's readings with their positions, until they are appended as pending detail. */
#ifndef SQM_STREAM_CAPTURE_LOCATED_H
#define SQM_STREAM_CAPTURE_LOCATED_H

#include "stream/store/store.h"

typedef struct LocatedReadings LocatedReadings;

/* Call these in the memory context that is to hold the readings. */
extern LocatedReadings *located_create(void);
extern void located_add(LocatedReadings *located, const Stream *stream, const Reading *reading,
						int64 revises);

/* For one that is ROW_UNLOCATED. Those that turn out to have no cell are counted by
 * located_skipped(). */
extern void	 located_add_unlocated(LocatedReadings *located, const Stream *stream,
								   const Reading *reading);
extern int64 located_skipped(LocatedReadings *located, const Stream *stream, WindowRange *windows);

/* Show those of some windows in the form of stored rows, in order of window. */
extern void located_emit(LocatedReadings *located, const Stream *stream, WindowRange windows,
						 PendingVisitor visit, void *context);

/* Whether enough have come, mostly in order of time, that more would make no larger pending rows.
 */
extern bool located_is_worth_appending(const LocatedReadings *located);

#endif
