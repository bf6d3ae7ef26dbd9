/* A tile of the Web Mercator world, and the squares of a grid drawn on it. */
#ifndef SQM_API_GEOMETRY_TILE_H
#define SQM_API_GEOMETRY_TILE_H

#include "api/geometry/mvt.h"
#include "core/grid/grid.h"
#include "core/grid/mapping.h"

#define EQUATOR_METRES (2 * M_PI * 6378137)

typedef struct Tile
{
	int z;
	int x;
	int y;
} Tile;

extern Box tile_in_degrees(Tile tile);
extern Box tile_in_metres(Tile tile);

typedef enum GridPlane
{
	PLANE_MERCATOR,
	PLANE_DEGREES, /* of WGS 84 */
	PLANE_OTHER,
} GridPlane;

typedef struct Canvas Canvas;

/* Only PLANE_OTHER needs the way to degrees. A canvas lives in the current context. */
extern Canvas *canvas_create(Tile tile, double square_size, GridPlane plane, PointMove to_degrees,
							 void *context);

/*
 * Add the rings of a square to the layer's next feature. False if none of it is on the tile.
 * What cannot be transformed is left out, and so is what lies past 180 degrees, unless it wraps.
 */
extern bool canvas_draw(Canvas *canvas, CellId square, bool wraps, MvtLayer *layer);

#endif
