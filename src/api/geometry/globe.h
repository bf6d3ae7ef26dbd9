/* Distances on the spheroid, from one geography to many points, as PostGIS gives them. */
#ifndef SQM_API_GEOMETRY_GLOBE_H
#define SQM_API_GEOMETRY_GLOBE_H

#include "core/grid/outline.h"

typedef struct Landmark Landmark;

/* It lives in the current context. The geography must not be empty. */
extern Landmark *landmark_create(Datum geography);

/* That of the longitudes and latitudes below. */
extern int32 landmark_srid(const Landmark *landmark);

/* Of its vertices. An edge is a geodesic, and may leave this box. */
extern Box landmark_bounds(const Landmark *landmark);

/* In metres. Within a polygon it is below zero, by the distance to the nearest ring. */
extern double landmark_distance(Landmark *landmark, double longitude, double latitude);

/* ST_DWithin. */
extern bool landmark_is_within(Landmark *landmark, double longitude, double latitude,
							   double metres);

/* On a sphere, so within 1%. */
extern double rough_distance(double longitude, double latitude, double other_longitude,
							 double other_latitude);

#endif
