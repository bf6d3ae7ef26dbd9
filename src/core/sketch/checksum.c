/* The checksum of an exact sketch. */
#include "core/sketch/checksum.h"
#include "core/sketch/summary.h"

bool
sketch_is_exact(Sketch *sketch)
{
	sketch_flush(sketch);
	return summary_is_exact(sketch->entries, sketch->entry_count) &&
		   (!has_doubt(sketch) || sketch_is_exact(sketch->doubtful));
}

Checksum
sketch_checksum(Sketch *sketch)
{
	Checksum checksum = {0};

	if (!sketch_is_exact(sketch))
		return checksum;
	if (has_doubt(sketch))
		checksum = sketch_checksum(sketch->doubtful);
	for (size_t i = 0; i < sketch->entry_count; i++)
	{
		Step step = entry_step(sketch->entries, i);

		checksum_add(&checksum, checksum_of_key(step.key, step.least));
	}
	return checksum;
}
