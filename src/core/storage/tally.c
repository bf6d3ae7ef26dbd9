/* An open-addressed hash table of sketches. */
#include "core/merge_sort.h"
#include "core/random.h"
#include "core/storage/tally.h"

#define FIRST_SLOTS 8

typedef struct Slot
{
	uint64_t	hash;
	TallyEntry *entry;
} Slot;

struct Tally
{
	double epsilon;
	Slot  *slots;
	size_t slot_count; /* a power of two */
	size_t size;
};

static inline uint64_t
hash_key(const TallyKey *key)
{
	uint64_t hash = (uint64_t) key->window * UINT64_C(0x9E3779B97F4A7C15) +
					(uint64_t) key->revises * UINT64_C(0xC2B2AE3D27D4EB4F) +
					(uint64_t) key->layer * UINT64_C(0x165667B19E3779F9) + (uint64_t) key->cell;

	for (size_t i = 0; i < key->label.length; i++)
		hash = (hash * UINT64_C(0x100000001B3)) ^ (uint8_t) key->label.text[i];
	return random_mix(hash);
}

static inline int
compare_keys(const TallyKey *a, const TallyKey *b)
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
probe(const Tally *tally, const TallyKey *key, uint64_t hash)
{
	for (uint64_t at = hash;; at++)
	{
		Slot *slot = &tally->slots[at & (tally->slot_count - 1)];

		if (slot->entry == NULL ||
			(slot->hash == hash && compare_keys(&slot->entry->key, key) == 0))
			return slot;
	}
}

static void
grow(Tally *tally)
{
	Tally old = *tally;

	tally->slots = HOST_ARRAY_ZERO(Slot, 2 * old.slot_count);
	tally->slot_count = 2 * old.slot_count;
	for (size_t i = 0; i < old.slot_count; i++)
		if (old.slots[i].entry != NULL)
			*probe(tally, &old.slots[i].entry->key, old.slots[i].hash) = old.slots[i];
	host_free(old.slots);
}

Tally *
tally_create(double epsilon)
{
	Tally *tally = HOST_ARRAY(Tally, 1);

	*tally = (Tally){epsilon, HOST_ARRAY_ZERO(Slot, FIRST_SLOTS), FIRST_SLOTS, 0};
	return tally;
}

TallyEntry *
tally_entry(Tally *tally, const TallyKey *key)
{
	uint64_t	hash = hash_key(key);
	Slot	   *slot = probe(tally, key, hash);
	TallyEntry *entry = slot->entry;

	if (entry != NULL)
		return entry;

	entry = host_alloc(sizeof(TallyEntry) + key->label.length);
	*entry = (TallyEntry){.key = *key};
	if (key->label.text != NULL)
		entry->key.label.text = memcpy(entry + 1, key->label.text, key->label.length);
	*slot = (Slot){hash, entry};
	if (++tally->size > tally->slot_count / 2)
		grow(tally);
	return entry;
}

TallyEntry *
tally_sketched_entry(Tally *tally, const TallyKey *key)
{
	TallyEntry *entry = tally_entry(tally, key);

	if (entry->sketch == NULL)
		entry->sketch = sketch_create(tally->epsilon);
	return entry;
}

Sketch *
tally_sketch(Tally *tally, const TallyKey *key)
{
	return tally_sketched_entry(tally, key)->sketch;
}

void
tally_merge_packed(Tally *tally, const PackEntry *packed)
{
	TallyEntry *entry = tally_sketched_entry(
		tally, &(TallyKey){.layer = packed->layer, .cell = packed->cell, .label = packed->label});
	int64_t	 before = sketch_count(entry->sketch);
	Checksum checksum =
		sketch_merge_checksummed(entry->sketch, packed->sketch, packed->sketch_length);

	if (packed->has_checksum)
		checksum = (Checksum){packed->checksum, sketch_count(entry->sketch) - before};
	if (packed->layer == CELL_LAYER)
		checksum_add(&entry->checksum, checksum);
}

TallyEntry *
tally_find(const Tally *tally, const TallyKey *key)
{
	return probe(tally, key, hash_key(key))->entry;
}

size_t
tally_size(const Tally *tally)
{
	return tally->size;
}

static int
compare_entries(const void *a, const void *b)
{
	return compare_keys(&(*(TallyEntry *const *) a)->key, &(*(TallyEntry *const *) b)->key);
}

TallyEntry **
tally_sorted(const Tally *tally)
{
	TallyEntry **entries = HOST_ARRAY(TallyEntry *, tally->size);
	size_t		 count = 0;

	for (size_t i = 0; i < tally->slot_count; i++)
		if (tally->slots[i].entry != NULL)
			entries[count++] = tally->slots[i].entry;
	merge_sort(entries, count, sizeof(TallyEntry *), compare_entries);
	return entries;
}
