/* Stored sketches. Whatever is made from one that was accepted must be accepted too. */
#include "fuzz.h"

void
fuzz_seeds(void)
{
	for (int number = 0; number < 70; number++)
	{
		Sketch *sketch = varied_sketch(number);
		Stored	stored = store_sketch(sketch);

		add_seed(stored.bytes, stored.length);
		sketch_merge_doubtful(sketch, varied_sketch(number + 1));
		stored = store_sketch(sketch);
		add_seed(stored.bytes, stored.length);
	}
}

static void
question_and_store(Sketch *sketch)
{
	Stored	stored = store_sketch(sketch);
	Sketch *read = sketch_decode(stored.bytes, stored.length);

	question_sketch(sketch);
	CHECK(sketch_count(read) == sketch_count(sketch), "storing changed the count");
	CHECK(sketch_doubtful_count(read) == sketch_doubtful_count(sketch),
		  "storing changed the doubt");
	if (sketch_count(sketch) > 0)
		CHECK(compare_readings(sketch_quantile(read, 0.5), sketch_quantile(sketch, 0.5)) == 0,
			  "storing changed the median");
}

void
fuzz_input(const uint8_t *bytes, size_t length)
{
	Sketch *sketch = sketch_decode(bytes, length);
	Sketch *other;

	stop_catching_failures();
	CHECK(sketch_encoded_count(bytes, length, NULL) == sketch_count(sketch), "two counts");
	question_and_store(sketch);

	other = sketch_of((double[]){-1, 0, 2.5, 1e300}, 4, length % 2 ? 0.001 : 0.3);
	for (int copy = 0; copy < 3 && can_merge(other, sketch); copy++)
	{
		int64_t before = sketch_count(other);

		if (copy == 1)
			sketch_merge(other, sketch);
		else
			sketch_merge_encoded(other, bytes, length);
		CHECK(sketch_count(other) == before + sketch_count(sketch), "the merge lost readings");
	}
	question_and_store(other);

	other = sketch_create(SKETCH_DEFAULT_EPSILON);
	sketch_merge_encoded_doubtful(other, bytes, length);
	CHECK(sketch_doubtful_count(other) == sketch_count(sketch), "some readings stayed sure");
	question_and_store(other);

	other = sketch_copy(sketch);
	sketch_forget_doubt(other);
	CHECK(store_sketch(other).bytes[0] == 1, "doubt was not forgotten");
	question_and_store(other);

	if (sketch_count(sketch) < INT64_MAX)
		sketch_add(sketch, 1);
	sketch_compact(sketch, SKETCH_MAX_EPSILON);
	question_and_store(sketch);
}
