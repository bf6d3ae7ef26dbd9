/* Evaluating alerts. docs/alerts.md has the rules. */
#ifndef SQM_STREAM_EVALUATE_H
#define SQM_STREAM_EVALUATE_H

#include "stream/catalog/stream.h"

/*
 * Bring a stream's alerts up to the present, reading as the stream's owner. It
 * checks no rights, and writes nothing unless an alert changes. The transaction
 * must be READ COMMITTED, with a snapshot active.
 */
extern void evaluate_alerts(const Stream *stream);

/* After an evaluation has failed, so that no last state stands as if it were still known. */
extern void doubt_alerts(const Stream *stream);

#endif
