/* The packs in which a stream keeps its sketches. */
#include "core/storage/pack.h"
#include "core/storage/tags.h"
#include "fuzz.h"

void
fuzz_seeds(void)
{
	for (int number = 0; number < 20; number++)
	{
		PackWriter pack = {0};

		for (int i = 0; i <= number % 6; i++)
		{
			Sketch *sketch = varied_sketch(3 * (number + i) + 1);

			pack_append_checksummed(
				&pack,
				(PackEntry){.layer = i / 2 - 1,
							.cell = cell_at(i * number, -1000 * i),
							.label = i % 3 ? NO_LABEL : (Label){"\1\2a", 1 + number % 2 * 2},
							.place = number % 3,
							.counts_nulls = i == 4},
				sketch, (Checksum){random_mix(number), number % 2 * sketch_count(sketch)});
		}
		add_seed(pack.bytes, pack.length);
	}
}

static void
check_same_entries(PackReader a, PackReader b)
{
	for (const PackEntry *first; (first = pack_next(&a)) != NULL;)
	{
		const PackEntry *second = pack_next(&b);

		CHECK(second != NULL && first->layer == second->layer && first->cell == second->cell &&
				  label_compare(first->label, second->label) == 0 &&
				  first->has_checksum == second->has_checksum && first->place == second->place &&
				  first->counts_nulls == second->counts_nulls &&
				  (!first->has_checksum || first->checksum == second->checksum) &&
				  first->sketch_length == second->sketch_length &&
				  memcmp(first->sketch, second->sketch, first->sketch_length) == 0,
			  "copying changed an entry");
	}
	CHECK(pack_next(&b) == NULL, "copying added an entry");
}

/* As maintenance does: merge the sketches with their checksums, and pack them again. */
static void
merge_entries(PackReader reader)
{
	Sketch			*merged = sketch_create(SKETCH_DEFAULT_EPSILON);
	Checksum		 checksum = {0};
	PackWriter		 pack = {0};
	const PackEntry *entry;

	while ((entry = pack_next(&reader)) != NULL)
	{
		checksum_add(&checksum, pack_entry_checksum(
									entry, sketch_decode(entry->sketch, entry->sketch_length)));
		sketch_merge_checksummed(merged, entry->sketch, entry->sketch_length);
	}
	stop_catching_failures();

	pack_append_checksummed(&pack, (PackEntry){0}, merged, checksum);
	reader = pack_open(pack.bytes, pack.length);
	entry = pack_next(&reader);
	question_sketch(sketch_decode(entry->sketch, entry->sketch_length));
}

static void
check_tags(PackReader reader)
{
	Arity	  arity = {2, 3};
	TagBuffer buffer = {0};

	for (const PackEntry *entry; (entry = pack_next(&reader)) != NULL;)
	{
		Tags first;
		Tags second;

		tags_decode(arity, entry->label, &first);
		tags_decode(arity, tags_encode(arity, first.measure, first.labels, ALL_DIMENSIONS, &buffer),
					&second);
		CHECK(first.measure == second.measure, "storing changed a measure");
		for (int d = 0; d < arity.dimensions; d++)
			CHECK(label_compare(first.labels[d], second.labels[d]) == 0, "storing changed a label");
	}
}

void
fuzz_input(const uint8_t *bytes, size_t length)
{
	PackReader reader = pack_open(bytes, length);
	PackWriter copy = {0};

	for (const PackEntry *entry; (entry = pack_next(&reader)) != NULL;)
		pack_append(&copy, entry);
	stop_catching_failures();
	check_same_entries(pack_open(bytes, length), pack_open(copy.bytes, copy.length));

	/* A pack does not vouch for its tags or its sketches, and the first to fail ends the try. */
	catch_next_failure();
	if (length % 4 == 0)
		check_tags(pack_open(bytes, length));
	else
		merge_entries(pack_open(bytes, length));
}
