/* A writer's readings that keep no detail, until they are appended as pending sketches. */
#ifndef SQM_STREAM_CAPTURE_SKETCHED_H
#define SQM_STREAM_CAPTURE_SKETCHED_H

#include "stream/capture/stream_cache.h"

/* Call these in the map's memory context. The first also fills the borders of monitors. */
extern void sketched_add(SketchMap *sketches, CachedStream *cached, const Reading *reading);

/* As "extra", since the stream may hold it already. */
extern void sketched_add_in_doubt(SketchMap *sketches, const Stream *stream,
								  const Reading *reading);

/* Show those of some windows in the form of stored rows, in order of window. */
extern void sketched_emit(const SketchMap *sketches, const CachedStream *cached,
						  WindowRange windows, PendingVisitor visit, void *context);

#endif
