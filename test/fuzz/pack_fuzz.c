/* The packs in which a stream keeps its sketches. */
#include "core/storage/pack.h"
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
				&pack, i / 2 - 1, cell_at(i * number, -1000 * i),
				i % 3 ? NO_LABEL : (Label){"bus", number % 4}, sketch,
				(Checksum){random_mix(number), number % 2 * sketch_count(sketch)});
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
				  first->has_checksum == second->has_checksum &&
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

	pack_append_checksummed(&pack, CELL_LAYER, 0, NO_LABEL, merged, checksum);
	reader = pack_open(pack.bytes, pack.length);
	entry = pack_next(&reader);
	question_sketch(sketch_decode(entry->sketch, entry->sketch_length));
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

	/* A pack does not vouch for its sketches: they are checked as they are merged. */
	catch_next_failure();
	merge_entries(pack_open(bytes, length));
}
