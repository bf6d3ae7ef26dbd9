/* Sketches in memory, found by their key. */
#ifndef SQM_CORE_TALLY_H
#define SQM_CORE_TALLY_H

#include "core/storage/pack.h"

/* Sorted in this order. Fields that a tally has no use for stay zero. */
typedef struct TallyKey
{
	int64_t window;
	int64_t revises;
	int32_t layer;
	CellId	cell;
	Label	label;
} TallyKey;

typedef struct TallyEntry
{
	TallyKey key;
	Sketch	*sketch;   /* NULL until tally_sketch() */
	Checksum checksum; /* of what came by tally_entry_add() and tally_merge_packed() */
	int64_t	 count;	   /* for the tally's user */
} TallyEntry;

typedef struct Tally Tally;

/* Call those that add entries in the memory region that the tally was created in. */
extern Tally	  *tally_create(double epsilon);
extern TallyEntry *tally_entry(Tally *tally, const TallyKey *key);
extern Sketch	  *tally_sketch(Tally *tally, const TallyKey *key);

/* The entry, with its sketch. */
extern TallyEntry *tally_sketched_entry(Tally *tally, const TallyKey *key);

/* Merge a stored entry under its layer, cell and label. Only the cell layer has checksums. */
extern void tally_merge_packed(Tally *tally, const PackEntry *packed);

static inline void
tally_entry_add(TallyEntry *entry, double value)
{
	sketch_add(entry->sketch, value);
	checksum_add(&entry->checksum, checksum_of_value(value));
}

static inline void
tally_entry_pack(const TallyEntry *entry, PackWriter *pack)
{
	pack_append_checksummed(pack, entry->key.layer, entry->key.cell, entry->key.label,
							entry->sketch, entry->checksum);
}

/* NULL if there is no such entry. */
extern TallyEntry *tally_find(const Tally *tally, const TallyKey *key);
extern size_t	   tally_size(const Tally *tally);

/* All tally_size() entries, in a new array. */
extern TallyEntry **tally_sorted(const Tally *tally);

#endif
