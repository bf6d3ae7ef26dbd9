/* Creating a stream's anchor, the view that stream.h describes. */
#ifndef SQM_STREAM_ANCHOR_H
#define SQM_STREAM_ANCHOR_H

#include "stream/catalog/layout.h"

/* "columns" has NULL for those not used. The source may be InvalidOid, and the filter NULL. */
extern Oid anchor_create(int64 stream_id, Oid owner, Oid source,
						 char *const columns[SOURCE_COLUMNS], const char *filter);

/* A stream belongs to whoever owns its source, and its former owner's monitors go with it. */
extern void anchor_follow_owner(const Stream *stream);

/* A monitor's view, for catalog_sql(). Naming the anchor makes it depend on the stream. */
extern char *monitor_view_select(const char *monitor, Oid anchor);

#endif
