/* A row of _sqm_streams, and a stream's arithmetic of time. */
#ifndef SQM_STREAM_CATALOG_STREAM_H
#define SQM_STREAM_CATALOG_STREAM_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

#include "core/storage/tags.h"
#include "core/storage/tiers.h"

typedef enum SourceColumn
{
	COLUMN_VALUE,
	COLUMN_TIME,
	COLUMN_GEOM,
	COLUMN_X,
	COLUMN_Y,
	COLUMN_LABEL,
	MORE_MEASURES, /* the value is the first measure, and the label the first dimension */
	MORE_DIMENSIONS = MORE_MEASURES + MAX_MEASURES - 1,
	SOURCE_COLUMNS = MORE_DIMENSIONS + MAX_DIMENSIONS - 1,
} SourceColumn;

static inline SourceColumn
measure_column(int measure)
{
	return measure == 0 ? COLUMN_VALUE : MORE_MEASURES + measure - 1;
}

static inline SourceColumn
dimension_column(int dimension)
{
	return dimension == 0 ? COLUMN_LABEL : MORE_DIMENSIONS + dimension - 1;
}

/* What a dimension's labels are in JSON, as it is stored. */
typedef enum LabelKind
{
	LABEL_STRING = 's',
	LABEL_NUMBER = 'n',
	LABEL_BOOLEAN = 'b',
} LabelKind;

/* What a stream reads of its source, as text, which outlasts the source. */
typedef struct SourceColumns
{
	char *names[SOURCE_COLUMNS];
	char  kinds[MAX_DIMENSIONS + 1]; /* a LabelKind for each dimension */
	char *filter;					 /* with every name qualified, or NULL */
	Oid	  table;					 /* InvalidOid once detached */
} SourceColumns;

typedef struct ShardState ShardState;

typedef struct Stream
{
	int64				 id;
	int64				 store; /* the key of its rows in store/: its id, until it is reshaped */
	char				*name;
	const struct Stream *successor; /* set if this is only a former shape of that: see shapes.h */
	Oid					 definition_view;
	Oid					 source; /* InvalidOid if detached, or fed by sqm_ingest */
	Oid					 owner;
	double				 cell_size;
	int32				 srid;
	double				 epsilon;
	Arity arity;	   /* one dimension, whose labels are all NULL, if 0.1.0 made it without any */
	int64 unit_window; /* microseconds */
	char *timezone;	   /* see source/zone.h */
	int	  label_encoding;		   /* see source/label.h */
	SourceColumns *former_columns; /* NULL unless it is detached */

	Interval *seal_after; /* each NULL if not set */
	Interval *coarsen_after;
	Interval *retention;
	Interval *coarsen_to;
	Interval *detail_for;	/* NULL is until sealed */
	int64	  coarse_width; /* in windows */
	Tiers	  tiers;

	int64		sealed_before; /* window numbers */
	int64		coarsened_before;
	int64		expired_before;
	TimestampTz retained_from; /* see stream_retained_from() */
	int64		tiered_before;
	int64		detail_from; /* between leaves; AFTER_ALL_WINDOWS if it keeps no detail */
	int32		last_layer;	 /* the newest monitor's */
	int64		skipped;	 /* rows that gave no reading, less those of pending rows */
	TimestampTz maintained_at;

	/* On Citus: see shard_stream.h. */
	Oid			store_table; /* of a distributed stream */
	ShardState *shard;		 /* of a shard's stream */
} Stream;

static inline bool
stream_is_distributed(const Stream *stream)
{
	return OidIsValid(stream->store_table);
}

/* Half-open. Either end may be infinite. */
typedef struct Period
{
	TimestampTz start;
	TimestampTz end;
} Period;

#define ALL_TIME ((Period){DT_NOBEGIN, DT_NOEND})

/* These read under the active snapshot, and check no rights. The first two may return NULL. */
extern Stream *stream_by_id(int64 id);
extern Stream *stream_find(const char *name);
extern Stream *stream_by_name(const char *name);
extern List	  *all_streams(void); /* but those of shards */
extern List	  *streams_of_source(Oid source);
extern bool	   table_is_source(Oid table);

struct SqlRow;
extern void *stream_from_row(const struct SqlRow *row);

/* Whatever the snapshot. NULL if it is gone. */
extern Stream *latest_stream(int64 stream_id);

/* Raise the error for a stream that was not found, if it is NULL. */
extern Stream *stream_must_exist(Stream *stream, const char *name);

/* The window is stored as the user wrote it. */
extern void stream_insert(const Stream *stream, const Interval *unit_window);

/* These need a lock on the stream. */
extern void stream_save(const Stream *stream);		  /* its ages, horizons and counts */
extern void stream_save_source(const Stream *stream); /* its name, view, zone and columns too */
extern void stream_save_detail(const Stream *stream);
extern void stream_delete(int64 id);

/* Before a source is renamed, so that another table that takes its name can be told. */
extern void streams_remember_name(Oid source);

/* Set the unit window, coarsen_to, and what follows from those. */
extern void stream_set_windows(Stream *stream, const Interval *unit_window, Interval *coarsen_to);

/* The start of expired_before, unless a reshape has left that window with only its later part. */
extern TimestampTz stream_retained_from(const Stream *stream);

/* The first window that still follows the source. */
extern int64 stream_unsealed_from(const Stream *stream);

/* The windows that are sealed and have not expired. */
static inline WindowRange
stream_sealed_windows(const Stream *stream)
{
	return (WindowRange){stream->expired_before, stream->sealed_before};
}

/* The narrowest block that is kept of a window: the window itself, until it is coarsened. */
extern WindowRange stream_leaf(const Stream *stream, int64 window);

/* The leaves that hold any of the windows. */
extern WindowRange stream_leaves(const Stream *stream, WindowRange windows);

/* Infinite times map to BEFORE_ALL_WINDOWS and AFTER_ALL_WINDOWS, and back. */
extern int64	   stream_window_at(const Stream *stream, TimestampTz instant);
extern TimestampTz stream_window_start(const Stream *stream, int64 window);
extern Period	   stream_period(const Stream *stream, WindowRange windows);

/* The windows that hold any of a period. */
extern WindowRange stream_windows(const Stream *stream, Period period);

/* Days and months are those of UTC. */
extern TimestampTz instant_of_age(TimestampTz now, const Interval *age);

/* Refuse a bound below the stream's epsilon or above 1. */
extern void stream_check_bound(const Stream *stream, double bound);

/* A condition for CATALOG_SQL: that some text is the id of no stream. */
#define IS_NO_STREAM(text) "NOT EXISTS (SELECT FROM @._sqm_streams WHERE id::text = " text ") "

static inline bool
age_is_zero(const Interval *age)
{
	return age != NULL && age->time == 0 && age->day == 0 && age->month == 0;
}

#endif
