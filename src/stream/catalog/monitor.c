/* The rows of _sqm_monitors. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "stream/catalog/monitor.h"
#include "stream/catalog/conversions.h"
#include "stream/catalog/shard_stream.h"
#include "stream/catalog/sql.h"
#include "api/geometry/postgis.h"

#define SELECT_MONITORS "SELECT * FROM @._sqm_monitors "

/* It holds before the update too, when there is no such column. */
#define IS_NO_GROUP "(region IS NOT NULL OR to_jsonb(_sqm_monitors) ->> 'measure' IS NULL) "

/* A match is stored as its dimension's digit, and then "=" and the label unless that is NULL. */
Criteria
criteria_from_row(const SqlRow *row)
{
	Criteria criteria = {.measure = DatumGetInt32(row_value(row, "measure")),
						 .group_by = DatumGetInt32(row_value(row, "group_by")),
						 .matched = DatumGetInt32(row_value(row, "matched"))};

	if (row_is_null(row, "measure"))
		return criteria_of_label(
			row_is_null(row, "label") ? NO_LABEL : label_from_text(row_value(row, "label")));
	foreach_ptr (char, match,
				 string_elements(DatumGetArrayTypeP(row_value(row, "matches")), "matches"))
		criteria_add_match(&criteria, match[0] - '0',
						   match[1] == '\0' ? NO_LABEL : (Label){match + 2, strlen(match + 2)});
	return criteria;
}

static ArrayType *
matches_array(const Criteria *criteria)
{
	char **texts = HOST_ARRAY(char *, list_length(criteria->matches));
	int	   count = 0;

	foreach_ptr (const Match, match, criteria->matches)
		texts[count++] = match->label.text == NULL
							 ? psprintf("%d", match->dimension)
							 : psprintf("%d=%.*s", match->dimension, (int) match->label.length,
										match->label.text);
	return text_array(texts, count);
}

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
		.criteria = criteria_from_row(row),
		.is_group = !row_is_null(row, "measure"),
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
	check_not_converting(monitor->stream_id);
	return monitor;
}

List *
stream_groups(const Stream *stream)
{
	return rows_as(CATALOG_SQL(SELECT_MONITORS "WHERE stream = $1 AND NOT " IS_NO_GROUP
											   "ORDER BY layer",
							   SQL_INT8(stream->id)),
				   monitor_from_row);
}

List *
stream_monitors(const Stream *stream)
{
	if (stream->shard != NULL)
		return shard_monitors(stream);
	return rows_as(
		CATALOG_SQL(SELECT_MONITORS "WHERE stream = $1 ORDER BY layer", SQL_INT8(stream->id)),
		monitor_from_row);
}

List *
monitor_views(const Stream *stream)
{
	List *views = NIL;

	foreach_ptr (SqlRow, row,
				 CATALOG_SQL("SELECT view FROM @._sqm_monitors WHERE stream = $1 ORDER BY layer",
							 SQL_INT8(stream->id)))
		if (get_rel_name(row_oid(row, "view")) != NULL)
			views = lappend_oid(views, row_oid(row, "view"));
	return views;
}

#define SQL_GEOMETRY(geometry) ((SqlArgument){geometry_type(), geometry, (geometry) == 0})
#define SQL_LABEL(label) SQL_TEXT((label).text ? pnstrdup((label).text, (label).length) : NULL)

Monitor *
monitor_watching(const Stream *stream, Datum geometry, Label label)
{
	return only_monitor(CATALOG_SQL(
		SELECT_MONITORS "WHERE stream = $1 AND label IS NOT DISTINCT FROM $2 "
						"AND region::bytea IS NOT DISTINCT FROM $3::bytea AND " IS_NO_GROUP
						"ORDER BY layer LIMIT 1",
		SQL_INT8(stream->id), SQL_LABEL(label), SQL_GEOMETRY(geometry)));
}

int64
monitor_count(const Stream *stream)
{
	return DatumGetInt64(first_value(linitial(CATALOG_SQL(
		"SELECT count(*) FROM @._sqm_monitors WHERE stream = $1", SQL_INT8(stream->id)))));
}

bool
monitors_outweigh(const Stream *stream, int64 bytes)
{
	return CATALOG_SQL("SELECT FROM @._sqm_monitors WHERE stream = $1 "
					   "HAVING sum(pg_column_size(region)) > $2 OR bool_or(NOT " IS_NO_GROUP ")",
					   SQL_INT8(stream->id), SQL_INT8(bytes)) != NIL;
}

void
monitor_save(const Monitor *monitor)
{
	const Criteria *criteria = &monitor->criteria;
	Label			label = monitor->is_group ? NO_LABEL : criteria_label(criteria);

	CATALOG_SQL(
		"INSERT INTO @._sqm_monitors (id, name, stream, view, layer, region, span, phis, "
		"bound, label) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) "
		"DO UPDATE SET (layer, region, span, phis, bound, label) = ($5, $6, $7, $8, $9, $10)",
		SQL_INT8(monitor->id), SQL_TEXT(monitor->name), SQL_INT8(monitor->stream_id),
		SQL_OID(monitor->view), SQL_INT4(monitor->number), SQL_GEOMETRY(monitor->geometry),
		SQL_INTERVAL(monitor->span), SQL_POINTER(FLOAT8ARRAYOID, monitor->phis),
		SQL_FLOAT8(monitor->bound), SQL_LABEL(label));
	if (monitor->is_group)
		CATALOG_SQL(
			"UPDATE @._sqm_monitors SET (measure, group_by, matched, matches) = ($2, $3, $4, $5) WHERE id = $1",
			SQL_INT8(monitor->id), SQL_INT4(criteria->measure), SQL_INT4(criteria->group_by),
			SQL_INT4(criteria->matched), SQL_POINTER(TEXTARRAYOID, matches_array(criteria)));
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
		"WHERE stream = $1 AND " IS_NO_GROUP,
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
