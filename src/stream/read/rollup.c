/* Making and reading the folds of monitors. */
#include "postgres.h"

#include "core/edge/planning/border.h"
#include "stream/read/rollup.h"
#include "stream/read/gather.h"

static void
merge_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	Folding *folding = context;

	if (entry->layer != CELL_LAYER ||
		selection_relate(&folding->selection, entry->cell, entry->label) == CELL_COVERED)
		sketch_merge_encoded(folding->into, entry->sketch, entry->sketch_length);
}

static void
miss_if_border(Folding *folding, const PackEntry *entry)
{
	SketchLoss loss;
	int64	   held;

	if (selection_relate(&folding->selection, entry->cell, entry->label) != CELL_BORDER)
		return;
	held = sketch_encoded_count(entry->sketch, entry->sketch_length, &loss);
	sketch_add_loss(folding->into, (SketchLoss){.missing = held + loss.missing});
}

void
fold_pending_row(void *context, const PendingRow *row)
{
	Folding			*folding = context;
	PackReader		 pack = pack_open(row->pack, row->length);
	const PackEntry *entry;

	/* Not so for our own writes, if monitors were redefined after our snapshot. */
	bool has_borders = row->last_layer == folding->stream->last_layer;

	while ((entry = pack_next(&pack)) != NULL)
	{
		if ((entry->layer != CELL_LAYER &&
			 !(has_borders && entry->layer == BORDER_LAYER(folding->layer))) ||
			dirty_has(folding->dirty, row->window, entry->cell))
			continue;
		merge_entry(folding, (WindowRange){row->window, row->window + 1}, entry);
		if (!has_borders)
			miss_if_border(folding, entry);
	}
}

static void
fold_layer(Folding *folding, int32 layer, WindowRange leaves)
{
	BlockRead read = {.stream = folding->stream,
					  .layer = layer,
					  .cells =
						  layer == CELL_LAYER ? selection_span(&folding->selection) : ALL_CELLS,
					  .dirty = folding->dirty,
					  .visit = merge_entry,
					  .context = folding};

	blocks_read(&read, leaves);
}

void
fold_stored_leaf(Folding *folding, WindowRange leaf)
{
	fold_layer(folding, CELL_LAYER, leaf);
	fold_layer(folding, BORDER_LAYER(folding->layer), leaf);
}

static bool
add_dirty_reading(void *context, const Reading *reading)
{
	Folding *folding = context;

	if (selection_holds(&folding->selection, reading))
		sketch_add(folding->into, reading->value);
	return true;
}

/* A dirty key voids its leaf's fold. The leaf's other keys still come from their sketches. */
static void
fold_leaves(Folding folding, WindowRange leaves)
{
	DirtySet	dirty = read_dirty(folding.stream, leaves, &folding.selection);
	WindowRange leaf;

	folding.dirty = &dirty;
	fold_layer(&folding, folding.layer, leaves);
	for (size_t position = 0; dirty_next_leaf(&dirty, &position, &leaf);)
		fold_stored_leaf(&folding, leaf);
	read_pending(folding.stream, leaves, fold_pending_row, &folding);
	read_dirty_rows(folding.stream, &dirty, NULL, add_dirty_reading, &folding);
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
fold_period(Sketch *into, Monitor *monitor, const Stream *stream, Period period)
{
	Folding folding = {
		.stream = stream, .layer = monitor->layer, .selection = monitor_selection(monitor, stream)};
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
										  .selection = &folding.selection,
										  .period = part,
										  .bound = stream->epsilon});
			continue;
		}
		folding.into = into;
		if (span->is_partial)
			folding.into = cut[cut_count++] = sketch_create(stream->epsilon);
		fold_leaves(folding, span->leaves);
	}
	if (cut_count > 0)
		add_cut_leaves(into, cut, cut_count);
}
