/*
 * Writing a Mapbox vector tile, version 2, of one layer of polygons with numbers. ST_AsMVT would
 * need a query and a geometry for each square, which cost more than finding the answers.
 */
#ifndef SQM_API_GEOMETRY_MVT_H
#define SQM_API_GEOMETRY_MVT_H

#include "utils/geo_decls.h"

#define MVT_EXTENT 4096

typedef struct MvtLayer MvtLayer;

/* It lives in the current context. The name is in the database's encoding; the keys are ASCII. */
extern MvtLayer *mvt_begin(const char *name, const char *const *keys, int key_count);

/*
 * Add a shell to the next feature. The points lie on or near the tile, run either way round, and
 * are overwritten. False if it has no area once they are rounded.
 */
extern bool mvt_add_ring(MvtLayer *layer, Point *points, int count);

extern void mvt_add_double(MvtLayer *layer, int key, double value);
extern void mvt_add_count(MvtLayer *layer, int key, int64 count);
extern void mvt_end_feature(MvtLayer *layer);

/* A tile with no feature has no bytes. */
extern bytea *mvt_end(MvtLayer *layer);

#endif
