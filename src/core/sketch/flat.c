/* Between a sketch and its flat summary. */
#include "core/sketch/flat.h"

Sketch *
flat_thaw(const FlatSummary *summary, double epsilon)
{
	Sketch *sketch = sketch_create(epsilon);

	if (summary != NULL)
	{
		sketch->count = summary->count;
		sketch->sum = summary->sum;
		sketch->entry_count = summary->entry_count;
		sketch->entry_capacity = summary->entry_capacity;
		sketch->entries = memcpy(HOST_ARRAY(Entry, summary->entry_capacity), summary->entries,
								 summary->entry_count * sizeof(Entry));
	}
	return sketch;
}

bool
flat_can_hold(const Sketch *sketch)
{
	return sketch->loss.extra == 0 && sketch->loss.missing == 0 && sketch->loss.variance == 0 &&
		   sketch->withheld == 0;
}

size_t
flat_prepare(Sketch *sketch)
{
	if (sketch->step_count > 0)
		summary_absorb_steps(sketch, false);
	if (sketch->value_count > 0)
		summary_absorb_values(sketch, false);
	return sizeof(FlatSummary) + sketch->entry_capacity * sizeof(Entry);
}

void
flat_freeze(const Sketch *sketch, FlatSummary *summary)
{
	summary->count = sketch->count;
	summary->sum = sketch->sum;
	summary->entry_count = sketch->entry_count;
	summary->entry_capacity = sketch->entry_capacity;
	if (sketch->entry_count > 0)
		memcpy(summary->entries, sketch->entries, sketch->entry_count * sizeof(Entry));
}
