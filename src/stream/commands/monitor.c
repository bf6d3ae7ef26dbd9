/* The SQL functions that create and change monitors. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "api/sketch/accessors.h"
#include "stream/commands/commands.h"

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

/* Check those that are given, and put them into the monitor. */
static void
take_settings(FunctionCallInfo fcinfo, int first, const Stream *stream, Monitor *monitor)
{
	if (!PG_ARGISNULL(first + ARG_SPAN))
	{
		monitor->span = PG_GETARG_INTERVAL_P(first + ARG_SPAN);
		if (positive_interval_microseconds(monitor->span, "span") % stream->unit_window != 0)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg(
					"span must be a multiple of the stream's unit_window, \"%s\", not \"%s\"",
					interval_text(DatumGetIntervalP(microseconds_to_interval(stream->unit_window))),
					interval_text(monitor->span)));
	}
	if (!PG_ARGISNULL(first + ARG_PHIS))
	{
		int count;

		monitor->phis = PG_GETARG_ARRAYTYPE_P(first + ARG_PHIS);
		checked_phis(monitor->phis, &count);
		if (count < 1 || count > MAX_PHIS)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("phis must have 1 to %d elements, not %d", MAX_PHIS, count));
	}
	if (!PG_ARGISNULL(first + ARG_BOUND))
	{
		monitor->bound = PG_GETARG_FLOAT8(first + ARG_BOUND);
		stream_check_bound(stream, monitor->bound);
	}
	if (!PG_ARGISNULL(first + ARG_REGION))
	{
		ErrorData *fault;

		monitor->geometry = stream_region_geometry(stream, PG_GETARG_DATUM(first + ARG_REGION));
		stream_check_region_srid(stream, monitor->geometry);
		fault = stream_region_fault(stream, monitor->geometry);
		if (fault != NULL)
			ReThrowError(fault);
	}
}

/* The stream must be settled: pending rows hold borders for the present monitors only. */
static void
start_rolling_up(Stream *stream, Monitor *monitor)
{
	monitor->number = ++stream->last_layer;
	stream_save(stream);
	monitor_save(monitor);
	stream_cache_invalidate(stream);
	backfill_monitor(stream, monitor_by_id(monitor->id));
	try_to_mirror_monitors(stream, stream_nodes(stream));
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
	if (monitor_find(name) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("monitor \"%s\" already exists", name));
	if (monitor_count(stream) >= MAX_MONITORS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a stream can have at most %d monitors", MAX_MONITORS));
}

PG_FUNCTION_INFO_V1(sqm_create_monitor);

Datum
sqm_create_monitor(PG_FUNCTION_ARGS)
{
	char   *name = TextDatumGetCString(required_argument(fcinfo, 0, "name"));
	Stream *stream = hold_own_stream(fcinfo, stream_argument(fcinfo, 1, "stream"));
	Monitor monitor = {
		.id = new_object_id(), .name = name, .stream_id = stream->id, .bound = stream->epsilon};

	check_object_name("a monitor's", name);
	required_argument(fcinfo, 3, "span");
	required_argument(fcinfo, 4, "phis");
	take_settings(fcinfo, 2, stream, &monitor);
	if (!PG_ARGISNULL(6))
	{
		stream_check_has_labels(stream);
		monitor.label = label_from_text(PG_GETARG_DATUM(6));
	}

	stream = stream_lock(stream, STREAM_DEFINE_LOCK);
	PushActiveSnapshot(GetLatestSnapshot());
	check_room(stream, name);
	monitor.view = create_view(name, stream);
	settle_stream(stream);
	start_rolling_up(stream, &monitor);
	PopActiveSnapshot();
	PG_RETURN_OID(monitor.view);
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
	char	*name = TextDatumGetCString(required_argument(fcinfo, 0, "name"));
	Stream	*stream = hold_own_stream(fcinfo, monitor_stream(monitor_by_name(name)));
	Monitor *monitor;
	Datum	 former_region;

	take_settings(fcinfo, 1, stream, &(Monitor){0});
	stream = stream_lock(stream, STREAM_DEFINE_LOCK);
	PushActiveSnapshot(GetLatestSnapshot());
	monitor = monitor_by_name(name);
	if (monitor->stream_id != stream->id)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("monitor \"%s\" was replaced while this waited", name));
	former_region = monitor->geometry;
	take_settings(fcinfo, 1, stream, monitor);

	/* Sealed windows could never get their exact borders back, so the same region keeps its own. */
	if (monitor->geometry == former_region ||
		(former_region != 0 && datum_image_eq(former_region, monitor->geometry, false, -1)))
	{
		monitor_save(monitor);
		stream_cache_invalidate(stream);
	}
	else
	{
		settle_stream(stream);
		warn_of_lost_borders(stream, monitor);
		monitor_layers_delete(monitor);
		start_rolling_up(stream, monitor);
	}
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
