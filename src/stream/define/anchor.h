/* Creating a stream's anchor, the view that stream.h describes. */
#ifndef SQM_STREAM_ANCHOR_H
#define SQM_STREAM_ANCHOR_H

#include "stream/catalog/layout.h"

/* "columns" has NULL for those not used. The source may be InvalidOid, and the filter NULL. */
extern Oid anchor_create(int64 stream_id, Oid owner, Oid source,
						 char *const columns[SOURCE_COLUMNS], const char *filter);

/* A stream belongs to whoever owns its source, and its former owner's monitors go with it. */
extern void anchor_follow_owner(const Stream *stream);

#endif
