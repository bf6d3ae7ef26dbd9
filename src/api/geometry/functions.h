/* Calling PostGIS's SQL-visible functions through fmgr. For use within api/geometry. */
#ifndef SQM_API_GEOMETRY_FUNCTIONS_H
#define SQM_API_GEOMETRY_FUNCTIONS_H

#include "fmgr.h"

typedef enum PostgisFunction
{
	ST_AS_BINARY,
	ST_AS_GEOGRAPHY,
	ST_BOUNDARY,
	ST_BUFFER,
	ST_COLLECTION_EXTRACT,
	ST_CURVE_TO_LINE,
	ST_DISTANCE_ON_GLOBE,
	ST_DWITHIN_ON_GLOBE,
	ST_FORCE_2D,
	ST_FORCE_COLLECTION,
	ST_FORCE_POLYGON_CW,
	ST_FROM_GEOGRAPHY,
	ST_GEOM_FROM_WKB,
	ST_GEOMETRY_TYPE,
	ST_INTERSECTS,
	ST_IS_EMPTY,
	ST_IS_VALID_REASON,
	ST_MAKE_ENVELOPE,
	ST_MAKE_POINT,
	ST_SET_SRID,
	ST_SRID,
	ST_TRANSFORM,
	ST_X,
	ST_Y,
	POSTGIS_FUNCTION_COUNT
} PostgisFunction;

/* Valid until the next call of this. Copy it to give PostGIS a cache of its own. */
extern FmgrInfo *postgis_function(PostgisFunction function);

/* Whether ST_GeometryType gives this name, such as "ST_Point". */
extern bool geometry_has_type(Datum geometry, const char *name);

#endif
