/* Balances of sketches against readings, by run of windows. */
#include "core/storage/ledger.h"

#define FIRST_CAPACITY 16

/* Tells a value in one key from the same in another. Being odd, it hides no change in a sum. */
static uint64_t
key_factor(WindowRange leaf, CellId cell, Label label)
{
	uint64_t hash = random_mix(random_mix((uint64_t) leaf.first) + (uint64_t) cell);

	hash += label.length + (label.text != NULL);
	for (size_t i = 0; label.text != NULL && i < label.length; i++)
		hash = (hash * UINT64_C(0x100000001B3)) ^ (uint8_t) label.text[i];
	return random_mix(hash) | 1;
}

Ledger
ledger_create(size_t memory_limit)
{
	return (Ledger){.runs = HOST_ARRAY(LedgerRun, FIRST_CAPACITY),
					.capacity = FIRST_CAPACITY,
					.limit = memory_limit / sizeof(LedgerRun),
					.end = BEFORE_ALL_WINDOWS,
					.pieces_per_run = 1,
					.pieces_in_last = 1};
}

static void
post(LedgerRun *run, WindowRange windows, Checksum amount)
{
	run->used = range_span(run->used, windows);
	checksum_add(&run->balance, amount);
}

/* The count is even. */
static void
join_pairs(Ledger *ledger)
{
	ledger->count /= 2;
	for (size_t i = 0; i < ledger->count; i++)
	{
		const LedgerRun *second = &ledger->runs[2 * i + 1];

		ledger->runs[i] = ledger->runs[2 * i];
		post(&ledger->runs[i], second->used, second->balance);
		ledger->runs[i].lacks_checksum |= second->lacks_checksum;
	}
	ledger->pieces_per_run *= 2;
}

/* Begin a leaf or a gap. */
static void
begin_piece(Ledger *ledger, int64_t first)
{
	if (ledger->pieces_in_last++ < ledger->pieces_per_run)
		return;
	if (ledger->count == ledger->capacity && 2 * ledger->capacity > ledger->limit)
		join_pairs(ledger);
	else if (ledger->count == ledger->capacity)
		ledger->runs = host_realloc(ledger->runs, (ledger->capacity *= 2) * sizeof(LedgerRun));
	ledger->runs[ledger->count++] = (LedgerRun){.first = first, .used = NO_WINDOWS};
	ledger->pieces_in_last = 1;
}

static LedgerRun *
post_held(Ledger *ledger, WindowRange leaf, Checksum amount)
{
	if (leaf.first > ledger->end)
		begin_piece(ledger, ledger->end);
	if (leaf.end > ledger->end)
	{
		begin_piece(ledger, leaf.first);
		ledger->end = leaf.end;
	}
	post(&ledger->runs[ledger->count - 1], leaf, amount);
	return &ledger->runs[ledger->count - 1];
}

void
ledger_add_sketch(Ledger *ledger, WindowRange leaf, const PackEntry *entry)
{
	Sketch	*sketch = sketch_decode(entry->sketch, entry->sketch_length);
	Checksum checksum = pack_entry_checksum(entry, sketch);
	Checksum amount = {checksum.sum * key_factor(leaf, entry->cell, entry->label),
					   sketch_count(sketch)};

	post_held(ledger, leaf, amount)->lacks_checksum |= checksum.readings != sketch_count(sketch);
	sketch_free(sketch);
}

void
ledger_add_reading(Ledger *ledger, WindowRange leaf, CellId cell, Label label, double value)
{
	post_held(ledger, leaf,
			  (Checksum){checksum_of_value(value).sum * key_factor(leaf, cell, label), 1});
}

void
ledger_end_sketches(Ledger *ledger)
{
	begin_piece(ledger, ledger->end);
}

static LedgerRun *
find_run(Ledger *ledger, int64_t window)
{
	LedgerRun *runs = ledger->runs;
	size_t	   low = 0;

	/* Tables are mostly in time order. */
	if (window >= runs[ledger->recent].used.first && window < runs[ledger->recent].used.end)
		return &runs[ledger->recent];
	for (size_t high = ledger->count; high - low > 1;)
	{
		size_t middle = low + (high - low) / 2;

		if (runs[middle].first <= window)
			low = middle;
		else
			high = middle;
	}
	ledger->recent = low;
	return &runs[low];
}

void
ledger_take_reading(Ledger *ledger, WindowRange leaf, CellId cell, Label label, double value)
{
	post(find_run(ledger, leaf.first), leaf,
		 (Checksum){0 - checksum_of_value(value).sum * key_factor(leaf, cell, label), -1});
}
