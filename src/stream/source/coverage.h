/*
 * Whether a stream has seen every write to its source.
 *
 * Nothing is assumed. Each table's triggers have a version, a hash of their catalog
 * rows, which any change to them alters, as does a restore or an upgrade. The version
 * since which the stream has followed the table is in _sqm_followed, which dumps leave
 * out. Where the two differ, the table's windows are dirty until maintenance has read
 * them again. Both sides are ordinary rows, so any snapshot can tell.
 */
#ifndef SQM_STREAM_SOURCE_COVERAGE_H
#define SQM_STREAM_SOURCE_COVERAGE_H

#include "stream/catalog/catalog.h"

/* The source_relations() that are not COVERAGE_FOLLOWED. It is cheap when there are none. */
extern List *unfollowed_relations(const Stream *stream);

/* Whether there are none, and the active snapshot's relations are the latest. False may be wrong.
 */
extern bool source_is_surely_followed(const Stream *stream);

/* For a hypertable: those, any whose version is not the one on record, and perhaps others. */
extern List *chunks_to_follow(const Stream *stream);

/* The unsealed leaves whose rows a retention policy has dropped. They keep their readings. */
extern DirtySet windows_awaiting_seal(const Stream *stream);

/* A relation of the source that is of a refused kind (kinds.h), or InvalidOid. It is cheap. */
extern Oid	unsupported_relation(const Stream *stream);
extern void check_source_is_supported(const Stream *stream);

/* Whether a running statement has rows that it has yet to hand over. */
extern bool capture_is_pending(const Stream *stream);

#endif
