/* A sample of a table that has no stream yet. */
#ifndef SQM_STREAM_SOURCE_SAMPLE_H
#define SQM_STREAM_SOURCE_SAMPLE_H

#include "core/detail/readings.h"
#include "stream/source/layout.h"

/*
 * The readings on a share of its pages, in order of time and in the table's own coordinates, read
 * with the current user's rights. Of the stream it needs the source, the arity and the time zone.
 */
extern Readings *source_sample(const Stream *stream, char *const columns[SOURCE_COLUMNS],
							   double *share);

#endif
