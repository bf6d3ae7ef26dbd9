/* Moving a row's position into the grid's SRID, and telling whose fault it is if that fails. */
#ifndef SQM_STREAM_SOURCE_TRANSFORM_H
#define SQM_STREAM_SOURCE_TRANSFORM_H

#include "stream/catalog/stream.h"

typedef struct GridTransform
{
	const Stream *stream;
	int32		  column_srid; /* 0 if each row has its own */
	int32		  loaded_srid; /* the last that this statement transformed from */
	int32		  known_srid;  /* the same, of any statement */
	int32		  z_srid;	   /* the last whose Z was asked about */
	bool		  z_matters;
} GridTransform;

/* Whether a point's x and y will not do for it. A mere height is ignored. */
extern bool point_needs_z(GridTransform *transform, Datum point, int32 srid);

/*
 * No position makes this fail. If it is false, "fault" is NULL where the position is to blame,
 * and otherwise says why the transform cannot run at all.
 */
extern bool position_to_grid(GridTransform *transform, Datum point, int32 srid, double *x,
							 double *y, ErrorData **fault);

/* Many at once, from an SRID that position_to_grid() has loaded. An x is NaN where it fails. */
extern void positions_to_grid(const Stream *stream, int32 srid, double *xs, double *ys,
							  size_t count);

/* PostGIS keeps a projection that lacked a file, broken, for the life of the process. */
extern bool process_met_broken_projection(void);

#endif
