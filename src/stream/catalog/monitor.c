/* Loading monitors. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "stream/catalog/monitor.h"
#include "stream/catalog/sql.h"
#include "stream/source/label.h"

#define SELECT_MONITORS                                                                            \
	"SELECT id, name, stream, view, layer, region, span, phis, bound, label FROM @._sqm_monitors "

static Monitor *
monitor_from_row(const SqlRow *row)
{
	Monitor		 *monitor = palloc(sizeof(Monitor));
	const Datum	 *values = row->values;
	const Stream *stream;

	*monitor = (Monitor){
		.id = DatumGetInt64(values[0]),
		.name = TextDatumGetCString(values[1]),
		.stream_id = DatumGetInt64(values[2]),
		.view = DatumGetObjectId(values[3]),
		.layer = DatumGetInt32(values[4]),
		.geometry = values[5],
		.span = positive_interval_microseconds(DatumGetIntervalP(values[6]), "span"),
		.bound = DatumGetFloat8(values[8]),
		.label = row->nulls[9] ? NO_LABEL : label_from_text(values[9]),
	};
	monitor->phis = float8_elements(DatumGetArrayTypeP(values[7]), "phis", &monitor->phi_count);
	monitor->stored_label = monitor->label;
	if (!label_is_ascii(monitor->label) && (stream = stream_by_id(monitor->stream_id)) != NULL)
		monitor->stored_label = label_to_stored(stream, monitor->label);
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
	return only_monitor(CATALOG_SQL(SELECT_MONITORS "WHERE id = $1", SQL_INT8(id)));
}

Monitor *
monitor_find(const char *name)
{
	return only_monitor(CATALOG_SQL(SELECT_MONITORS "WHERE name = $1", SQL_TEXT(name)));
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
	List *monitors =
		CATALOG_SQL(SELECT_MONITORS "WHERE stream = $1 ORDER BY layer", SQL_INT8(stream->id));
	ListCell *cell;

	foreach (cell, monitors)
		lfirst(cell) = monitor_from_row(lfirst(cell));
	return monitors;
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

Region *
monitor_region(Monitor *monitor, const Stream *stream)
{
	if (monitor->region == NULL && monitor->geometry != 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(monitor));

		monitor->region = stream_region(stream, monitor->geometry);
		MemoryContextSwitchTo(caller);
	}
	return monitor->region;
}

Period
monitor_period_at(const Monitor *monitor, const Stream *stream, TimestampTz at)
{
	int64 end = stream_window_at(stream, at) + 1;

	return stream_period(stream, (WindowRange){end - monitor->span / stream->unit_window, end});
}
