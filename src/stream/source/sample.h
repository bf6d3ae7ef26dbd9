/* Sampling a source, which need not have a stream yet. */
#ifndef SQM_STREAM_SOURCE_SAMPLE_H
#define SQM_STREAM_SOURCE_SAMPLE_H

#include "core/detail/readings.h"
#include "stream/source/layout.h"

/* What follows a table's name to take a share of its rows. It ends with a condition. */
extern char *sampling_clause(Oid source, char *const columns[SOURCE_COLUMNS], double share);

/*
 * A share of its readings, in order of time and in the table's own coordinates, read
 * with the current user's rights. Of the stream it needs the source, the arity and the time zone.
 */
extern Readings *source_sample(const Stream *stream, char *const columns[SOURCE_COLUMNS],
							   double *share);

#endif
