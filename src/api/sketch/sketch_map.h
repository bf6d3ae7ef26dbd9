/* Sketches in memory, found by their key. */
#ifndef SQM_API_SKETCH_MAP_H
#define SQM_API_SKETCH_MAP_H

#include "core/storage/pack.h"

/* Sorted in this order. Fields that a map has no use for stay zero. */
typedef struct MapKey
{
	int64_t window;
	int64_t revises;
	Layer	layer;
	CellId	cell;
	Label	label;
	int		place;
	bool	counts_nulls;
	int		group; /* for a map that counts by something else as well */
} MapKey;

typedef struct MapEntry
{
	MapKey	 key;
	Sketch	*sketch;   /* NULL until map_sketch() */
	Checksum checksum; /* of what came by map_entry_add() and map_merge_packed() */
	int64_t	 count;	   /* these two are for the map's user */
	void	*payload;
} MapEntry;

typedef struct map_slots_hash SketchMap;

/* Sketches grow in the current memory context, so call these in that of the map. */
extern SketchMap *map_create(double epsilon);
extern MapEntry	 *map_entry(SketchMap *map, const MapKey *key);
extern Sketch	 *map_sketch(SketchMap *map, const MapKey *key);

/* The entry, with its sketch. */
extern MapEntry *map_sketched_entry(SketchMap *map, const MapKey *key);

/* Merge a stored entry under its own key, with its checksum. */
extern void map_merge_packed(SketchMap *map, int64_t window, const PackEntry *packed);

/* Merge all of another map, under the same keys. */
extern void map_merge(SketchMap *into, const SketchMap *from);

static inline void
map_entry_add(MapEntry *entry, double value)
{
	sketch_add(entry->sketch, value);
	checksum_add(&entry->checksum, checksum_of_value(value));
}

static inline void
map_entry_pack(const MapEntry *entry, PackWriter *pack)
{
	const MapKey *key = &entry->key;

	pack_append_checksummed(pack,
							(PackEntry){.layer = key->layer,
										.cell = key->cell,
										.label = key->label,
										.place = key->place,
										.counts_nulls = key->counts_nulls},
							entry->sketch, entry->checksum);
}

/* NULL if there is no such entry. */
extern MapEntry *map_find(const SketchMap *map, const MapKey *key);
extern size_t	 map_size(const SketchMap *map);

/* Forget all entries. They are not freed. */
extern void map_clear(SketchMap *map);

/* All map_size() entries, in a new array. */
extern MapEntry **map_sorted(const SketchMap *map);

#endif
