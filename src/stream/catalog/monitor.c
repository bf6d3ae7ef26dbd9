/* Loading monitors. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "stream/catalog/monitor.h"
#include "stream/catalog/sql.h"
#include "api/geometry/postgis.h"

#define SELECT_MONITORS "SELECT * FROM @._sqm_monitors "

static void *
monitor_from_row(const SqlRow *row)
{
	Monitor *monitor = palloc(sizeof(Monitor));

	*monitor = (Monitor){
		.id = row_int8(row, "id"),
		.name = row_text(row, "name"),
		.stream_id = row_int8(row, "stream"),
		.view = row_oid(row, "view"),
		.number = DatumGetInt32(row_value(row, "layer")),
		.geometry = row_value(row, "region"),
		.span = row_interval(row, "span"),
		.phis = DatumGetArrayTypeP(row_value(row, "phis")),
		.bound = row_float8(row, "bound"),
		.label = row_is_null(row, "label") ? NO_LABEL : label_from_text(row_value(row, "label")),
	};
	return monitor;
}

Label
label_from_text(Datum datum)
{
	const text *label = DatumGetTextPP(datum);

	return (Label){VARDATA_ANY(label), VARSIZE_ANY_EXHDR(label)};
}

static Monitor *
only_monitor(List *rows)
{
	return rows == NIL ? NULL : monitor_from_row(linitial(rows));
}

Monitor *
monitor_by_id(int64 id)
{
	return only_monitor(rows_by_key("_sqm_monitors", "_sqm_monitors_pkey", SQL_INT8(id)));
}

Monitor *
monitor_find(const char *name)
{
	return only_monitor(rows_by_key("_sqm_monitors", "_sqm_monitors_name_key", SQL_TEXT(name)));
}

Monitor *
monitor_by_name(const char *name)
{
	Monitor *monitor = monitor_find(name);

	if (monitor == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("monitor \"%s\" does not exist", name));
	return monitor;
}

List *
stream_monitors(const Stream *stream)
{
	return rows_as(
		CATALOG_SQL(SELECT_MONITORS "WHERE stream = $1 ORDER BY layer", SQL_INT8(stream->id)),
		monitor_from_row);
}

#define SQL_GEOMETRY(geometry) ((SqlArgument){geometry_type(), geometry, (geometry) == 0})
#define SQL_LABEL(label) SQL_TEXT((label).text ? pnstrdup((label).text, (label).length) : NULL)

Monitor *
monitor_watching(const Stream *stream, Datum geometry, Label label)
{
	return only_monitor(
		CATALOG_SQL(SELECT_MONITORS "WHERE stream = $1 AND label IS NOT DISTINCT FROM $2 "
									"AND region::bytea IS NOT DISTINCT FROM $3::bytea "
									"ORDER BY layer LIMIT 1",
					SQL_INT8(stream->id), SQL_LABEL(label), SQL_GEOMETRY(geometry)));
}

int64
monitor_count(const Stream *stream)
{
	return DatumGetInt64(first_value(linitial(CATALOG_SQL(
		"SELECT count(*) FROM @._sqm_monitors WHERE stream = $1", SQL_INT8(stream->id)))));
}

void
monitor_save(const Monitor *monitor)
{
	CATALOG_SQL(
		"INSERT INTO @._sqm_monitors (id, name, stream, view, layer, region, span, phis, "
		"bound, label) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) "
		"DO UPDATE SET (layer, region, span, phis, bound, label) = ($5, $6, $7, $8, $9, $10)",
		SQL_INT8(monitor->id), SQL_TEXT(monitor->name), SQL_INT8(monitor->stream_id),
		SQL_OID(monitor->view), SQL_INT4(monitor->number), SQL_GEOMETRY(monitor->geometry),
		SQL_INTERVAL(monitor->span), SQL_POINTER(FLOAT8ARRAYOID, monitor->phis),
		SQL_FLOAT8(monitor->bound), SQL_LABEL(monitor->label));
}

void
monitor_delete(int64 id)
{
	CATALOG_SQL("DELETE FROM @._sqm_monitors WHERE id = $1", SQL_INT8(id));
}

/* Keyed by what they watch, so monitors that differ only in span or phis share a mirror. */
Datum
monitors_as_mirrors(int64 stream_id, bool with_definitions)
{
	return first_value(linitial(CATALOG_SQL(
		"SELECT coalesce(jsonb_object_agg(left(encode(sha256(convert_to(watched::text, 'UTF8')), "
		"                                             'hex'), 32), "
		"                                 CASE WHEN $2 THEN watched END), '{}')::text "
		"FROM @._sqm_monitors, jsonb_build_object('region', region::text, 'label', label) watched "
		"WHERE stream = $1",
		SQL_INT8(stream_id), SQL_BOOL(with_definitions))));
}

Stream *
monitor_stream(const Monitor *monitor)
{
	Stream *stream = stream_by_id(monitor->stream_id);

	if (stream == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the stream of monitor \"%s\" does not exist", monitor->name));
	return stream;
}

void
monitor_check_reader(const Monitor *monitor)
{
	if (get_rel_name(monitor->view) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the view of monitor \"%s\" does not exist", monitor->name));
	if (pg_class_aclcheck(monitor->view, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for monitor \"%s\"", monitor->name),
				errhint("Reading a monitor needs SELECT on its view."));
}

Period
monitor_period_at(const Monitor *monitor, const Stream *stream, TimestampTz at)
{
	int64 end = stream_window_at(stream, at) + 1;

	return stream_period(stream, (WindowRange){end - interval_microseconds(monitor->span, "span") /
														 stream->unit_window,
											   end});
}

Oid
monitors_table(void)
{
	return get_relname_relid("_sqm_monitors", extension_schema());
}
