/* A region's SRID, beside those of a stream's grid and source. */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/geometry/postgis.h"
#include "stream/source/layout.h"
#include "stream/source/projector.h"
#include "stream/source/region.h"
#include "stream/source/guard.h"

#define MAX_LATITUDE 90

/* It fits the float4 of an index. */
#define EVERYWHERE 1e38

/* NULL if there is no source. */
static Layout *
source_layout(const Stream *stream)
{
	stream = stream->successor != NULL ? stream->successor : stream;
	return get_rel_name(stream->source) != NULL ? stream_layout(stream) : NULL;
}

/* The region is taken as it is all the same: a local grid may lie around its origin. */
static void
warn_of_units(const Stream *stream, Box bounds)
{
	bool within_degrees = bounds.x_min >= -FULL_CIRCLE && bounds.x_max <= FULL_CIRCLE &&
						  bounds.y_min >= -MAX_LATITUDE && bounds.y_max <= MAX_LATITUDE;
	bool beyond_degrees = bounds.x_max < -FULL_CIRCLE || bounds.x_min > FULL_CIRCLE ||
						  bounds.y_max < -MAX_LATITUDE || bounds.y_min > MAX_LATITUDE;

	if ((within_degrees || beyond_degrees) && srid_is_in_degrees(stream->srid) == beyond_degrees)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("region has no SRID, so it is taken to be in SRID %d, as stream \"%s\" is",
					   stream->srid, stream->name),
				within_degrees
					? errdetail("Its coordinates look like degrees, and that SRID is projected.")
					: errdetail("That SRID is in degrees, and its coordinates cannot be."),
				errhint("Give the region its SRID with ST_SetSRID."));
}

/* No empty geometry will do, since users' own expressions can come to one. */
Datum
geometry_everywhere(void)
{
	return geometry_box(-EVERYWHERE, -EVERYWHERE, EVERYWHERE, EVERYWHERE, 0);
}

Datum
stream_region_geometry(const Stream *stream, Datum geometry)
{
	Box bounds = region_check(geometry);

	if (bounds.x_min == -EVERYWHERE && bounds.y_min == -EVERYWHERE && bounds.x_max == EVERYWHERE &&
		bounds.y_max == EVERYWHERE && region_is_box(region_create(geometry, EVERYWHERE)))
		return 0;

	if (geometry_srid(geometry) != 0 || stream->srid == 0)
		return geometry;
	warn_of_units(stream, bounds);
	return geometry_with_srid(geometry, stream->srid);
}

void
stream_check_region_srid(const Stream *stream, Datum geometry)
{
	int32	region_srid = stream->srid == 0 && geometry != 0 ? geometry_srid(geometry) : 0;
	Layout *layout = region_srid != 0 ? source_layout(stream) : NULL;
	int32	srid;
	bool	is_known = true;

	if (layout == NULL || layout->names[COLUMN_GEOM] == NULL)
		return;
	srid = layout_srid(layout, stream);
	if (srid == 0)
	{
		SavedRole saved = role_assume(stream->owner);

		is_known = stored_srid(stream->source, layout->names[COLUMN_GEOM], &srid);
		role_restore(saved);
	}

	if (srid != 0 && srid != region_srid)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("region must be in SRID %d, as the points of stream \"%s\" are, not %d",
					   srid, stream->name, region_srid),
				errdetail("The stream has SRID 0, so it takes coordinates as they are."),
				errhint("Transform the region, or create the stream with srid => %d.", srid));
	if (!is_known && stream->sealed_before != BEFORE_ALL_WINDOWS)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("the points of stream \"%s\" are taken to be in the region's SRID, %d",
				   stream->name, region_srid),
			errdetail("The stream has SRID 0, and its source has no row left that could tell."));
}

static bool
needs_transform(const Stream *stream, Datum geometry)
{
	int32 srid = stream->srid != 0 && geometry != 0 ? geometry_srid(geometry) : 0;

	return srid != 0 && srid != stream->srid;
}

static Projection
load_projection(const Stream *stream, int32 region_srid)
{
	Layout	  *layout = source_layout(stream);
	int32	   source_srid = layout != NULL ? layout_srid(layout, stream) : stream->srid;
	bool	   is_apart = source_srid != 0 && source_srid != stream->srid;
	int32	   via = is_apart && !srid_is_geocentric(source_srid) ? source_srid : stream->srid;
	Projector *projector = projector_create(stream->owner);

	projector_load(projector, via, region_srid);
	projector_load(projector, region_srid, via);
	projector_load(projector, via, stream->srid);
	projector_load(projector, stream->srid, via);
	return (Projection){
		.transform = projector_transform,
		.context = projector,
		.grid_srid = stream->srid,
		.source_srid = via,
		.region_srid = region_srid,
		.grid_is_in_degrees = srid_is_in_degrees(stream->srid),
		.region_is_in_degrees = srid_is_in_degrees(region_srid),
		.may_have_seams = layout == NULL || source_srid != stream->srid,
		.may_be_unwrapped = source_srid != stream->srid &&
							layout->types[COLUMN_GEOM] != geography_type() &&
							(source_srid == 0 || srid_is_in_degrees(source_srid)),
	};
}

Region *
stream_region(const Stream *stream, Datum geometry)
{
	if (stream->srid == 0)
		return region_create(geometry, stream->cell_size);

	/* Detail has the source's own coordinates. Their projection is loaded when first needed. */
	if (!needs_transform(stream, geometry))
		return region_create_projected(geometry, stream->cell_size,
									   (Projection){.transform = projector_transform,
													.context = projector_create(stream->owner),
													.grid_srid = stream->srid,
													.source_srid = stream->srid,
													.region_srid = stream->srid});
	return region_create_projected(geometry, stream->cell_size,
								   load_projection(stream, geometry_srid(geometry)));
}

typedef struct Trial
{
	const Stream *stream;
	int32		  region_srid;
} Trial;

static void
try_projection(void *argument)
{
	const Trial *trial = argument;

	load_projection(trial->stream, trial->region_srid);
}

ErrorData *
stream_region_fault(const Stream *stream, Datum geometry)
{
	if (!needs_transform(stream, geometry))
		return NULL;
	return run_guarded(stream->owner, try_projection, &(Trial){stream, geometry_srid(geometry)});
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
