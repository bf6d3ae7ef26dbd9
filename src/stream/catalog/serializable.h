/*
 * Conflicts between the serializable readers and writers of a stream.
 *
 * Predicate locks on the pages of pending rows would make the readers of one stream conflict with
 * the writers of another, so scans take none there. One lock stands for the whole stream instead. A
 * reader takes it before it scans, so it either meets a writer's row or is met by that writer.
 */
#ifndef SQM_STREAM_CATALOG_SERIALIZABLE_H
#define SQM_STREAM_CATALOG_SERIALIZABLE_H

#include "stream/catalog/stream.h"

/* Neither does anything below SERIALIZABLE. The first refuses a snapshot older than a reshape. */
extern void serializable_before_read(const Stream *stream);
extern void serializable_after_write(const Stream *stream);

#endif
