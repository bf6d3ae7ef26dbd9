/* Comparing late readings with what a stream's former shapes hold of their time. */
#include "postgres.h"

#include "core/grid/regrid.h"
#include "stream/capture/late_log.h"

/* Its sketches are keyed by what both shapes know: the larger cell, and the shared columns. */
struct FormerLeaf
{
	const FormerShape *shape;
	SketchMap		  *sketches;
	TagBuffer		   tags;
};

static MapKey
shared_key(FormerLeaf *leaf, CellId cell, double cell_size, const Tags *tags)
{
	const Stream *former = &leaf->shape->stream;
	CellRange	  cells = regrid(cells_of_square(0, cell), cell_size,
								 Max(former->cell_size, former->successor->cell_size));

	return (MapKey){.cell = cell_at(cells.min_column, cells.min_row),
					.label = tags_encode(former->successor->arity, tags->measure, tags->labels,
										 shared_dimensions(leaf->shape), &leaf->tags)};
}

/* NULL for a measure that the stream no longer has. */
static Sketch *
sketch_of(FormerLeaf *leaf, CellId cell, Label stored)
{
	Tags   tags;
	MapKey key;

	if (!tags_from_former(leaf->shape, stored, &tags))
		return NULL;
	key = shared_key(leaf, cell, leaf->shape->stream.cell_size, &tags);
	return map_sketch(leaf->sketches, &key);
}

static void
take_entry(void *leaf, WindowRange windows, const PackEntry *entry)
{
	Sketch *sketch = sketch_of(leaf, entry->cell, entry->label);

	if (sketch != NULL)
		sketch_merge_encoded(sketch, entry->sketch, entry->sketch_length);
}

static void
take_value(void *leaf, int64 window, CellId cell, Label tags, double value)
{
	Sketch *sketch = sketch_of(leaf, cell, tags);

	if (sketch != NULL)
		sketch_add(sketch, value);
}

static bool
take_run(void *leaf, const CellRun *run)
{
	run_visit_values(&((FormerLeaf *) leaf)->shape->stream, run, take_value, leaf);
	return true;
}

List *
former_leaves_read(const Stream *stream, WindowRange windows, int64 *readings)
{
	List *leaves = NIL;

	foreach_ptr (const FormerShape, shape, former_shapes(stream))
	{
		FormerLeaf *leaf = palloc(sizeof(FormerLeaf));

		*leaf = (FormerLeaf){.shape = shape, .sketches = map_create(shape->stream.epsilon)};
		former_read(shape,
					(Descent){.visit_entry = take_entry, .visit_run = take_run, .context = leaf},
					leaves_in_shape(stream, windows, &shape->stream));
		*readings += count_readings(leaf->sketches);
		leaves = lappend(leaves, leaf);
	}
	return leaves;
}

Subset
former_leaves_compare(List *leaves, const MapEntry *late, Subset found)
{
	foreach_ptr (FormerLeaf, leaf, leaves)
	{
		const Stream *stream = leaf->shape->stream.successor;
		Tags		  tags;
		MapKey		  key;
		MapEntry	 *held;
		Subset		  subset = {0};

		tags_decode(stream->arity, late->key.label, &tags);
		key = shared_key(leaf, late->key.cell, stream->cell_size, &tags);
		held = map_find(leaf->sketches, &key);
		if (held != NULL)
			subset = sketch_subset(late->sketch, held->sketch);

		/* An added measure tells nothing of whether its row is new. */
		found.is_possible |=
			subset.is_possible ||
			(map_size(leaf->sketches) > 0 && !(shared_measures(leaf->shape) >> tags.measure & 1));
		found.shares_value |= subset.shares_value;
		found.shares_rare_value |= subset.shares_rare_value;
	}
	return found;
}
