/* An open-addressed hash table of sketches. */
#include "core/merge_sort.h"
#include "core/random.h"
#include "stream/store/sketch_map.h"

#define FIRST_SLOTS 8

typedef struct Slot
{
	uint64_t	hash;
	MapEntry *entry;
} Slot;

struct SketchMap
{
	double epsilon;
	Slot  *slots;
	size_t slot_count; /* a power of two */
	size_t size;
};

static inline uint64_t
hash_key(const MapKey *key)
{
	uint64_t hash = (uint64_t) key->window * UINT64_C(0x9E3779B97F4A7C15) +
					(uint64_t) key->revises * UINT64_C(0xC2B2AE3D27D4EB4F) +
					(uint64_t) key->layer * UINT64_C(0x165667B19E3779F9) + (uint64_t) key->cell;

	for (size_t i = 0; i < key->label.length; i++)
		hash = (hash * UINT64_C(0x100000001B3)) ^ (uint8_t) key->label.text[i];
	return random_mix(hash);
}

static inline int
compare_keys(const MapKey *a, const MapKey *b)
{
	if (a->window != b->window)
		return a->window < b->window ? -1 : 1;
	if (a->revises != b->revises)
		return a->revises < b->revises ? -1 : 1;
	if (a->layer != b->layer)
		return a->layer < b->layer ? -1 : 1;
	if (a->cell != b->cell)
		return a->cell < b->cell ? -1 : 1;
	return a->label.text == b->label.text ? 0 : label_compare(a->label, b->label);
}

/* The key's slot, or the empty one where it belongs. */
static inline Slot *
probe(const SketchMap *map, const MapKey *key, uint64_t hash)
{
	for (uint64_t at = hash;; at++)
	{
		Slot *slot = &map->slots[at & (map->slot_count - 1)];

		if (slot->entry == NULL ||
			(slot->hash == hash && compare_keys(&slot->entry->key, key) == 0))
			return slot;
	}
}

static void
grow(SketchMap *map)
{
	SketchMap old = *map;

	map->slots = HOST_ARRAY_ZERO(Slot, 2 * old.slot_count);
	map->slot_count = 2 * old.slot_count;
	for (size_t i = 0; i < old.slot_count; i++)
		if (old.slots[i].entry != NULL)
			*probe(map, &old.slots[i].entry->key, old.slots[i].hash) = old.slots[i];
	host_free(old.slots);
}

SketchMap *
map_create(double epsilon)
{
	SketchMap *map = HOST_ARRAY(SketchMap, 1);

	*map = (SketchMap){epsilon, HOST_ARRAY_ZERO(Slot, FIRST_SLOTS), FIRST_SLOTS, 0};
	return map;
}

MapEntry *
map_entry(SketchMap *map, const MapKey *key)
{
	uint64_t	hash = hash_key(key);
	Slot	   *slot = probe(map, key, hash);
	MapEntry *entry = slot->entry;

	if (entry != NULL)
		return entry;

	entry = host_alloc(sizeof(MapEntry) + key->label.length);
	*entry = (MapEntry){.key = *key};
	if (key->label.text != NULL)
		entry->key.label.text = memcpy(entry + 1, key->label.text, key->label.length);
	*slot = (Slot){hash, entry};
	if (++map->size > map->slot_count / 2)
		grow(map);
	return entry;
}

MapEntry *
map_sketched_entry(SketchMap *map, const MapKey *key)
{
	MapEntry *entry = map_entry(map, key);

	if (entry->sketch == NULL)
		entry->sketch = sketch_create(map->epsilon);
	return entry;
}

Sketch *
map_sketch(SketchMap *map, const MapKey *key)
{
	return map_sketched_entry(map, key)->sketch;
}

void
map_merge_packed(SketchMap *map, const PackEntry *packed)
{
	MapEntry *entry = map_sketched_entry(
		map, &(MapKey){.layer = packed->layer, .cell = packed->cell, .label = packed->label});
	int64_t	 before = sketch_count(entry->sketch);
	Checksum checksum =
		sketch_merge_checksummed(entry->sketch, packed->sketch, packed->sketch_length);

	if (packed->has_checksum)
		checksum = (Checksum){packed->checksum, sketch_count(entry->sketch) - before};
	if (packed->layer == CELL_LAYER)
		checksum_add(&entry->checksum, checksum);
}

MapEntry *
map_find(const SketchMap *map, const MapKey *key)
{
	return probe(map, key, hash_key(key))->entry;
}

size_t
map_size(const SketchMap *map)
{
	return map->size;
}

static int
compare_entries(const void *a, const void *b)
{
	return compare_keys(&(*(MapEntry *const *) a)->key, &(*(MapEntry *const *) b)->key);
}

MapEntry **
map_sorted(const SketchMap *map)
{
	MapEntry **entries = HOST_ARRAY(MapEntry *, map->size);
	size_t		 count = 0;

	for (size_t i = 0; i < map->slot_count; i++)
		if (map->slots[i].entry != NULL)
			entries[count++] = map->slots[i].entry;
	merge_sort(entries, count, sizeof(MapEntry *), compare_entries);
	return entries;
}
