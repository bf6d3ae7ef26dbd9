/* PostGIS, reached through its SQL-visible functions in whatever schema holds them. */
#ifndef SQM_API_GEOMETRY_POSTGIS_H
#define SQM_API_GEOMETRY_POSTGIS_H

extern Oid	postgis_schema(void);
extern Oid	geometry_type(void);
extern Oid	geography_type(void);
extern bool function_is_of_postgis(Oid function);

/* Results are allocated in the current memory context. */
extern char *geometry_type_name(Datum geometry);
extern bool	 geometry_is_empty(Datum geometry);
extern int32 geometry_srid(Datum geometry);
extern Datum geometry_transform(Datum geometry, int32 srid);
extern Datum geometry_with_srid(Datum geometry, int32 srid);
extern Datum geometry_from_geography(Datum geography);
extern Datum geography_from_geometry(Datum geometry);
extern Datum geometry_boundary(Datum geometry);
extern Datum geometry_buffer(Datum geometry, double distance, int segments_per_quarter);
extern Datum geometry_clockwise(Datum geometry); /* shells, that is; holes run the other way */
extern Datum geometry_point(double x, double y, int32 srid);
extern Datum geometry_box(double x_min, double y_min, double x_max, double y_max, int32 srid);

/*
 * The coordinates of a geometry. False, never an error, for one that is empty or
 * not a point. Streams call this for every row.
 */
extern bool geometry_point_xy(Datum geometry, double *x, double *y);

/* A shortcut for a geometry or a geography. False unless it is a plain, finite point. */
extern bool stored_point_xy(Datum datum, double *x, double *y, int32 *srid);

/* Of a geometry that is neither compressed nor out of line. */
extern bool stored_has_z(Datum datum);

/* ST_Transform of some points, at less than a call for each. If it fails, none has changed. */
extern void points_transform(double *xs, double *ys, size_t count, int32 from_srid, int32 to_srid);

#endif
