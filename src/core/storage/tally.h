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
	Sketch	*sketch; /* NULL until tally_sketch() */
	int64_t	 count;	 /* for the tally's user */
} TallyEntry;

typedef struct Tally Tally;

/* Call those that add entries in the memory region that the tally was created in. */
extern Tally	  *tally_create(double epsilon);
extern TallyEntry *tally_entry(Tally *tally, const TallyKey *key);
extern Sketch	  *tally_sketch(Tally *tally, const TallyKey *key);

/* NULL if there is no such entry. */
extern TallyEntry *tally_find(const Tally *tally, const TallyKey *key);
extern size_t	   tally_size(const Tally *tally);

/* All tally_size() entries, in a new array. */
extern TallyEntry **tally_sorted(const Tally *tally);

#endif
