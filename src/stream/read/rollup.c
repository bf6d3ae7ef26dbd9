/* Making and reading the rollups of monitors. */
#include "postgres.h"

#include "core/edge/planning/border.h"
#include "stream/read/rollup.h"
#include "stream/read/gather.h"

static void
merge_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	Rollup *rollup = context;

	if (entry->layer != CELL_LAYER ||
		selection_relate(&rollup->selection, entry->cell, entry->label) == CELL_COVERED)
		sketch_merge_encoded(rollup->into, entry->sketch, entry->sketch_length);
}

static void
miss_if_border(Rollup *rollup, const PackEntry *entry)
{
	SketchLoss loss;
	int64	   held;

	if (selection_relate(&rollup->selection, entry->cell, entry->label) != CELL_BORDER)
		return;
	held = sketch_encoded_count(entry->sketch, entry->sketch_length, &loss);
	sketch_add_loss(rollup->into, (SketchLoss){.missing = held + loss.missing});
}

void
rollup_pending_row(void *context, const PendingRow *row)
{
	Rollup			*rollup = context;
	PackReader		 pack = pack_open(row->pack, row->length);
	const PackEntry *entry;

	/* Not so for our own writes, if monitors were redefined after our snapshot. */
	bool has_borders = row->last_layer == rollup->stream->last_layer;

	while ((entry = pack_next(&pack)) != NULL)
	{
		if ((entry->layer != CELL_LAYER &&
			 !(has_borders && entry->layer == BORDER_LAYER(rollup->monitor))) ||
			dirty_has(rollup->dirty, row->window, entry->cell))
			continue;
		merge_entry(rollup, (WindowRange){row->window, row->window + 1}, entry);
		if (!has_borders)
			miss_if_border(rollup, entry);
	}
}

static void
rollup_layer(Rollup *rollup, Layer layer, WindowRange leaves)
{
	BlockRead read = {.stream = rollup->stream,
					  .layer = layer,
					  .cells = layer == CELL_LAYER ? selection_span(&rollup->selection) : ALL_CELLS,
					  .dirty = rollup->dirty,
					  .visit = merge_entry,
					  .context = rollup};

	blocks_read(&read, leaves);
}

void
rollup_stored_leaf(Rollup *rollup, WindowRange leaf)
{
	rollup_layer(rollup, CELL_LAYER, leaf);
	rollup_layer(rollup, BORDER_LAYER(rollup->monitor), leaf);
}

static bool
add_dirty_reading(void *context, const Reading *reading)
{
	Rollup *rollup = context;

	if (selection_holds(&rollup->selection, reading))
		sketch_add(rollup->into, reading->value);
	return true;
}

/* A dirty key invalidates its leaf's rollup. The leaf's other keys still come from their sketches.
 */
static void
rollup_leaves(Rollup rollup, WindowRange leaves)
{
	DirtySet	dirty = read_dirty(rollup.stream, leaves, &rollup.selection);
	WindowRange leaf;

	rollup.dirty = &dirty;
	rollup_layer(&rollup, ROLLUP_LAYER(rollup.monitor), leaves);
	for (size_t position = 0; dirty_next_leaf(&dirty, &position, &leaf);)
		rollup_stored_leaf(&rollup, leaf);
	read_pending(rollup.stream, leaves, rollup_pending_row, &rollup);
	read_dirty_rows(rollup.stream, &dirty, NULL, add_dirty_reading, &rollup);
}

/* Sealed leaves that the period cuts through can only be taken whole or left out. */
static void
add_cut_leaves(Sketch *into, Sketch **leaves, int count)
{
	double volumes[MAX_SPANS];
	bool   included[MAX_SPANS];

	for (int i = 0; i < count; i++)
		volumes[i] = (double) (sketch_count(leaves[i]) + sketch_loss(leaves[i]).missing);
	border_least_error((double) (sketch_count(into) - sketch_loss(into).extra), volumes, count,
					   included);
	for (int i = 0; i < count; i++)
	{
		int64	   held = sketch_count(leaves[i]);
		SketchLoss loss = sketch_loss(leaves[i]);

		if (included[i])
			sketch_merge(into, leaves[i]);
		sketch_add_loss(into, included[i] ? (SketchLoss){.extra = held - loss.extra}
										  : (SketchLoss){.missing = held + loss.missing});
	}
}

void
rollup_period(Sketch *into, Monitor *monitor, const Stream *stream, Period period)
{
	Rollup rollup = {
		.stream = stream, .monitor = monitor, .selection = monitor_selection(monitor, stream)};
	Span	spans[MAX_SPANS];
	int		span_count = split_period(stream, period, spans);
	Sketch *cut[MAX_SPANS];
	int		cut_count = 0;

	for (const Span *span = spans; span < spans + span_count; span++)
	{
		if (span->is_partial && !span->is_sealed)
		{
			Period leaf = stream_period(stream, span->leaves);
			Period part = {Max(leaf.start, period.start), Min(leaf.end, period.end)};

			gather_into(into, (Gathering){.stream = stream,
										  .selection = &rollup.selection,
										  .period = part,
										  .bound = stream->epsilon});
			continue;
		}
		rollup.into = into;
		if (span->is_partial)
			rollup.into = cut[cut_count++] = sketch_create(stream->epsilon);
		rollup_leaves(rollup, span->leaves);
	}
	if (cut_count > 0)
		add_cut_leaves(into, cut, cut_count);
}
