/* Transforming points for a stream's regions. A point that fails is no error; a projection is. */
#ifndef SQM_STREAM_SOURCE_PROJECTOR_H
#define SQM_STREAM_SOURCE_PROJECTOR_H

typedef struct Projector Projector;

/* It lives in the current context, and reads spatial_ref_sys as the owner. */
extern Projector *projector_create(Oid owner);

/* Load a transform now, so that it does not fail later. */
extern void projector_load(Projector *projector, int32 from_srid, int32 to_srid);

/* A PointTransform. */
extern bool projector_transform(void *projector, int32 from_srid, int32 to_srid, double *x,
								double *y);

#endif
