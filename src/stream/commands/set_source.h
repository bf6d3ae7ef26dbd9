/* Parting a stream from its source, with its history kept. */
#ifndef SQM_STREAM_DEFINE_SOURCE_H
#define SQM_STREAM_DEFINE_SOURCE_H

#include "stream/source/layout.h"

/* Check a source's columns against a stream that has its definition view, and take in its rows. */
extern void start_following(const Stream *stream, const char *activity);

/* Leave a stream, which has no source relations, with a new definition view that names no source. */
extern void store_as_detached(const Stream *stream, const SourceColumns *columns);

#endif
