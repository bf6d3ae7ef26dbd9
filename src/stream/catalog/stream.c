/* Loading, locking and saving streams, and their arithmetic of time. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "stream/catalog/rewrite.h"
#include "stream/catalog/sql.h"
#include "stream/catalog/stream.h"
#include "stream/source/label.h"

/* Wider tiers would take years to close. */
#define WIDEST_TIER (3 * 366 * USECS_PER_DAY)

/* A stream whose definition view is lost belongs to the extension's owner, who can drop it. */
#define SELECT_STREAMS_WITH(label_encoding)                                                                 \
	"SELECT s.id, s.name, s.anchor, s.source, "                                                             \
	"(SELECT relowner FROM pg_class WHERE oid = s.anchor::oid), s.cell_size, s.srid, s.epsilon, "           \
	"s.unit_window, s.timezone, s.seal_after, s.coarsen_after, s.retention, s.coarsen_to, "                 \
	"s.sealed_before, s.coarsened_before, s.expired_before, s.tiered_before, s.last_layer, " label_encoding \
	" FROM @._sqm_streams s "
#define SELECT_STREAMS(rest)                                                                       \
	(extension_awaits_update() ? SELECT_STREAMS_WITH("getdatabaseencoding()") rest                 \
							   : SELECT_STREAMS_WITH("s.label_encoding") rest)

static int64
horizon(const SqlRow *row, int column)
{
	return row->nulls[column] ? BEFORE_ALL_WINDOWS : DatumGetInt64(row->values[column]);
}

static Stream *
stream_from_row(const SqlRow *row)
{
	Stream		*stream = palloc(sizeof(Stream));
	const Datum *values = row->values;
	int64		 unit = positive_interval_microseconds(DatumGetIntervalP(values[8]), "unit_window");
	int64 coarse = positive_interval_microseconds(DatumGetIntervalP(values[13]), "coarsen_to");

	*stream = (Stream){
		.id = DatumGetInt64(values[0]),
		.name = TextDatumGetCString(values[1]),
		.definition_view = DatumGetObjectId(values[2]),
		.source = DatumGetObjectId(values[3]),
		.owner = row->nulls[4] ? extension_owner() : DatumGetObjectId(values[4]),
		.cell_size = DatumGetFloat8(values[5]),
		.srid = DatumGetInt32(values[6]),
		.epsilon = DatumGetFloat8(values[7]),
		.unit_window = unit,
		.timezone = row->nulls[9] ? NULL : TextDatumGetCString(values[9]),
		.seal_after = DatumGetIntervalP(values[10]),
		.coarsen_after = DatumGetIntervalP(values[11]),
		.retention = DatumGetIntervalP(values[12]),
		.coarse_width = coarse % unit == 0 ? coarse / unit : 1,
		.sealed_before = horizon(row, 14),
		.coarsened_before = horizon(row, 15),
		.expired_before = horizon(row, 16),
		.tiered_before = horizon(row, 17),
		.last_layer = DatumGetInt32(values[18]),
		.label_encoding = label_encoding_named(NameStr(*DatumGetName(values[19]))),
	};
	stream->tiers = tiers_plan(stream->coarse_width, WIDEST_TIER / unit);
	return stream;
}

static Stream *
only_stream(List *rows)
{
	return rows == NIL ? NULL : stream_from_row(linitial(rows));
}

Stream *
stream_by_id(int64 id)
{
	return only_stream(CATALOG_SQL(SELECT_STREAMS("WHERE s.id = $1"), SQL_INT8(id)));
}

Stream *
latest_stream(int64 stream_id)
{
	Stream *stream;

	hold_definition_tables();
	PushActiveSnapshot(GetLatestSnapshot());
	stream = stream_by_id(stream_id);
	PopActiveSnapshot();
	return stream;
}

Stream *
stream_find(const char *name)
{
	return only_stream(CATALOG_SQL(SELECT_STREAMS("WHERE s.name = $1"), SQL_TEXT(name)));
}

static Stream *
must_exist(Stream *stream, const char *name)
{
	if (stream == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("stream \"%s\" does not exist", name));
	return stream;
}

Stream *
stream_by_name(const char *name)
{
	return must_exist(stream_find(name), name);
}

List *
all_streams(void)
{
	List	 *streams = catalog_sql(SELECT_STREAMS("ORDER BY s.name"), NULL, 0);
	ListCell *cell;

	foreach (cell, streams)
		lfirst(cell) = stream_from_row(lfirst(cell));
	return streams;
}

void
require_read_committed(void)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("streams and monitors can be defined and maintained only at READ COMMITTED"),
				errdetail("An older snapshot would hide rows that others have since committed."));
}

Stream *
stream_lock(const Stream *stream, LOCKMODE mode)
{
	Stream *locked;

	require_read_committed();

	/* The source first, as its writers do. These locks keep rewrites from hiding rows. */
	if (OidIsValid(stream->source))
	{
		LockRelationOid(stream->source, AccessShareLock);
		if (get_rel_name(stream->source) != NULL)
			find_all_inheritors(stream->source, AccessShareLock, NULL);
	}
	if (OidIsValid(stream->definition_view))
		LockRelationOid(stream->definition_view, mode);
	hold_definition_tables();
	hold_sketch_tables();
	PushActiveSnapshot(GetLatestSnapshot());
	locked = must_exist(stream_by_id(stream->id), stream->name);
	if (locked->definition_view == stream->definition_view)
		return locked;

	/* It was given another source meanwhile. */
	PopActiveSnapshot();
	return stream_lock(locked, mode);
}

#define SQL_HORIZON(window)                                                                        \
	((SqlArgument){INT8OID, Int64GetDatum(window), (window) == BEFORE_ALL_WINDOWS})

void
stream_save_state(const Stream *stream)
{
	CATALOG_SQL("UPDATE @._sqm_streams SET sealed_before = $2, coarsened_before = $3, "
				"expired_before = $4, tiered_before = $5, last_layer = $6 WHERE id = $1",
				SQL_INT8(stream->id), SQL_HORIZON(stream->sealed_before),
				SQL_HORIZON(stream->coarsened_before), SQL_HORIZON(stream->expired_before),
				SQL_HORIZON(stream->tiered_before), SQL_INT4(stream->last_layer));
}

void
streams_remember_name(Oid source)
{
	if (get_rel_name(source) != NULL && has_privs_of_role(GetUserId(), relation_owner(source)))
		CATALOG_SQL(
			"UPDATE @._sqm_streams "
			"SET former_names = array_remove(former_names, $2) || $2 WHERE source::oid = $1",
			SQL_OID(source), SQL_TEXT(qualified_relation_name(source)));
}

int64
stream_unsealed_from(const Stream *stream)
{
	if (!OidIsValid(stream->source))
		return AFTER_ALL_WINDOWS;
	return Max(stream->sealed_before, stream->expired_before);
}

WindowRange
stream_leaf(const Stream *stream, int64 window)
{
	if (window >= stream->coarsened_before || window <= BEFORE_ALL_WINDOWS)
		return (WindowRange){window, window + 1};
	return block_around(window, stream->coarse_width);
}

WindowRange
stream_leaves(const Stream *stream, WindowRange windows)
{
	if (range_is_empty(windows))
		return windows;
	return (WindowRange){stream_leaf(stream, windows.first).first,
						 stream_leaf(stream, windows.end - 1).end};
}

int64
stream_window_at(const Stream *stream, TimestampTz instant)
{
	if (TIMESTAMP_NOT_FINITE(instant))
		return TIMESTAMP_IS_NOBEGIN(instant) ? BEFORE_ALL_WINDOWS : AFTER_ALL_WINDOWS;
	return window_number(instant, stream->unit_window);
}

TimestampTz
stream_window_start(const Stream *stream, int64 window)
{
	if (window < MIN_TIMESTAMP / stream->unit_window)
		return DT_NOBEGIN;
	if (window > (END_TIMESTAMP - 1) / stream->unit_window)
		return DT_NOEND;
	return window * stream->unit_window;
}

Period
stream_period(const Stream *stream, WindowRange windows)
{
	return (Period){stream_window_start(stream, windows.first),
					stream_window_start(stream, windows.end)};
}

TimestampTz
instant_of_age(TimestampTz now, const Interval *age)
{
	return DatumGetTimestamp(
		DirectFunctionCall2(timestamp_mi_interval, TimestampGetDatum(now), PointerGetDatum(age)));
}

void
stream_check_bound(const Stream *stream, double bound)
{
	if (!(bound >= stream->epsilon && bound <= 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bound must be between the stream's epsilon, %g, and 1, not %g",
					   stream->epsilon, bound));
}
