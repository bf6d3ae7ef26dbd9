/* Packs, tallies, tiers and dirty sets, against plain arrays. */
#include "core/random.h"
#include "core/storage/dirty.h"
#include "core/storage/ledger.h"
#include "core/storage/pack.h"
#include "core/storage/tags.h"
#include "harness.h"

#define WINDOWS 60
#define CELLS 5

static void
pack_layout_is_fixed(void)
{
	static const uint8_t expected[] = {
		1,										 /* version */
		1 << 2 | 1, 3, 2, 3, 'a',				 /* layer -2, cell (1, -2) */
		2 << 2 | 3, 0, 0, 6, 1,	  'x', 'b', 'c', /* layer 0, cell (1, 1), a label */
	};
	PackWriter pack = {0};

	pack_append(&pack, &(PackEntry){-2, cell_at(1, -2), NO_LABEL, (const uint8_t *) "a", 1, false,
									0, 0, false});
	pack_append(
		&pack,
		&(PackEntry){0, cell_at(1, 1), {"x", 1}, (const uint8_t *) "bc", 2, false, 0, 0, false});
	CHECK(pack.length == sizeof(expected), "%zu bytes", pack.length);
	CHECK(memcmp(pack.bytes, expected, sizeof(expected)) == 0, "other bytes");

	for (size_t length = 2; length < 6; length++)
	{
		PackReader reader = pack_open(expected, length);

		CHECK_FAILS(pack_next(&reader), "truncated");
	}
	CHECK_FAILS(pack_open((const uint8_t *) "\3", 1), "version 3");
}

static void
checksum_layout_is_fixed(void)
{
	static const uint8_t expected[] = {
		2,								  /* version */
		1 << 2, 0, 0, 'a',				  /* cell (0, 0), with no checksum */
		0,		8, 7, 6,   5, 4, 3, 2, 1, /* the checksum of */
		1 << 2, 2, 0, 'b',				  /* cell (1, 0) */
	};
	PackWriter pack = {0};
	PackReader reader = pack_open(expected, sizeof(expected));

	pack_append(&pack, &(PackEntry){0, cell_at(0, 0), NO_LABEL, (const uint8_t *) "a", 1, false, 0,
									0, false});
	pack_append(&pack, &(PackEntry){0, cell_at(1, 0), NO_LABEL, (const uint8_t *) "b", 1, true,
									0x0102030405060708, 0, false});
	CHECK(pack.length == sizeof(expected) && memcmp(pack.bytes, expected, pack.length) == 0,
		  "other bytes");
	CHECK(!pack_next(&reader)->has_checksum, "a checksum too many");
	CHECK(pack_next(&reader)->checksum == 0x0102030405060708, "another checksum");

	for (size_t length = 6; length < sizeof(expected); length++)
	{
		reader = pack_open(expected, length);
		pack_next(&reader);
		CHECK_FAILS(pack_next(&reader), "truncated");
	}
	pack.bytes[0] = 1;
	reader = pack_open(pack.bytes, pack.length);
	pack_next(&reader);
	CHECK_FAILS(pack_next(&reader), "no sketch");

	/* The first output of SplitMix64 from a state of zero, as published. */
	CHECK(checksum_of_value(0).sum == UINT64_C(0xE220A8397B1DCDAF), "another hash");
}

/* Leaf n is window 3n, and holds n readings: from 1 up to far more than an exact sketch keeps. */
static Ledger
ledger_of_leaves(int leaves, size_t memory_limit)
{
	Ledger ledger = ledger_create(memory_limit);

	for (int64_t n = 1; n <= leaves; n++)
	{
		Sketch	  *sketch = sketch_create(0.05);
		Checksum   checksum = {0};
		PackWriter pack = {0};
		PackReader reader;

		for (int i = 0; i < n; i++)
		{
			sketch_add(sketch, i);
			checksum_add(&checksum, checksum_of_value(i));
		}
		pack_append_checksummed(&pack, (PackEntry){0}, sketch, checksum);
		reader = pack_open(pack.bytes, pack.length);
		ledger_add_sketch(&ledger, (WindowRange){3 * n, 3 * n + 1}, pack_next(&reader));
	}
	ledger_end_sketches(&ledger);
	return ledger;
}

static void
ledgers_find_a_moved_reading(void)
{
	enum
	{
		LEAVES = 150
	};

	for (int64_t to = 0; to < 3 * LEAVES + 9; to += 7)
	{
		size_t	limit = to % 2 ? 32 : 1024;
		Ledger	ledger = ledger_of_leaves(LEAVES, limit * sizeof(LedgerRun));
		int64_t from = 3 * (to % LEAVES + 1);
		int		found = 0;

		for (int64_t n = LEAVES; n > 0; n--)
			for (int i = 0; i < n; i++)
			{
				int64_t window = 3 * n == from && i == 0 ? to : 3 * n;

				ledger_take_reading(&ledger, (WindowRange){window, window + 1}, 0, NO_LABEL, i);
			}
		CHECK(ledger.capacity <= limit, "%zu runs", ledger.capacity);
		for (const LedgerRun *run = ledger.runs; run < ledger.runs + ledger.count; run++)
		{
			int changes = (from >= run->used.first && from < run->used.end) +
						  (to >= run->used.first && to < run->used.end);

			CHECK(!run->lacks_checksum && ledger_run_differs(run) == (changes > 0),
				  "from %lld to %lld", (long long) from, (long long) to);
			CHECK(run->used.end - run->used.first <= (limit == 32 ? 30 : 1), "too wide");
			found += changes;
		}
		CHECK(found == 2, "%d changes", found);
	}
}

static void
packs_keep_their_entries(void)
{
	static const Label	 labels[] = {{NULL, 0}, {"", 0}, {"z", 1}, {"aa", 2}};
	static const int32_t indexes[] = {-GRID_MAX_INDEX, -1, 0, 300, GRID_MAX_INDEX};
	enum
	{
		KEYS = 3 * 5 * 5 * 4
	};
	PackEntry  keys[KEYS];
	int64_t	   counts[KEYS] = {0};
	Random	   random = random_from_seed(1);
	Sketch	  *sketches[KEYS];
	PackWriter pack = {0};
	PackReader reader;

	for (int i = 0; i < KEYS; i++)
		keys[i] = (PackEntry){.layer = i / 100 - 1,
							  .cell = cell_at(indexes[i / 20 % 5], indexes[i / 4 % 5]),
							  .label = labels[i % 4]};
	for (int i = 0; i < KEYS; i++)
		sketches[i] = sketch_create(0.01);
	for (int step = 0; step < 30000; step++)
	{
		uint64_t i = random_below(&random, KEYS);

		sketch_add(sketches[i], (double) i);
		counts[i]++;
	}
	for (int i = 0; i < KEYS; i++)
		pack_append_sketch(&pack, keys[i].layer, keys[i].cell, keys[i].label, sketches[i]);
	reader = pack_open(pack.bytes, pack.length);
	for (int i = 0; i < KEYS; i++)
	{
		const PackEntry *entry = pack_next(&reader);
		Sketch			*sketch = sketch_decode(entry->sketch, entry->sketch_length);

		CHECK(entry->layer == keys[i].layer && entry->cell == keys[i].cell, "key %d", i);
		CHECK(label_compare(entry->label, keys[i].label) == 0, "label %d", i);
		CHECK(sketch_count(sketch) == counts[i] && sketch_quantile(sketch, 0.5) == i, "sketch %d",
			  i);
	}
	CHECK(pack_next(&reader) == NULL, "more entries");
}

/* Stored blocks are found by these widths, so they can never change. */
static void
tier_widths_are_fixed(void)
{
	static const int64_t expected[] = {1, 6, 30, 60, 480, 3840};
	Tiers				 tiers = tiers_plan(60, 4000);

	CHECK(tiers.count == 6 && memcmp(tiers.widths, expected, sizeof(expected)) == 0,
		  "other widths");
	for (int64_t coarse = 1; coarse < 5000; coarse++)
	{
		bool has_coarse = coarse == 1;

		tiers = tiers_plan(coarse, 1000);
		for (int tier = 1; tier < tiers.count; tier++)
		{
			CHECK(tiers.widths[tier] > tiers.widths[tier - 1] &&
					  tiers.widths[tier] % tiers.widths[tier - 1] == 0,
				  "tier %d for %lld", tier, (long long) coarse);
			has_coarse |= tiers.widths[tier] == coarse;
		}
		CHECK(has_coarse, "%lld", (long long) coarse);
	}
}

/* The first twenty windows are coarsened, four to a leaf. */
static WindowRange
leaf_of(int64_t window)
{
	return block_around(window, window < 20 ? 4 : 1);
}

static void
mark_at_random(DirtySet *dirty, bool marked[WINDOWS][CELLS], Random *random)
{
	WindowRange windows = leaf_of((int64_t) random_below(random, WINDOWS - 8));
	int			only = (int) random_below(random, CELLS + 1);

	if (only < CELLS)
		dirty_add_key(dirty, windows, only);
	else
	{
		windows.end = leaf_of(windows.end + (int64_t) random_below(random, 4)).end;
		dirty_add_range(dirty, windows);
	}
	for (int64_t window = windows.first; window < windows.end; window++)
		for (int cell = 0; cell < CELLS; cell++)
			marked[window][cell] |= only == CELLS || only == cell;
}

static void
dirty_sets_match_a_table(void)
{
	Random random = random_from_seed(2);

	for (int trial = 0; trial < 300; trial++)
	{
		bool	 marked[WINDOWS][CELLS] = {{false}};
		DirtySet dirty = {0};
		DirtySet widened;

		for (int step = 0; step < trial % 25; step++)
			mark_at_random(&dirty, marked, &random);
		dirty_finish(&dirty);
		widened = dirty_windows(&dirty);
		for (int first = 0; first < WINDOWS; first++)
		{
			bool any = false;

			for (int cell = 0; cell < CELLS; cell++)
				CHECK(dirty_has(&dirty, first, cell) == marked[first][cell], "trial %d", trial);
			for (int end = first + 1; end <= WINDOWS; end++)
			{
				any |= memchr(marked[end - 1], true, CELLS) != NULL;
				CHECK(dirty_touches(&dirty, (WindowRange){first, end}) == any, "trial %d", trial);
				CHECK(dirty_touches(&widened, (WindowRange){first, end}) == any, "trial %d", trial);
			}
		}
	}
}

static void
too_many_keys_become_a_range(void)
{
	DirtySet dirty = {0};

	for (int64_t i = 0; i <= (int64_t) DIRTY_MAX_KEYS; i++)
		dirty_add_key(&dirty, (WindowRange){i % 10, i % 10 + 1}, i);
	dirty_finish(&dirty);
	CHECK(dirty.key_count == 0, "%zu keys", dirty.key_count);
	CHECK(dirty_has(&dirty, 0, 0) && dirty_has(&dirty, 9, 9), "a key was lost");
	CHECK(!dirty_has(&dirty, -1, 0) && !dirty_has(&dirty, 10, 0), "too wide");
}

static void
notes_layout_is_fixed(void)
{
	static const uint8_t expected[] = {2, 1, 16, 2, 4, 0, 0, 'a', 4, 0, 0, 'b'};
	PackWriter			 pack = {0};
	PackReader			 reader = pack_open(expected, sizeof(expected));
	const PackEntry		*entry;

	pack_append(&pack, &(PackEntry){.sketch = (const uint8_t *) "a",
									.sketch_length = 1,
									.place = 16,
									.counts_nulls = true});
	pack_append(&pack, &(PackEntry){.sketch = (const uint8_t *) "b", .sketch_length = 1});
	CHECK(pack.length == sizeof(expected) && memcmp(pack.bytes, expected, pack.length) == 0,
		  "other bytes");
	entry = pack_next(&reader);
	CHECK(entry->place == 16 && entry->counts_nulls, "a note was lost");
	entry = pack_next(&reader);
	CHECK(entry->place == 0 && !entry->counts_nulls, "a note outlived its entry");
	reader = pack_open((const uint8_t *) "\2\1\21\4\0\0a", 7);
	CHECK_FAILS(pack_next(&reader), "place is out of range");
}

static void
tags_layout_is_fixed(void)
{
	const Label labels[] = {{"ab", 2}, NO_LABEL, {"", 0}, {"c", 1}};
	Arity		arity = {3, 4};
	TagBuffer	buffer = {0};
	Label		stored = tags_encode(arity, 2, labels, 0x7, &buffer);
	Tags		tags;

	CHECK(label_compare(stored, (Label){"\2\3ab\0\1", 6}) == 0, "other bytes");
	tags_decode(arity, stored, &tags);
	CHECK(tags.measure == 2 && tags.labels[3].text == NULL, "another measure, or a label too many");
	for (int d = 0; d < 3; d++)
		CHECK(label_compare(tags.labels[d], labels[d]) == 0, "label %d differs", d);
	CHECK(tags_encode(arity, 0, labels, 0x2, &buffer).text == NULL, "no tags take room");
	CHECK(label_compare(tags_encode((Arity){1, 1}, 0, labels, 1, &buffer), labels[0]) == 0,
		  "a lone label is not stored as it is");
	CHECK_FAILS(tags_decode(arity, (Label){"\3", 1}, &tags), "other columns");
	CHECK_FAILS(tags_decode(arity, (Label){"\0\0\0\0\0\0", 6}, &tags), "other columns");
	CHECK_FAILS(tags_decode(arity, (Label){"\0\5a", 3}, &tags), "truncated");
}

int
main(void)
{
	RUN(pack_layout_is_fixed);
	RUN(checksum_layout_is_fixed);
	RUN(notes_layout_is_fixed);
	RUN(tags_layout_is_fixed);
	RUN(ledgers_find_a_moved_reading);
	RUN(packs_keep_their_entries);
	RUN(tier_widths_are_fixed);
	RUN(dirty_sets_match_a_table);
	RUN(too_many_keys_become_a_range);
	return 0;
}
