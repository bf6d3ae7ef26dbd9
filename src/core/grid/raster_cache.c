/*
 * A hash table of cells, with linear probing, beside an array of rasters. The table
 * may take a quarter of the memory, and the array half.
 */
#include <string.h>

#include "core/grid/raster_cache.h"

#define FIRST_SLOTS 256
#define FIRST_RASTERS 4

typedef struct Slot
{
	CellId	 cell;
	uint32_t readings; /* 0 in an empty slot; READINGS_FOR_RASTER once there is a raster */
	uint32_t raster;
} Slot;

struct RasterCache
{
	CellDrawer draw;
	void	  *region;
	size_t	   max_bytes;
	Slot	  *slots;
	size_t	   slot_count; /* a power of two, and at least twice the cells */
	size_t	   cell_count;
	Raster	  *rasters;
	size_t	   raster_count;
	size_t	   raster_capacity;
};

RasterCache *
raster_cache_create(CellDrawer draw, void *region, size_t max_bytes)
{
	RasterCache *cache = HOST_ARRAY(RasterCache, 1);

	*cache = (RasterCache){.draw = draw,
						   .region = region,
						   .max_bytes = max_bytes,
						   .slots = HOST_ARRAY_ZERO(Slot, FIRST_SLOTS),
						   .slot_count = FIRST_SLOTS,
						   .rasters = HOST_ARRAY(Raster, FIRST_RASTERS),
						   .raster_capacity = FIRST_RASTERS};
	return cache;
}

/* The cell's slot, or the empty one that it would take. */
static inline Slot *
find_slot(Slot *slots, size_t slot_count, CellId cell)
{
	uint64_t mixed = (uint64_t) cell * UINT64_C(0x9E3779B97F4A7C15);
	size_t	 index = (size_t) (((mixed >> 32) * slot_count) >> 32);

	while (slots[index].readings != 0 && slots[index].cell != cell)
		index = (index + 1) & (slot_count - 1);
	return &slots[index];
}

static void
forget_cells(RasterCache *cache)
{
	memset(cache->slots, 0, sizeof(Slot) * cache->slot_count);
	cache->cell_count = 0;
	cache->raster_count = 0;
}

static void
make_room_for_cell(RasterCache *cache)
{
	size_t doubled = 2 * cache->slot_count;
	Slot  *slots;

	if (sizeof(Slot) * doubled > cache->max_bytes / 4)
	{
		forget_cells(cache);
		return;
	}
	slots = host_alloc_beside(cache, sizeof(Slot) * doubled);
	memset(slots, 0, sizeof(Slot) * doubled);
	for (const Slot *old = cache->slots; old < cache->slots + cache->slot_count; old++)
		if (old->readings != 0)
			*find_slot(slots, doubled, old->cell) = *old;
	host_free(cache->slots);
	cache->slots = slots;
	cache->slot_count = doubled;
}

static void
make_room_for_raster(RasterCache *cache)
{
	size_t doubled = 2 * cache->raster_capacity;

	if (sizeof(Raster) * doubled > cache->max_bytes / 2)
	{
		forget_cells(cache);
		return;
	}
	cache->rasters = host_realloc(cache->rasters, sizeof(Raster) * doubled);
	cache->raster_capacity = doubled;
}

/* Count readings towards a cell's raster. NULL while they are too few. */
static const Raster *
raster_for(RasterCache *cache, CellId cell, size_t count)
{
	Slot  *slot = find_slot(cache->slots, cache->slot_count, cell);
	size_t readings = slot->readings + count;
	bool   pays = readings >= READINGS_FOR_RASTER;

	if (slot->readings == READINGS_FOR_RASTER)
		return &cache->rasters[slot->raster];
	if (slot->readings == 0 && 2 * cache->cell_count == cache->slot_count)
		make_room_for_cell(cache);
	if (pays && cache->raster_count == cache->raster_capacity)
		make_room_for_raster(cache);

	/* Drawing may fail, so the slot changes after it. */
	if (pays)
		cache->draw(cache->region, cell, &cache->rasters[cache->raster_count]);
	slot = find_slot(cache->slots, cache->slot_count, cell);
	cache->cell_count += slot->readings == 0;
	*slot = (Slot){cell, pays ? READINGS_FOR_RASTER : (uint32_t) readings,
				   (uint32_t) cache->raster_count};
	return pays ? &cache->rasters[cache->raster_count++] : NULL;
}

void
raster_cache_classify(RasterCache *cache, CellId cell, const uint32_t *pixels, size_t count,
					  uint8_t *relations)
{
	const Raster *raster;

	if (count == 0)
		return;
	raster = raster_for(cache, cell, count);
	if (raster != NULL)
		raster_classify(raster, pixels, count, relations);
	else
		memset(relations, CELL_BORDER, count);
}
