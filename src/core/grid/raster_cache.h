/* The rasters of a region's cells, each drawn once enough readings have come to pay for it. */
#ifndef SQM_CORE_GRID_RASTER_CACHE_H
#define SQM_CORE_GRID_RASTER_CACHE_H

#include "core/grid/raster.h"

/* Drawing a raster costs about as much as testing this many readings. */
#define READINGS_FOR_RASTER 24

typedef struct RasterCache RasterCache;

typedef void (*CellDrawer)(void *region, CellId cell, Raster *raster);

/* It takes at most "max_bytes", which is at least 16 kB. When full, it starts again. */
extern RasterCache *raster_cache_create(CellDrawer draw, void *region, size_t max_bytes);

/* As raster_classify(). In a cell that has no raster yet, every reading is on the border. */
extern void raster_cache_classify(RasterCache *cache, CellId cell, const uint32_t *pixels,
								  size_t count, uint8_t *relations);

#endif
