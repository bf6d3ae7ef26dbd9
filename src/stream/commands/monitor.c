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

/* Check those that are given, and put them into the monitor. */
void
take_monitor_settings(FunctionCallInfo fcinfo, int span, int phis, int bound, const Stream *stream,
					  Monitor *monitor)
{
	if (!PG_ARGISNULL(span))
	{
		monitor->span = PG_GETARG_INTERVAL_P(span);
		if (positive_interval_microseconds(monitor->span, "span") % stream->unit_window != 0)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg(
					"span must be a multiple of the stream's unit_window, \"%s\", not \"%s\"",
					interval_text(DatumGetIntervalP(microseconds_to_interval(stream->unit_window))),
					interval_text(monitor->span)));
	}
	if (!PG_ARGISNULL(phis))
	{
		int count;

		monitor->phis = PG_GETARG_ARRAYTYPE_P(phis);
		checked_phis(monitor->phis, &count);
		if (count < 1 || count > MAX_PHIS)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("phis must have 1 to %d elements, not %d", MAX_PHIS, count));
	}
	if (!PG_ARGISNULL(bound))
	{
		monitor->bound = PG_GETARG_FLOAT8(bound);
		stream_check_bound(stream, monitor->bound);
	}
}

/* The region comes first, and then the rest in their order. */
static void
take_settings(FunctionCallInfo fcinfo, int region, const Stream *stream, Monitor *monitor)
{
	take_monitor_settings(fcinfo, region + 1, region + 2, region + 3, stream, monitor);
	if (!PG_ARGISNULL(region) && monitor->is_group)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("region must be NULL, because \"%s\" is a monitor group", monitor->name),
				errhint("Change the rows of its table."));
	if (!PG_ARGISNULL(region))
	{
		ErrorData *fault;

		monitor->geometry = stream_region_geometry(stream, PG_GETARG_DATUM(region));
		stream_check_region_srid(stream, monitor->geometry);
		fault = stream_region_fault(stream, monitor->geometry);
		if (fault != NULL)
			ReThrowError(fault);
	}
}

static void
start_rolling_up(Stream *stream, Monitor *monitor)
{
	announce_monitor(stream);
	backfill_monitor(stream, monitor);
	try_to_mirror_monitors(stream, stream_nodes(stream));
}

static Oid
create_view(const char *name, const char *select, const Stream *stream)
{
	Oid schema = RangeVarGetCreationNamespace(makeRangeVar(NULL, pstrdup(name), -1));

	if (isAnyTempNamespace(schema))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("a monitor cannot be created in a temporary schema"));
	if (!orphan_adopt_view(schema, name, select, stream))
		view_sql(GetUserId(),
				 psprintf("CREATE VIEW %s AS %s",
						  quote_qualified_identifier(get_namespace_name(schema), name), select));
	return get_relname_relid(name, schema);
}

static void
check_room(const Stream *stream, const char *name)
{
	if (monitor_find(name) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("monitor \"%s\" already exists", name));
	if (stream->last_layer >= MAX_MONITORS && monitor_count(stream) >= MAX_MONITORS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a stream can have at most %d monitors", MAX_MONITORS));
}

/* A region that goes bad later only shows in sqm_health. */
static void
check_regions(const Monitor *group, const Stream *stream)
{
	foreach_ptr (GroupRegion, region, group_regions(group, NIL))
		if (!group_region_check(region, stream))
			ereport(ERROR, errcode(region->fault->sqlerrcode),
					errmsg("regions has a row that cannot be monitored, with the key %s: %s",
						   region->name != NULL ? psprintf("\"%s\"", region->name) : "NULL",
						   region->fault->message),
					region->fault->hint != NULL ? errhint("%s", region->fault->hint) : 0);
}

Oid
create_monitor(Stream *stream, Monitor *monitor, const RegionTable *regions)
{
	const char *name = monitor->name;
	int64		store = stream->store;

	stream = stream_lock(stream, STREAM_MAINTAIN_LOCK);
	if (stream->store != store)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("stream \"%s\" was reshaped while this waited", stream->name),
				errhint("Try again."));
	PushActiveSnapshot(GetLatestSnapshot());
	check_room(stream, name);
	monitor->view =
		create_view(name,
					regions != NULL ? group_view_select(name, regions, stream->definition_view)
									: monitor_view_select(name, stream->definition_view),
					stream);
	if (regions != NULL)
		check_regions(monitor, stream);
	start_rolling_up(stream, monitor);
	PopActiveSnapshot();
	return monitor->view;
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
		monitor.criteria = criteria_of_label(label_from_text(PG_GETARG_DATUM(6)));
	}
	PG_RETURN_OID(create_monitor(stream, &monitor, NULL));
}

static void
warn_of_lost_borders(const Stream *stream, const Monitor *monitor)
{
	WindowRange sealed = windows_before(Min(stream_unsealed_from(stream), stream->detail_from));

	if (first_stored_window(stream, sealed) >= sealed.end && !former_shapes_hold(stream, ALL_TIME))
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
	stream = stream_lock(stream, STREAM_MAINTAIN_LOCK);
	PushActiveSnapshot(GetLatestSnapshot());
	monitor = monitor_by_name(name);
	if (monitor->stream_id != stream->id)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("monitor \"%s\" was replaced while this waited", name));
	former_region = monitor->geometry;
	take_settings(fcinfo, 1, stream, monitor);

	/* Sealed windows could never get their exact borders back, so the same region keeps its own. */
	if (monitor->geometry == former_region ||
		(former_region != 0 && monitor->geometry != 0 &&
		 datum_image_eq(former_region, monitor->geometry, false, -1)))
	{
		monitor_save(monitor);
		stream_cache_invalidate(stream);
	}
	else
	{
		start_rolling_up(stream, monitor);
		warn_of_lost_borders(stream, monitor);
	}
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
