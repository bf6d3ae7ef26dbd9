/* A writer's readings as sketches. */
#include "postgres.h"

#include "miscadmin.h"

#include "stream/capture/sketched.h"

/* The readings of sqm_ingest have one measure and one label. */
void
sketched_add(SketchMap *sketches, CachedStream *cached, const Reading *reading)
{
	MapKey key = {.window = reading->window,
				  .revises = NOT_A_REVISION,
				  .cell = reading->cell,
				  .label = reading->labels[0]};
	List  *bordering = cached->monitors != NIL ? monitors_bordering(cached, reading->cell) : NIL;

	map_entry_add(map_sketched_entry(sketches, &key), reading->values[0]);
	key.label = NO_LABEL;
	foreach_ptr (Monitor, monitor, bordering)
	{
		key.layer = BORDER_LAYER(monitor);
		if (monitor_holds(monitor, reading))
			sketch_add(map_sketch(sketches, &key), reading->values[0]);
	}
}

static void
add_extra_value(void *sketches, int64 window, CellId cell, Label tags, double value)
{
	MapEntry *entry = map_sketched_entry(
		sketches,
		&(MapKey){.window = window, .revises = NOT_A_REVISION, .cell = cell, .label = tags});

	map_entry_add(entry, value);
	sketch_add_loss(entry->sketch, (SketchLoss){.extra = 1});
}

void
sketched_add_in_doubt(SketchMap *sketches, const Stream *stream, const Reading *reading)
{
	reading_visit_values(stream, reading, add_extra_value, sketches);
}

void
sketched_emit(const SketchMap *sketches, const CachedStream *cached, WindowRange windows,
			  PendingVisitor visit, void *context)
{
	size_t	   count = map_size(sketches);
	MapEntry **entries = map_sorted(sketches);
	PackWriter pack = {0};

	for (size_t i = 0; i < count; i++)
	{
		const MapKey *key = &entries[i]->key;

		if (!range_holds(windows, key->window))
			continue;
		CHECK_FOR_INTERRUPTS();
		map_entry_pack(entries[i], &pack);
		if (i + 1 < count && entries[i + 1]->key.window == key->window &&
			entries[i + 1]->key.revises == key->revises)
			continue;
		visit(context, &(PendingRow){key->window, cached->last_layer, key->revises, 0, pack.bytes,
									 pack.length});
		pack.length = 0;
	}
	host_free(pack.bytes);
	host_free(entries);
}
