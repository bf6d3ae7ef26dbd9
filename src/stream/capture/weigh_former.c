/* Comparing late readings with what a stream's former shapes hold of their time. */
#include "postgres.h"

#include "core/grid/regrid.h"
#include "stream/capture/late_log.h"

/* Its sketches are keyed by what both shapes know: the larger cell, and the shared columns. */
struct FormerLeaf
{
	const FormerShape *shape;
	SketchMap		  *sketches;
	int64			   readings;
	TagBuffer		   tags;
};

/* A cell can lie across four of the larger ones, unless one size is a multiple of the other. */
#define MAX_SHARED_KEYS 4

static int
shared_keys(FormerLeaf *leaf, CellId cell, double cell_size, const Tags *tags, MapKey *keys)
{
	const Stream *former = &leaf->shape->stream;
	CellRange	  cells = regrid(cells_of_square(0, cell), cell_size,
								 Max(former->cell_size, former->successor->cell_size));
	Label		  label = tags_encode(former->successor->arity, tags->measure, tags->labels,
									  shared_dimensions(leaf->shape), &leaf->tags);
	int			  count = 0;

	for (int32 column = cells.min_column; column <= cells.max_column; column++)
		for (int32 row = cells.min_row; row <= cells.max_row && count < MAX_SHARED_KEYS; row++)
			keys[count++] = (MapKey){.cell = cell_at(column, row), .label = label};
	return count;
}

/* There are none for a measure that the stream no longer has. */
static int
keys_of_stored(FormerLeaf *leaf, CellId cell, Label stored, MapKey *keys)
{
	Tags tags;

	return tags_from_former(leaf->shape, stored, &tags)
			   ? shared_keys(leaf, cell, leaf->shape->stream.cell_size, &tags, keys)
			   : 0;
}

static void
take_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	FormerLeaf *leaf = context;
	MapKey		keys[MAX_SHARED_KEYS];
	int			count = keys_of_stored(leaf, entry->cell, entry->label, keys);

	for (int i = 0; i < count; i++)
		sketch_merge_encoded(map_sketch(leaf->sketches, &keys[i]), entry->sketch,
							 entry->sketch_length);
	leaf->readings +=
		count > 0 ? sketch_encoded_count(entry->sketch, entry->sketch_length, &(SketchLoss){0}) : 0;
}

static void
take_value(void *context, int64 window, CellId cell, Label tags, double value)
{
	FormerLeaf *leaf = context;
	MapKey		keys[MAX_SHARED_KEYS];
	int			count = keys_of_stored(leaf, cell, tags, keys);

	for (int i = 0; i < count; i++)
		sketch_add(map_sketch(leaf->sketches, &keys[i]), value);
	leaf->readings += count > 0;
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
		*readings += leaf->readings;
		leaves = lappend(leaves, leaf);
	}
	return leaves;
}

bool
former_leaves_gather(List *leaves, const MapKey *late, Sketch *held)
{
	bool lacks_measure = false;

	foreach_ptr (FormerLeaf, leaf, leaves)
	{
		const Stream *stream = leaf->shape->stream.successor;
		Tags		  tags;
		MapKey		  keys[MAX_SHARED_KEYS];

		tags_decode(stream->arity, late->label, &tags);
		for (int i = shared_keys(leaf, late->cell, stream->cell_size, &tags, keys); i-- > 0;)
		{
			const MapEntry *entry = map_find(leaf->sketches, &keys[i]);

			if (entry != NULL)
				sketch_merge(held, entry->sketch);
		}
		lacks_measure |= leaf->readings > 0 && !(shared_measures(leaf->shape) >> tags.measure & 1);
	}
	return lacks_measure;
}
