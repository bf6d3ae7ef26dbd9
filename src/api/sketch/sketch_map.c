/* Sketches in memory, found by their key. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/merge_sort.h"
#include "core/random.h"
#include "api/sketch/sketch_map.h"

/* Slots move as the table grows, and entries must not. */
typedef struct Slot
{
	const MapKey *key; /* the start of its entry */
	uint32		  hash;
	char		  status;
} Slot;

static inline uint64_t
hash_key(const MapKey *key)
{
	uint64_t hash = (uint64_t) key->window * UINT64_C(0x9E3779B97F4A7C15) +
					(uint64_t) key->revises * UINT64_C(0xC2B2AE3D27D4EB4F) +
					((uint64_t) key->layer + key->group + ((uint64_t) key->place << 8)) *
						UINT64_C(0x165667B19E3779F9) +
					(uint64_t) key->cell;

	for (size_t i = 0; i < key->label.length; i++)
		hash = (hash * UINT64_C(0x100000001B3)) ^ (uint8_t) key->label.text[i];
	return random_mix(hash);
}

static inline int
compare_keys(const MapKey *a, const MapKey *b)
{
	int order;

	if (a->window != b->window)
		return a->window < b->window ? -1 : 1;
	if (a->revises != b->revises)
		return a->revises < b->revises ? -1 : 1;
	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	if (a->layer != b->layer)
		return a->layer < b->layer ? -1 : 1;
	if (a->cell != b->cell)
		return a->cell < b->cell ? -1 : 1;
	order = a->label.text == b->label.text ? 0 : label_compare(a->label, b->label);
	if (order != 0)
		return order;
	return a->place != b->place ? a->place - b->place : a->counts_nulls - b->counts_nulls;
}

#define SH_PREFIX map_slots
#define SH_ELEMENT_TYPE Slot
#define SH_KEY_TYPE const MapKey *
#define SH_KEY key
#define SH_HASH_KEY(map, key) ((uint32) hash_key(key))
#define SH_EQUAL(map, a, b) (compare_keys(a, b) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(map, slot) ((slot)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

SketchMap *
map_create(double epsilon)
{
	return map_slots_create(CurrentMemoryContext, 4,
							memcpy(palloc(sizeof(double)), &epsilon, sizeof(double)));
}

MapEntry *
map_entry(SketchMap *map, const MapKey *key)
{
	MapEntry *entry = map_find(map, key);
	bool	  is_found;

	if (entry != NULL)
		return entry;
	CHECK_FOR_INTERRUPTS();

	/* Made before its slot, so that running out of memory leaves the map whole. */
	entry = palloc(sizeof(MapEntry) + key->label.length);
	*entry = (MapEntry){.key = *key};
	if (key->label.text != NULL)
		entry->key.label.text = memcpy(entry + 1, key->label.text, key->label.length);
	map_slots_insert(map, &entry->key, &is_found);
	return entry;
}

MapEntry *
map_sketched_entry(SketchMap *map, const MapKey *key)
{
	MapEntry *entry = map_entry(map, key);

	if (entry->sketch == NULL)
		entry->sketch = sketch_create(*(double *) map->private_data);
	return entry;
}

Sketch *
map_sketch(SketchMap *map, const MapKey *key)
{
	return map_sketched_entry(map, key)->sketch;
}

void
map_merge_packed(SketchMap *map, int64_t window, const PackEntry *packed)
{
	MapEntry *entry = map_sketched_entry(map, &(MapKey){.window = window,
														.layer = packed->layer,
														.cell = packed->cell,
														.label = packed->label,
														.place = packed->place,
														.counts_nulls = packed->counts_nulls});
	int64_t	  before = sketch_count(entry->sketch);
	Checksum  checksum =
		sketch_merge_checksummed(entry->sketch, packed->sketch, packed->sketch_length);

	if (packed->has_checksum)
		checksum = (Checksum){packed->checksum, sketch_count(entry->sketch) - before};
	if (packed->layer == CELL_LAYER)
		checksum_add(&entry->checksum, checksum);
}

void
map_merge(SketchMap *into, const SketchMap *from)
{
	for (size_t i = 0; i < from->size; i++)
		if (from->data[i].status == map_slots_SH_IN_USE)
		{
			const MapEntry *entry = (const MapEntry *) from->data[i].key;
			MapEntry	   *merged = map_sketched_entry(into, &entry->key);

			CHECK_FOR_INTERRUPTS();
			sketch_merge(merged->sketch, entry->sketch);
			merged->count += entry->count;
		}
}

MapEntry *
map_find(const SketchMap *map, const MapKey *key)
{
	Slot *slot = map_slots_lookup(unconstify(SketchMap *, map), key);

	return slot != NULL ? (MapEntry *) slot->key : NULL;
}

size_t
map_size(const SketchMap *map)
{
	return map->members;
}

void
map_clear(SketchMap *map)
{
	map_slots_reset(map);
}

static int
compare_entries(const void *a, const void *b)
{
	return compare_keys(&(*(MapEntry *const *) a)->key, &(*(MapEntry *const *) b)->key);
}

MapEntry **
map_sorted(const SketchMap *map)
{
	MapEntry **entries = HOST_ARRAY(MapEntry *, map->members);
	size_t	   count = 0;

	for (size_t i = 0; i < map->size; i++)
		if (map->data[i].status == map_slots_SH_IN_USE)
			entries[count++] = (MapEntry *) map->data[i].key;
	merge_sort(entries, count, sizeof(MapEntry *), compare_entries);
	return entries;
}
