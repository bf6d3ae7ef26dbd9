/* Loading and saving streams, and their arithmetic of time. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "stream/catalog/rewrite.h"
#include "stream/catalog/conversions.h"
#include "stream/catalog/shard_stream.h"
#include "stream/catalog/sql.h"
#include "stream/catalog/stream.h"

/* Wider tiers would take years to close. */
#define WIDEST_TIER (3 * 366 * USECS_PER_DAY)

static int64
horizon(const SqlRow *row, const char *column)
{
	return row_is_null(row, column) ? BEFORE_ALL_WINDOWS : row_int8(row, column);
}

/* PostgreSQL converts nothing to or from SQL_ASCII. */
static int
label_encoding(const SqlRow *row)
{
	Name name = DatumGetName(row_value(row, "label_encoding"));
	int	 encoding = name != NULL ? pg_valid_server_encoding(NameStr(*name)) : -1;

	if (encoding < 0 || encoding == PG_SQL_ASCII || GetDatabaseEncoding() == PG_SQL_ASCII)
		return GetDatabaseEncoding();
	return encoding;
}

static SourceColumns *
former_columns(const SqlRow *row)
{
	SourceColumns *columns = palloc0(sizeof(SourceColumns));

	for (int role = 0; role < SOURCE_COLUMNS; role++)
	{
		bool  is_null;
		Datum name = array_get_element(row_value(row, "source_columns"), 1, (int[]){role + 1}, -1,
									   -1, false, TYPALIGN_INT, &is_null);

		columns->names[role] = is_null ? NULL : TextDatumGetCString(name);
	}
	columns->filter = row_text(row, "source_filter");
	strlcpy(columns->kinds, row_text(row, "source_kinds"), sizeof(columns->kinds));
	return columns;
}

void
stream_set_windows(Stream *stream, const Interval *unit_window, Interval *coarsen_to)
{
	int64 unit = positive_interval_microseconds(unit_window, "unit_window");
	int64 coarse = positive_interval_microseconds(coarsen_to, "coarsen_to");

	stream->unit_window = unit;
	stream->coarsen_to = coarsen_to;
	stream->coarse_width = coarse % unit == 0 ? coarse / unit : 1;
	stream->tiers = tiers_plan(stream->coarse_width, WIDEST_TIER / unit);
}

void *
stream_from_row(const SqlRow *row)
{
	Stream *stream = palloc(sizeof(Stream));
	Oid		owner = owner_in_snapshot(row_oid(row, "anchor"));

	*stream = (Stream){
		.id = row_int8(row, "id"),
		.store = row_int8(row, row_is_null(row, "store") ? "id" : "store"),
		.name = row_text(row, "name"),
		.definition_view = row_oid(row, "anchor"),
		.source = row_oid(row, "source"),
		.store_table = row_oid(row, "store_table"),
		/* One whose view is lost belongs to the extension's owner, who can drop it. */
		.owner = OidIsValid(owner) ? owner : extension_owner(),
		.cell_size = row_float8(row, "cell_size"),
		.srid = DatumGetInt32(row_value(row, "srid")),
		.epsilon = row_float8(row, "epsilon"),
		.timezone = row_text(row, "timezone"),
		.label_encoding = label_encoding(row),
		.former_columns = row_is_null(row, "source_columns") ? NULL : former_columns(row),
		.seal_after = row_interval(row, "seal_after"),
		.coarsen_after = row_interval(row, "coarsen_after"),
		.retention = row_interval(row, "retention"),
		.retained_from =
			row_is_null(row, "retained_from") ? DT_NOBEGIN : row_int8(row, "retained_from"),
		.sealed_before = horizon(row, "sealed_before"),
		.coarsened_before = horizon(row, "coarsened_before"),
		.expired_before = horizon(row, "expired_before"),
		.tiered_before = horizon(row, "tiered_before"),
		.last_layer = DatumGetInt32(row_value(row, "last_layer")),
		.skipped = row_int8(row, "skipped"),
		.maintained_at =
			row_is_null(row, "maintained_at") ? DT_NOBEGIN : row_int8(row, "maintained_at"),
	};
	stream->arity = row_is_null(row, "measures")
						? (Arity){1, 1}
						: (Arity){DatumGetInt32(row_value(row, "measures")),
								  DatumGetInt32(row_value(row, "dimensions"))};
	stream->detail_for =
		extension_awaits_update() ? palloc0(sizeof(Interval)) : row_interval(row, "detail_for");
	stream->detail_from =
		age_is_zero(stream->detail_for) ? AFTER_ALL_WINDOWS : horizon(row, "detail_from");
	stream_set_windows(stream, row_interval(row, "unit_window"), row_interval(row, "coarsen_to"));
	if (is_shard_stream(stream->id))
		shard_state_load(stream);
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
	return only_stream(rows_by_key("_sqm_streams", "_sqm_streams_pkey", SQL_INT8(id)));
}

Stream *
latest_stream(int64 stream_id)
{
	Stream *stream;

	PushActiveSnapshot(fresh_snapshot());
	stream = stream_by_id(stream_id);
	PopActiveSnapshot();
	return stream;
}

Stream *
stream_find(const char *name)
{
	return only_stream(rows_by_key("_sqm_streams", "_sqm_streams_name_key", SQL_TEXT(name)));
}

Stream *
stream_must_exist(Stream *stream, const char *name)
{
	if (stream == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("stream \"%s\" does not exist", name));
	check_not_converting(stream->id);
	return stream;
}

Stream *
stream_by_name(const char *name)
{
	return stream_must_exist(stream_find(name), name);
}

List *
all_streams(void)
{
	return rows_as(
		catalog_sql("SELECT * FROM @._sqm_streams WHERE id % 2 = 1 ORDER BY name", NULL, 0),
		stream_from_row);
}

List *
streams_of_source(Oid source)
{
	return rows_as(CATALOG_SQL("SELECT * FROM @._sqm_streams WHERE source::oid = $1 ORDER BY name",
							   SQL_OID(source)),
				   stream_from_row);
}

bool
table_is_source(Oid table)
{
	return CATALOG_SQL("SELECT FROM @._sqm_streams WHERE source::oid = $1", SQL_OID(table)) != NIL;
}

#define SQL_HORIZON(window)                                                                        \
	((SqlArgument){INT8OID, Int64GetDatum(window), (window) == BEFORE_ALL_WINDOWS})

void
stream_insert(const Stream *stream, const Interval *unit_window)
{
	CATALOG_SQL("INSERT INTO @._sqm_streams (id, name, anchor, source, cell_size, srid, epsilon, "
				"unit_window, timezone, seal_after, coarsen_after, coarsen_to, retention) "
				"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
				SQL_INT8(stream->id), SQL_TEXT(stream->name), SQL_OID(stream->definition_view),
				SQL_OID(stream->source), SQL_FLOAT8(stream->cell_size), SQL_INT4(stream->srid),
				SQL_FLOAT8(stream->epsilon), SQL_INTERVAL(unit_window), SQL_TEXT(stream->timezone),
				SQL_INTERVAL(stream->seal_after), SQL_INTERVAL(stream->coarsen_after),
				SQL_INTERVAL(stream->coarsen_to), SQL_INTERVAL(stream->retention));
	if (!extension_awaits_update())
		CATALOG_SQL(
			"UPDATE @._sqm_streams SET label_encoding = getdatabaseencoding(), "
			"detail_for = $2, detail_from = $3, measures = $4, dimensions = $5 WHERE id = $1",
			SQL_INT8(stream->id), SQL_INTERVAL(stream->detail_for),
			SQL_HORIZON(stream->detail_from), SQL_INT4(stream->arity.measures),
			SQL_INT4(stream->arity.dimensions));
}

/* Naming a unique column here would lock the row against whoever records a failure. */
void
stream_save(const Stream *stream)
{
	CATALOG_SQL("UPDATE @._sqm_streams SET seal_after = $2, coarsen_after = $3, retention = $4, "
				"sealed_before = $5, coarsened_before = $6, expired_before = $7, "
				"tiered_before = $8, last_layer = $9, skipped = $10, "
				"maintained_at = nullif($11, '-infinity') WHERE id = $1",
				SQL_INT8(stream->id), SQL_INTERVAL(stream->seal_after),
				SQL_INTERVAL(stream->coarsen_after), SQL_INTERVAL(stream->retention),
				SQL_HORIZON(stream->sealed_before), SQL_HORIZON(stream->coarsened_before),
				SQL_HORIZON(stream->expired_before), SQL_HORIZON(stream->tiered_before),
				SQL_INT4(stream->last_layer), SQL_INT8(stream->skipped),
				SQL_TIMESTAMPTZ(stream->maintained_at));
	if (stream->shard != NULL)
		shard_state_save(stream);
}

void
stream_save_source(const Stream *stream)
{
	const SourceColumns *former =
		stream->former_columns ? stream->former_columns : &(SourceColumns){0};

	CATALOG_SQL("UPDATE @._sqm_streams SET anchor = $2, source = $3, timezone = $4, name = $5, "
				"former_names = NULL, source_filter = $6, source_kinds = $7, source_columns = $8 "
				"WHERE id = $1",
				SQL_INT8(stream->id), SQL_OID(stream->definition_view), SQL_OID(stream->source),
				SQL_TEXT(stream->timezone), SQL_TEXT(stream->name), SQL_TEXT(former->filter),
				{TEXTOID, CStringGetTextDatum(former->kinds), false},
				SQL_POINTER(TEXTARRAYOID, stream->former_columns
											  ? text_array(former->names, SOURCE_COLUMNS)
											  : NULL));
}

void
stream_save_detail(const Stream *stream)
{
	CATALOG_SQL("UPDATE @._sqm_streams SET detail_for = $2, detail_from = $3 WHERE id = $1",
				SQL_INT8(stream->id), SQL_INTERVAL(stream->detail_for),
				SQL_HORIZON(stream->detail_from));
	if (stream->shard != NULL)
		shard_state_save(stream);
}

void
stream_delete(int64 id)
{
	CATALOG_SQL("DELETE FROM @._sqm_monitors WHERE stream = $1", SQL_INT8(id));
	CATALOG_SQL("DELETE FROM @._sqm_streams WHERE id = $1", SQL_INT8(id));
}

void
streams_remember_name(Oid source)
{
	CATALOG_SQL("UPDATE @._sqm_streams "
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

TimestampTz
stream_retained_from(const Stream *stream)
{
	return Max(stream->retained_from, stream_window_start(stream, stream->expired_before));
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

WindowRange
stream_windows(const Stream *stream, Period period)
{
	if (period.start >= period.end)
		return NO_WINDOWS;
	return (WindowRange){stream_window_at(stream, period.start),
						 period.end == DT_NOEND ? AFTER_ALL_WINDOWS
												: stream_window_at(stream, period.end - 1) + 1};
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
