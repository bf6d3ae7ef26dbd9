/*
 * What a dump of the schema alone leaves: definition views, triggers and monitors' views,
 * without the rows of sqm's tables that give them meaning.
 *
 * A restore of the data may still bring those rows. So an orphan goes only when
 * the user shows that it will not, by defining it anew or dropping its table.
 * A monitor's view is never dropped, since users' views and grants rest on it.
 */
#ifndef SQM_STREAM_SOURCE_ORPHANS_H
#define SQM_STREAM_SOURCE_ORPHANS_H

#include "stream/catalog/catalog.h"

/* Drop the orphan definition views and triggers of a table and of its descendants. */
extern void orphans_drop(Oid table);

/* Make an orphan view of that name the monitor's again. False if there is none. */
extern bool orphan_adopt_view(Oid schema, const char *monitor, const char *select,
							  const Stream *stream);

#endif
