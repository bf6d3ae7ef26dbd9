/* Distances on the spheroid. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/memutils.h"

#include "api/geometry/functions.h"
#include "api/geometry/globe.h"
#include "api/geometry/postgis.h"
#include "api/geometry/shape.h"

#define POLYGONS 3

/* PostGIS keeps its index of a geography with the function, so each use has one of its own. */
struct Landmark
{
	Datum		  geography;
	Datum		  rings; /* 0 without a polygon */
	int32		  srid;
	Box			  bounds;
	bool		  is_point;
	Bounds		  degree;
	FmgrInfo	  distance;
	FmgrInfo	  ring_distance;
	FmgrInfo	  within;
	MemoryContext scratch;
};

/* It is brought into range as the cast would bring it, which spares a NOTICE for each. */
static Datum
geography_point(const Landmark *landmark, double longitude, double latitude)
{
	Datum point;

	CHECK_FOR_INTERRUPTS();
	latitude = remainder(latitude, 360);
	if (fabs(latitude) > 90)
		latitude = copysign(180, latitude) - latitude;
	point = geometry_point(remainder(longitude, 360), latitude, landmark->srid);
	return geography_from_geometry(point);
}

static double
degree_of_meridian(Landmark *landmark, double latitude)
{
	return DatumGetFloat8(FunctionCall3(&landmark->distance, geography_point(landmark, 0, latitude),
										geography_point(landmark, 0, latitude + 1),
										BoolGetDatum(true)));
}

Landmark *
landmark_create(Datum geography)
{
	Landmark *landmark = palloc0(sizeof(Landmark));
	Datum	  geometry = geometry_from_geography(geography);
	Shape	  shape = shape_of_geometry(geometry);

	landmark->geography = PointerGetDatum(PG_DETOAST_DATUM_COPY(geography));
	landmark->srid = geometry_srid(geometry);
	landmark->bounds = outline_bounds(outline_create(shape.edges, shape.edge_count, false));
	landmark->is_point = geometry_has_type(geometry, "ST_Point");
	if (shape.has_area && landmark->bounds.x_min == landmark->bounds.x_max &&
		landmark->bounds.y_min == landmark->bounds.y_max)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("near must not be a polygon whose vertices are all one point"),
				errhint("Give the point itself."));
	if (shape.has_area)
	{
		Datum polygons = FunctionCall2(postgis_function(ST_COLLECTION_EXTRACT), geometry,
									   Int32GetDatum(POLYGONS));
		Datum rings = geometry_boundary(polygons);

		landmark->rings = geography_from_geometry(rings);
	}
	fmgr_info_copy(&landmark->distance, postgis_function(ST_DISTANCE_ON_GLOBE),
				   CurrentMemoryContext);
	fmgr_info_copy(&landmark->ring_distance, &landmark->distance, CurrentMemoryContext);
	fmgr_info_copy(&landmark->within, postgis_function(ST_DWITHIN_ON_GLOBE), CurrentMemoryContext);
	landmark->degree = (Bounds){degree_of_meridian(landmark, 0), degree_of_meridian(landmark, 89)};
	landmark->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "sqm landmark", ALLOCSET_DEFAULT_SIZES);
	return landmark;
}

int32
landmark_srid(const Landmark *landmark)
{
	return landmark->srid;
}

Box
landmark_bounds(const Landmark *landmark)
{
	return landmark->bounds;
}

Bounds
landmark_metres_per_degree(const Landmark *landmark)
{
	return landmark->degree;
}

double
landmark_jump(const Landmark *landmark, double metres)
{
	return landmark->is_point ? 0 : metres * (landmark->degree.high / landmark->degree.low - 1);
}

double
landmark_distance(Landmark *landmark, double longitude, double latitude)
{
	MemoryContext caller = MemoryContextSwitchTo(landmark->scratch);
	Datum		  point = geography_point(landmark, longitude, latitude);
	double		  distance = DatumGetFloat8(
			   FunctionCall3(&landmark->distance, landmark->geography, point, BoolGetDatum(true)));

	if (distance == 0 && landmark->rings != 0)
		distance = -DatumGetFloat8(
			FunctionCall3(&landmark->ring_distance, landmark->rings, point, BoolGetDatum(true)));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(landmark->scratch);
	return distance;
}

bool
landmark_is_within(Landmark *landmark, double longitude, double latitude, double metres)
{
	MemoryContext caller = MemoryContextSwitchTo(landmark->scratch);
	Datum		  point = geography_point(landmark, longitude, latitude);
	bool is_within = DatumGetBool(FunctionCall4(&landmark->within, landmark->geography, point,
												Float8GetDatum(metres), BoolGetDatum(true)));

	MemoryContextSwitchTo(caller);
	MemoryContextReset(landmark->scratch);
	return is_within;
}

double
degrees_apart(double longitude, double latitude, double other_longitude, double other_latitude)
{
	double along = sin((other_latitude - latitude) * RADIANS_PER_DEGREE / 2);
	double across = sin((other_longitude - longitude) * RADIANS_PER_DEGREE / 2);
	double haversine = along * along + across * across * cos(latitude * RADIANS_PER_DEGREE) *
										   cos(other_latitude * RADIANS_PER_DEGREE);

	return 2 * asin(sqrt(fmin(fabs(haversine), 1))) / RADIANS_PER_DEGREE;
}
