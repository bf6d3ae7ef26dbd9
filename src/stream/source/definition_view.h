/* Creating a stream's definition view, which docs/design.md describes. */
#ifndef SQM_STREAM_SOURCE_DEFINITION_VIEW_H
#define SQM_STREAM_SOURCE_DEFINITION_VIEW_H

#include "stream/source/layout.h"

/* "columns" has NULL for those not used. The source may be InvalidOid, and the filter NULL. */
extern Oid definition_view_create(int64 stream_id, Oid owner, Oid source,
								  char *const columns[SOURCE_COLUMNS], const char *filter);

/* A stream belongs to whoever owns its source, and its former owner's monitors go with it. */
extern void definition_view_follow_owner(const Stream *stream);

/*
 * A view cannot lose a column or change one's type, so another source or shape needs another
 * definition view. The first of these frees the name for it. The last drops the old one, once the
 * stream's row and its monitors name the new.
 */
extern void definition_view_step_aside(const Stream *stream);
extern void definition_view_move_monitors(const Stream *stream);
extern void definition_view_supersede(Oid former, const Stream *stream);

/* It names the definition view, which makes a monitor's view depend on its stream. */
extern char *monitor_view_select(const char *monitor, Oid definition_view);
extern char *view_replacement(Oid view, const char *select);

#endif
