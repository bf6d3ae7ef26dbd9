/* All that a stream holds for a reader. */
#include "postgres.h"

#include "stream/capture/capture.h"
#include "stream/read/entries.h"
#include "stream/store/shard_doubt.h"

typedef struct InvalidationReader
{
	const Stream *stream;
	WindowRange	  leaves;
	Area		 *area;
	DirtySet	  dirty;
} InvalidationReader;

static void
take_invalidations(void *context, WindowRange windows, const CellId *cells, size_t count)
{
	InvalidationReader *reader = context;
	WindowRange leaves = stream_leaves(reader->stream, range_intersection(windows, reader->leaves));

	if (range_is_empty(leaves))
		return;
	if (count == 0)
		dirty_add_range(&reader->dirty, leaves);
	for (size_t i = 0; i < count; i++)
		if (area_relate(reader->area, 0, cells[i]) != CELL_OUTSIDE)
			dirty_add_key(&reader->dirty, leaves, cells[i]);
}

DirtySet
read_invalidated(const Stream *stream, WindowRange leaves, Area *area)
{
	InvalidationReader reader = {
		.stream = stream,
		.leaves = range_intersection(leaves, windows_from(stream_unsealed_from(stream))),
		.area = area};

	if (!range_is_empty(reader.leaves))
	{
		if (stream->shard != NULL && stream->shard->is_stale)
			take_invalidations(&reader, reader.leaves, NULL, 0);
		invalidations_read(stream, reader.leaves, take_invalidations, &reader);
		writers_read_invalidations(stream, reader.leaves, take_invalidations, &reader);
		dirty_finish(&reader.dirty);
	}
	return reader.dirty;
}

static void
refuse_sealed(const Stream *stream, WindowRange leaves)
{
	if (!range_is_empty(range_intersection(leaves, stream_sealed_windows(stream))))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot read sealed windows of stream \"%s\" amid a write to its source",
					   stream->name),
				errhint("Read it in a later statement, or ask about unsealed time only."));
}

DirtySet
read_dirty(const Stream *stream, WindowRange leaves, Area *area)
{
	WindowRange unsealed = range_intersection(leaves, windows_from(stream_unsealed_from(stream)));
	DirtySet	dirty = read_invalidated(stream, leaves, area);

	/* Without its definition view a stream has no way to its source, and no way to know what it
	 * lacks. */
	if (!OidIsValid(stream->definition_view))
		stream_layout(stream);
	check_source_is_supported(stream);
	if (unsealed.first > leaves.first && capture_is_in_newer_shape(stream))
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not read stream \"%s\" due to a concurrent reshape", stream->name),
			errdetail("This transaction has written to a shape that is newer than its snapshot."),
			errhint("Try again."));
	if (capture_is_out_of_step(stream))
	{
		refuse_sealed(stream, leaves);
		dirty_add_range(&dirty, unsealed);
	}
	else if (!range_is_empty(unsealed))
		foreach_ptr (SourceRelation, relation, unfollowed_relations(stream))
		{
			WindowRange windows = relation->windows;

			dirty_add_range(&dirty, stream_leaves(stream, range_intersection(windows, unsealed)));
		}
	if (dirty.range_count > 0)
		dirty_finish(&dirty);
	return dirty;
}

typedef struct PendingReader
{
	const Stream  *stream;
	PendingVisitor visit;
	void		  *context;
} PendingReader;

static void
pass_on_if_counted(void *context, const PendingRow *row)
{
	const PendingReader *reader = context;

	if (pending_counts(reader->stream, row))
		shard_weigh_pending(reader->stream, row, false, reader->visit, reader->context);
}

void
read_pending(const Stream *stream, WindowRange windows, PendingVisitor visit, void *context)
{
	PendingReader reader = {stream, visit, context};

	pending_read(stream, windows, pass_on_if_counted, &reader);
	writers_read(stream, windows, pass_on_if_counted, &reader);
	late_read(stream, windows, pass_on_if_counted, &reader);
}

static void
note_readings(void *found, const PendingRow *row)
{
	*(bool *) found |= row->length > 0;
}

bool
has_pending_readings(const Stream *stream, WindowRange windows)
{
	bool found = false;

	read_pending(stream, windows, note_readings, &found);
	return found;
}

void
read_cells(Descent *descent, WindowRange leaves)
{
	descend(descent, leaves);
	read_pending(descent->stream, leaves, descend_into_pending, descent);
}

typedef struct DirtyRowReader
{
	const DirtySet *dirty;
	ReadingVisitor	visit;
	void		   *context;
} DirtyRowReader;

static bool
pass_on_if_dirty(void *context, const Reading *reading)
{
	const DirtyRowReader *reader = context;

	return !dirty_has(reader->dirty, reading->window, reading->cell) ||
		   reader->visit(reader->context, reading);
}

SkipCounts
read_dirty_rows(const Stream *stream, const DirtySet *dirty, Area *area, const char *activity,
				ReadingVisitor visit, void *context)
{
	DirtyRowReader reader = {dirty, visit, context};
	SourceScan	   scan = {
			.stream = stream, .activity = activity, .visit = pass_on_if_dirty, .context = &reader};
	CellId corners[2];

	if (dirty_is_empty(dirty))
		return (SkipCounts){0};
	source_scan_dirty_keys(&scan, dirty);
	if (scan.cell_count == 0 && area != NULL)
	{
		CellRange extent = area_extent(area);

		corners[0] = cell_at(extent.min_column, extent.min_row);
		corners[1] = cell_at(extent.max_column, extent.max_row);
		scan.cells = corners;
		scan.cell_count = lengthof(corners);
		scan.cells_are_corners = true;
	}
	source_scan(&scan);
	return (SkipCounts){scan.skipped, scan.skipped - scan.skipped_for[SKIP_NULL_VALUE], scan.gaps};
}
