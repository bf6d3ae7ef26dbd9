/* Rebuilding dirty keys: erase them, then capture their rows again as a writer would. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"

static void
delete_leaves(const Stream *stream, Layer layer, WindowRange leaves)
{
	blocks_delete(stream, layer, stream->coarse_width,
				  range_intersection(leaves, windows_before(stream->coarsened_before)));
	blocks_delete(stream, layer, 1, leaves);
}

static void
erase_windows(Maintenance *work, WindowRange leaves)
{
	const Stream *stream = work->stream;
	ListCell	 *cell;

	foreach (cell, leaf_layers(work))
	{
		note_changed_leaves(work, lfirst_int(cell), leaves);
		delete_leaves(stream, lfirst_int(cell), leaves);
	}
	formers_erase(work, leaves);
	if (leaves.end > stream->detail_from)
		detail_delete(stream, leaves);
	gaps_clear(stream, leaves);
	if (leaves.first <= stream->expired_before && leaves.end == AFTER_ALL_WINDOWS)
	{
		places_save(work->places);
		places_delete(stream);
	}
}

/* The keys are those of one leaf. */
static void
erase_keys(Maintenance *work, const DirtySet *dirty, const DirtyKey *keys, size_t count)
{
	WindowRange leaf = keys[0].leaf;
	CellId	   *cells = HOST_ARRAY(CellId, count);

	for (size_t i = 0; i < count; i++)
	{
		cells[i] = keys[i].cell;
		note_changed_key(work, CELL_LAYER, leaf, cells[i]);
	}
	detail_erase_keys(work->stream, dirty, leaf, (CellList){cells, count});
	block_update(&(TierBlock){.stream = work->stream, .layer = CELL_LAYER, .windows = leaf},
				 (CellList){cells, count}, NULL, 0);
	host_free(cells);
}

typedef struct Recapture
{
	Maintenance *work;
	Writer		*writer;
} Recapture;

static bool
capture_again(void *context, const Reading *reading)
{
	const Recapture *recapture = context;

	writer_add(recapture->writer, reading);
	recapture->work->rows_read++;
	return true;
}

void
erase_dirty(Maintenance *work, const DirtySet *dirty)
{
	WindowRange leaf;

	for (size_t i = 0; i < dirty->range_count; i++)
		erase_windows(work, dirty->ranges[i]);
	for (size_t first = 0, end = 0; dirty->keys != NULL && dirty_next_leaf(dirty, &end, &leaf);
		 first = end)
		erase_keys(work, dirty, dirty->keys + first, end - first);
}

SkipCounts
rebuild_dirty(Maintenance *work, const DirtySet *dirty, const char *activity)
{
	Writer	  *writer = writer_open(work->stream->id);
	SkipCounts skipped;

	erase_dirty(work, dirty);
	renew_rollups(work, dirty, true);
	skipped = read_dirty_rows(work->stream, dirty, NULL, activity, capture_again,
							  &(Recapture){work, writer});
	gaps_record(&skipped.gaps, work->stream);
	writer_flush(writer);
	return skipped;
}

typedef struct Replacement
{
	const Stream	  *stream;
	Writer			  *writer;
	Reloaded		   outcome;
	int64			   former[MAX_MEASURES];
	const List		  *shapes;
	const FormerShape *shape; /* the one that is being read, if it is not the present one */
} Replacement;

/* Leaves of all shapes are known by their times. */
static MapKey
leaf_key(const Stream *shape, int64 window)
{
	Period leaf = stream_period(shape, stream_leaf(shape, window));

	return (MapKey){.window = leaf.start, .revises = leaf.end};
}

static const Stream *
shape_being_read(const Replacement *replacement)
{
	return replacement->shape != NULL ? &replacement->shape->stream : replacement->stream;
}

static void
note_held(Replacement *replacement, int64 window, Label stored, int64 count)
{
	MapKey leaf = leaf_key(shape_being_read(replacement), window);
	Tags   tags;

	if (replacement->shape == NULL)
		tags_decode(replacement->stream->arity, stored, &tags);
	else if (!tags_from_former(replacement->shape, stored, &tags))
		return;
	replacement->former[tags.measure] += count;
	map_entry(replacement->outcome.leaves, &leaf)->count |= LEAF_HAD_READINGS;
}

static void
note_found(const Replacement *replacement, const Stream *shape, const Reading *reading)
{
	MapKey leaf = leaf_key(shape, stream_window_at(shape, reading->time));

	if (reading->present != 0)
		map_entry(replacement->outcome.leaves, &leaf)->count |= LEAF_HAS_ROWS;
}

static void
note_entry(void *replacement, WindowRange leaf, const PackEntry *entry)
{
	SketchLoss loss;
	int64	   count = sketch_encoded_count(entry->sketch, entry->sketch_length, &loss);

	note_held(replacement, leaf.first, entry->label, count - loss.extra);
}

static void
note_value(void *replacement, int64 window, CellId cell, Label tags, double value)
{
	note_held(replacement, window, tags, 1);
}

static bool
note_run(void *replacement, const CellRun *run)
{
	run_visit_values(shape_being_read(replacement), run, note_value, replacement);
	return true;
}

static bool
capture_replacement(void *context, const Reading *reading)
{
	Replacement *replacement = context;

	note_found(replacement, replacement->stream, reading);
	foreach_ptr (const FormerShape, shape, replacement->shapes)
		note_found(replacement, &shape->stream, reading);
	replacement->outcome.readings += reading->present != 0;
	writer_add(replacement->writer, reading);
	return true;
}

int64
first_emptied_leaf(const Stream *stream, const SketchMap *leaves)
{
	MapEntry **sorted = map_sorted(leaves);

	for (size_t i = 0; i < map_size(leaves); i++)
		if (sorted[i]->count == LEAF_HAD_READINGS)
			return stream_window_at(stream, sorted[i]->key.window);
	return AFTER_ALL_WINDOWS;
}

Reloaded
replace_leaves(Maintenance *work, WindowRange leaves)
{
	const Stream *stream = work->stream;
	Replacement	  replacement = {.stream = stream,
								 .writer = writer_open(stream->id),
								 .outcome = {.leaves = map_create(stream->epsilon)},
								 .shapes = former_shapes(stream)};
	DirtySet	  dirty = {.ranges = &leaves, .range_count = 1};
	SkipCounts	  skipped;

	descend(&(Descent){.stream = stream,
					   .top_level = LEAVES_ONLY,
					   .visit_entry = note_entry,
					   .visit_run = note_run,
					   .context = &replacement},
			leaves);
	foreach_ptr (const FormerShape, shape, replacement.shapes)
	{
		replacement.shape = shape;
		former_read(
			shape,
			(Descent){.visit_entry = note_entry, .visit_run = note_run, .context = &replacement},
			leaves_in_shape(stream, leaves, &shape->stream));
	}
	for (int m = 0; m < stream->arity.measures; m++)
		replacement.outcome.former_readings =
			Max(replacement.outcome.former_readings, replacement.former[m]);
	erase_dirty(work, &dirty);
	skipped = read_dirty_rows(stream, &dirty, NULL, "reload", capture_replacement, &replacement);
	gaps_record(&skipped.gaps, stream);
	writer_flush(replacement.writer);

	replacement.outcome.first_emptied = first_emptied_leaf(stream, replacement.outcome.leaves);
	return replacement.outcome;
}
