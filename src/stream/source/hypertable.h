/*
 * A hypertable of TimescaleDB as a source. Its chunks are child tables, but TimescaleDB makes,
 * drops, moves and compresses them in functions and jobs, where no event trigger fires and sqm's
 * library need not even be loaded. So nothing here waits to be told:
 *
 *   A new chunk      gets a copy of the hypertable's row trigger from TimescaleDB. Its first row
 *                    has the stream take it in: see capture/follow_hypertable.h
 *   Any other change shows in TimescaleDB's catalogs. hypertable_chunks.h turns those into the
 *                    coverage of each chunk, whose windows are dirty until maintenance has been
 *
 * TimescaleDB gives up direct compression and the deletion of whole batches on a table with these
 * triggers, so each row that is written fires one. All this was read from one release's source,
 * and other releases are refused.
 */
#ifndef SQM_STREAM_SOURCE_HYPERTABLE_H
#define SQM_STREAM_SOURCE_HYPERTABLE_H

#include "stream/source/kind.h"

/* It refuses all of TimescaleDB's relations but hypertables: a chunk is no source by itself. */
extern const SourceKind hypertable_kind;

extern bool is_hypertable(Oid table);

/* InvalidOid if the table is no chunk. This sees the latest commits. */
extern Oid hypertable_of_chunk(Oid table);

/* Its relcache messages tell of changes to TimescaleDB's catalog of chunks. */
extern Oid hypertable_cache_proxy(void);

extern bool is_time_bucket(Oid function);

/* If it is restoring, not loaded or told to, a query leaves out compressed rows with no error. */
extern bool timescaledb_shows_all_rows(void);

/* Make a scan see them until role_restore(), or raise an error. */
extern void hypertable_prepare_scan(const Stream *stream);

#endif
