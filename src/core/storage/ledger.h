/*
 * Comparing sketches with their source, in one pass over each and in bounded memory.
 *
 * The windows are cut into runs. What the sketches hold is added to its run's balance, and what the
 * source holds is taken away, so all ends at zero where they agree. A run is one leaf or the gap
 * between two, until there are too many: then neighbours are joined, which only blurs where a
 * difference is.
 */
#ifndef SQM_CORE_LEDGER_H
#define SQM_CORE_LEDGER_H

#include "core/storage/pack.h"
#include "core/storage/tiers.h"

typedef struct LedgerRun
{
	int64_t		first;	 /* it ends where the next begins */
	WindowRange used;	 /* around the leaves that either side has readings in */
	Checksum	balance; /* the sketches' less the source's */
	bool		lacks_checksum;
} LedgerRun;

typedef struct Ledger
{
	LedgerRun *runs;
	size_t	   count;
	size_t	   capacity;
	size_t	   limit;
	int64_t	   end;			   /* of the last leaf with a sketch */
	int64_t	   pieces_per_run; /* leaves and gaps */
	int64_t	   pieces_in_last;
	size_t	   recent; /* the run of the last reading */
} Ledger;

extern Ledger ledger_create(size_t memory_limit);

/* First all the sketches, in order of leaf. Then the readings, in any order. */
extern void ledger_add_sketch(Ledger *ledger, WindowRange leaf, const PackEntry *entry);
extern void ledger_add_reading(Ledger *ledger, WindowRange leaf, CellId cell, Label label,
							   double value);
extern void ledger_end_sketches(Ledger *ledger);
extern void ledger_take_reading(Ledger *ledger, WindowRange leaf, CellId cell, Label label,
								double value);

/* Where a checksum is lacking, only counts can be known to differ. */
static inline bool
ledger_run_differs(const LedgerRun *run)
{
	return run->balance.readings != 0 || (!run->lacks_checksum && run->balance.sum != 0);
}

#endif
