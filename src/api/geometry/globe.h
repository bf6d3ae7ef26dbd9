/* Distances on the spheroid, from one geography to many points, as PostGIS gives them. */
#ifndef SQM_API_GEOMETRY_GLOBE_H
#define SQM_API_GEOMETRY_GLOBE_H

#include "core/bounds.h"
#include "core/grid/outline.h"

typedef struct Landmark Landmark;

/* It lives in the current context. The geography must not be empty. */
extern Landmark *landmark_create(Datum geography);

/* That of the longitudes and latitudes below. */
extern int32 landmark_srid(const Landmark *landmark);

/* Of its vertices. An edge is a geodesic, and may leave this box. */
extern Box landmark_bounds(const Landmark *landmark);

/* Of arc, at the least and at the most. The SRID gives the spheroid, which need not be the Earth.
 */
extern Bounds landmark_metres_per_degree(const Landmark *landmark);

/*
 * PostGIS finds the nearest place on a sphere, and then measures to it on the spheroid. Where
 * another place becomes the nearest, a distance of so many metres can therefore jump by this much.
 */
extern double landmark_jump(const Landmark *landmark, double metres);

/* In metres. Within a polygon it is below zero, by the distance to the nearest ring. */
extern double landmark_distance(Landmark *landmark, double longitude, double latitude);

/* ST_DWithin. */
extern bool landmark_is_within(Landmark *landmark, double longitude, double latitude,
							   double metres);

/* The arc between two places on a sphere. */
extern double degrees_apart(double longitude, double latitude, double other_longitude,
							double other_latitude);

#endif
