/*
 * The rows behind a stream on a Citus table: see maintain/shards.h for how they work together.
 * The coordinator has the distributed stream, which users know. Each placement of a shard has a
 * stream of its own, whose row in _sqm_streams is made from the coordinator's definition.
 */
#ifndef SQM_STREAM_CATALOG_SHARD_STREAM_H
#define SQM_STREAM_CATALOG_SHARD_STREAM_H

#include "stream/catalog/monitor.h"
#include "stream/catalog/shard_store.h"
#include "stream/catalog/sql.h"

/* What a shard's state row says, besides the stream's horizons. */
struct ShardState
{
	int64 shard;
	bool  is_blank;	   /* there is no state row, or one that only a writer or a planter made */
	bool  is_stale;	   /* the store does not stand for the shard's unsealed rows */
	bool  is_followed; /* all triggers fired when it was last maintained */
	int64 own_from;	   /* the history of its rows in earlier windows may be kept elsewhere */

	/* These last for one call of the coordinator's: see store/shard_doubt.h. */
	WindowRange purged_anywhere;
	WindowRange trusted_late; /* the hull of the other late rows that were met */
};

/* Complete a shard's stream, whose state is in its store because that is what Citus moves. */
extern void shard_state_load(Stream *stream);
extern void shard_state_save(const Stream *stream);

/* Take the horizons and the state from a state row. A blank one changes nothing. */
extern void shard_state_parse(Stream *stream, const int64 *numbers, const bytea *payload);

/* A blank state row, for a writer that finds none. */
extern void shard_state_plant(Oid store, int64 shard, Datum key);

/* Those records stay behind in a move, so from now on each move is followed by a rebuild. */
extern void shard_note_skipped_rows(const Stream *stream);

/* All that a shard's stream is made from, as JSON. */
extern char *shard_definition(const Stream *stream, const SourceColumns *columns);

/* The reverse. The stream has no view, and nothing in it has been checked. */
extern Stream *stream_from_definition(const char *definition, SourceColumns *columns);

/* The name in a shard's row, which must be unique. In memory it has the coordinator's. */
extern char *shard_stream_name(const char *name, int64 shard);

/* After stream_insert(). */
extern void shard_stream_link(const Stream *stream, int64 parent, int64 shard);

extern void stream_save_store_table(const Stream *stream);

/* A row of the store table, as the coordinator reads it. */
typedef struct StoredRow
{
	int64		 numbers[SHARD_PAYLOAD];
	int64		 window; /* of a pending row, a block or a chunk */
	int64		 width;	 /* of a block */
	const bytea *payload;
	const char	*key;
} StoredRow;

/*
 * Visit all that is about some windows, by key and then by kind, or with none only the states and
 * the purges.
 * The visitor's memory is reset after each row. The table may be a plain one, from a dump.
 */
extern void store_table_read(const Stream *stream, Oid role, WindowRange windows,
							 void (*visit)(void *context, const StoredRow *row), void *context);

/* A column of sqm_streams, as far as one shard's store goes. It is SQL, for the store's owner. */
extern char *shard_total_query(const Stream *stream, const char *column);

/* Delete a shard's records of problems, and return them as JSON for the coordinator to keep. */
extern Datum shard_problems_take(const Stream *stream);
extern void	 shard_problems_accept(const Stream *stream, const char *problems);

/* shard_monitors.c: a monitor as a shard knows it. Its hash covers a group's regions too. */
typedef struct ShardMonitor
{
	int32 number;
	int64 hash;
	char *definition; /* NULL if the shards have it already */
	List *regions;	  /* of RolledRegion, without extents */
} ShardMonitor;

/* On the coordinator. The second is JSON, and lacks the definitions of the known hashes. */
extern List *monitor_hashes(const Stream *stream);
extern char *monitors_for_shards(const Stream *stream, SqlArgument known_hashes);

/* On a shard. The first two return lists of ShardMonitor. */
extern List	   *shard_monitors_parse(const char *json);
extern List	   *shard_monitors_stored(const Stream *stream);
extern Monitor *shard_monitor_expand(const Stream *stream, const ShardMonitor *monitor);
extern bool		shard_has_monitor(const Stream *stream, int32 number);
extern void		shard_monitor_save(const Stream *stream, const ShardMonitor *monitor);
extern void		shard_monitor_delete(const Stream *stream, int32 number);

/* What catalog/monitor.h offers, for a shard's stream. */
extern List *shard_monitors(const Stream *stream);
extern List *shard_regions(const Monitor *group, const CellId *slot);
extern Datum shard_region_geometry(const Monitor *group, CellId slot);
extern void	 shard_region_insert(const Monitor *group, const RolledRegion *region);
extern void	 shard_region_delete(const Monitor *group, CellId slot);

#endif
