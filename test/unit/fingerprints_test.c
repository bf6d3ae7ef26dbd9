/* Fingerprints are taken as from a plain list, each once. */
#include "core/random.h"
#include "core/storage/fingerprints.h"
#include "harness.h"

#define PLACES 40
#define CONTENTS 4

/* The places have both signs. */
static uint64_t
print_of(size_t place, size_t content)
{
	return random_mix(place + 1) / CONTENTS * CONTENTS + content;
}

static void
check_takes(Fingerprints *set, const int (*added)[CONTENTS], Random *random)
{
	int taken[PLACES][CONTENTS] = {0};

	fingerprints_rewind(set);
	for (size_t i = 0; i < 2 * set->count + 10; i++)
	{
		size_t place = random_below(random, PLACES);
		size_t content = random_below(random, CONTENTS);
		bool   takes_any = random_below(random, 2);
		size_t found = takes_any ? 0 : content;

		while (takes_any && found + 1 < CONTENTS && taken[place][found] == added[place][found])
			found++;
		CHECK(fingerprints_take(set, print_of(place, content), takes_any ? CONTENTS - 1 : 0) ==
				  (taken[place][found] < added[place][found]),
			  "take %zu of %zu differs", i, set->count);
		taken[place][found] += taken[place][found] < added[place][found];
	}
}

static void
each_is_taken_once(void)
{
	static const int counts[] = {0, 1, 100, 3000};
	Random			 random = random_from_seed(1);
	size_t			 before = bytes_allocated();
	Fingerprints	 set = {0};

	for (int trial = 0; trial < 4; trial++)
	{
		int added[PLACES][CONTENTS] = {0};

		for (int i = 0; i < counts[trial]; i++)
		{
			size_t place = random_below(&random, PLACES);
			size_t content = random_below(&random, CONTENTS);

			fingerprints_add(&set, print_of(place, content));
			added[place][content]++;
		}
		for (int pass = 0; pass < 2; pass++)
			check_takes(&set, (const int(*)[CONTENTS]) added, &random);
		fingerprints_free(&set);
		CHECK(bytes_allocated() == before, "memory is left");
	}
}

int
main(void)
{
	RUN(each_is_taken_once);
	return 0;
}
