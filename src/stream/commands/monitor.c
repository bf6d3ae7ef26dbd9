/* The SQL functions that create and change monitors. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/sketch/accessors.h"
#include "stream/capture/stream_cache.h"
#include "stream/catalog/sql.h"
#include "stream/source/definition_view.h"
#include "stream/commands/drop.h"
#include "stream/source/orphans.h"
#include "stream/maintain/order.h"
#include "stream/remote/mirror.h"
#include "stream/store/blocks.h"

#define MAX_MONITORS 10000
#define MAX_PHIS 10000

/* Each function takes these in a row, from some position. */
enum
{
	ARG_REGION,
	ARG_SPAN,
	ARG_PHIS,
	ARG_BOUND,
};

/* Check those given, and return the region as it is to be stored. */
static SqlArgument
check_settings(FunctionCallInfo fcinfo, int first, const Stream *stream)
{
	SqlArgument region = SQL_FORWARD(geometry_type(), first + ARG_REGION);

	if (!PG_ARGISNULL(first + ARG_SPAN))
	{
		Interval *span = PG_GETARG_INTERVAL_P(first + ARG_SPAN);

		if (positive_interval_microseconds(span, "span") % stream->unit_window != 0)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg(
					"span must be a multiple of the stream's unit_window, \"%s\", not \"%s\"",
					interval_text(DatumGetIntervalP(microseconds_to_interval(stream->unit_window))),
					interval_text(span)));
	}
	if (!PG_ARGISNULL(first + ARG_PHIS))
	{
		int count;

		checked_phis(PG_GETARG_ARRAYTYPE_P(first + ARG_PHIS), &count);
		if (count < 1 || count > MAX_PHIS)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("phis must have 1 to %d elements, not %d", MAX_PHIS, count));
	}
	if (!PG_ARGISNULL(first + ARG_BOUND))
		stream_check_bound(stream, PG_GETARG_FLOAT8(first + ARG_BOUND));
	if (!region.is_null)
	{
		ErrorData *fault;

		region.value = stream_region_geometry(stream, region.value);
		stream_check_region_srid(stream, region.value);
		fault = stream_region_fault(stream, region.value);
		if (fault != NULL)
			ReThrowError(fault);
	}
	return region;
}

/* Pending rows hold borders for the present monitors only, so none may be left. */
static int32
new_layer(Stream *stream)
{
	settle_stream(stream);
	stream->last_layer++;
	stream_save_state(stream);
	return stream->last_layer;
}

static void
start_rolling_up(Stream *stream, int64 monitor_id)
{
	stream_cache_invalidate(stream);
	backfill_monitor(stream, monitor_by_id(monitor_id));
}

static Oid
create_view(const char *name, const Stream *stream)
{
	Oid schema = RangeVarGetCreationNamespace(makeRangeVar(NULL, pstrdup(name), -1));

	if (isAnyTempNamespace(schema))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("a monitor cannot be created in a temporary schema"));
	if (!orphan_adopt_view(schema, name, stream))
		view_sql(GetUserId(), psprintf("CREATE VIEW %s AS %s",
									   quote_qualified_identifier(get_namespace_name(schema), name),
									   monitor_view_select(name, stream->definition_view)));
	return get_relname_relid(name, schema);
}

static void
check_room(const Stream *stream, const char *name)
{
	SqlRow *monitors = linitial(CATALOG_SQL(
		"SELECT count(*) FROM @._sqm_monitors WHERE stream = $1", SQL_INT8(stream->id)));

	if (monitor_find(name) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("monitor \"%s\" already exists", name));
	if (DatumGetInt64(monitors->values[0]) >= MAX_MONITORS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a stream can have at most %d monitors", MAX_MONITORS));
}

PG_FUNCTION_INFO_V1(sqm_create_monitor);

Datum
sqm_create_monitor(PG_FUNCTION_ARGS)
{
	char   *name = TextDatumGetCString(required_argument(fcinfo, 0, "name"));
	Stream *stream = stream_by_name(TextDatumGetCString(required_argument(fcinfo, 1, "stream")));
	int64	id = new_object_id();
	SqlArgument region;
	Oid			view;
	int32		layer;

	PreventCommandIfReadOnly("sqm_create_monitor()");
	stream_hold_ownership(stream, AccessShareLock);
	check_object_name("a monitor's", name);
	required_argument(fcinfo, 3, "span");
	required_argument(fcinfo, 4, "phis");
	region = check_settings(fcinfo, 2, stream);
	if (!PG_ARGISNULL(6))
		stream_check_has_labels(stream);

	stream = stream_lock(stream, STREAM_DEFINE_LOCK);
	check_room(stream, name);
	view = create_view(name, stream);
	layer = new_layer(stream);
	CATALOG_SQL(
		"INSERT INTO @._sqm_monitors (id, name, stream, view, layer, region, span, phis, bound, label) "
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, coalesce($9, $10), $11)",
		SQL_INT8(id), SQL_FORWARD(TEXTOID, 0), SQL_INT8(stream->id), SQL_OID(view), SQL_INT4(layer),
		region, SQL_FORWARD(INTERVALOID, 3), SQL_FORWARD(FLOAT8ARRAYOID, 4),
		SQL_FORWARD(FLOAT8OID, 5), SQL_FLOAT8(stream->epsilon), SQL_FORWARD(TEXTOID, 6));
	start_rolling_up(stream, id);
	try_to_mirror_monitors(stream, stream_nodes(stream));
	PopActiveSnapshot();
	PG_RETURN_OID(view);
}

/* The stream must be settled. */
static void
warn_of_lost_borders(const Stream *stream, const Monitor *monitor)
{
	WindowRange sealed = windows_before(stream_unsealed_from(stream));

	if (first_stored_window(stream, CELL_LAYER, sealed) >= sealed.end)
		return;
	ereport(
		WARNING, errcode(ERRCODE_WARNING),
		OidIsValid(stream->source)
			? errmsg("monitor \"%s\" loses its exact border for the sealed windows before %s",
					 monitor->name, timestamptz_to_str(stream_window_start(stream, sealed.end)))
			: errmsg("monitor \"%s\" loses its exact border for the readings so far",
					 monitor->name),
		errdetail(
			"Their positions are not kept, so the new region's border cells count in the error."),
		errhint(
			"To keep the old region's exact past, create a second monitor instead of altering this one."));
}

PG_FUNCTION_INFO_V1(sqm_alter_monitor);

Datum
sqm_alter_monitor(PG_FUNCTION_ARGS)
{
	char	   *name = TextDatumGetCString(required_argument(fcinfo, 0, "name"));
	Stream	   *stream = monitor_stream(monitor_by_name(name));
	SqlArgument region;
	Monitor	   *monitor;

	PreventCommandIfReadOnly("sqm_alter_monitor()");
	stream_hold_ownership(stream, AccessShareLock);
	region = check_settings(fcinfo, 1, stream);

	stream = stream_lock(stream, STREAM_DEFINE_LOCK);
	monitor = monitor_by_name(name);
	if (monitor->stream_id != stream->id)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("monitor \"%s\" was replaced while this waited", name));
	CATALOG_SQL("UPDATE @._sqm_monitors SET span = coalesce($2, span), phis = coalesce($3, phis), "
				"bound = coalesce($4, bound) WHERE id = $1",
				SQL_INT8(monitor->id), SQL_FORWARD(INTERVALOID, 2), SQL_FORWARD(FLOAT8ARRAYOID, 3),
				SQL_FORWARD(FLOAT8OID, 4));
	stream_cache_invalidate(stream);

	/* Sealed windows could never get their exact borders back, so the same region changes nothing.
	 */
	if (!region.is_null &&
		(monitor->geometry == 0 || !datum_image_eq(region.value, monitor->geometry, false, -1)))
	{
		int32 layer = new_layer(stream);

		warn_of_lost_borders(stream, monitor);
		delete_monitor_layers(stream->id, monitor->layer);
		CATALOG_SQL("UPDATE @._sqm_monitors SET region = $2, layer = $3 WHERE id = $1",
					SQL_INT8(monitor->id), region, SQL_INT4(layer));
		start_rolling_up(stream, monitor->id);
		try_to_mirror_monitors(stream, stream_nodes(stream));
	}
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
