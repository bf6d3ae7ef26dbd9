/* All that a stream holds for a reader. */
#include "postgres.h"

#include "stream/capture/writer.h"
#include "stream/query/entries.h"

typedef struct MarkReader
{
	const Stream	*stream;
	WindowRange		 leaves;
	const Selection *selection;
	DirtySet		 dirty;
} MarkReader;

static void
take_marks(void *context, WindowRange windows, const CellId *cells, size_t count)
{
	MarkReader *reader = context;
	WindowRange leaves = stream_leaves(reader->stream, range_intersection(windows, reader->leaves));

	if (range_is_empty(leaves))
		return;
	if (count == 0)
		dirty_add_range(&reader->dirty, leaves);
	for (size_t i = 0; i < count; i++)
		if (selection_relate_cell(reader->selection, cells[i]) != CELL_OUTSIDE)
			dirty_add_key(&reader->dirty, leaves, cells[i]);
}

DirtySet
read_dirty(const Stream *stream, WindowRange leaves, const Selection *selection)
{
	MarkReader reader = {.stream = stream,
						 .leaves =
							 range_intersection(leaves, windows_from(stream_unsealed_from(stream))),
						 .selection = selection};

	if (!range_is_empty(reader.leaves))
	{
		marks_read(stream, reader.leaves, take_marks, &reader);
		writers_read_marks(stream, reader.leaves, take_marks, &reader);
		dirty_finish(&reader.dirty);
	}
	return reader.dirty;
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
		reader->visit(reader->context, row);
}

void
read_pending(const Stream *stream, WindowRange windows, PendingVisitor visit, void *context)
{
	PendingReader reader = {stream, visit, context};

	pending_read(stream, windows, pass_on_if_counted, &reader);
	writers_read(stream, windows, pass_on_if_counted, &reader);
}

static void
take_pending_cells(void *context, const PendingRow *row)
{
	const BlockRead *read = context;
	WindowRange		 leaf = stream_leaf(read->stream, row->window);
	PackReader		 pack = pack_open(row->pack, row->length);
	const PackEntry *entry;

	while ((entry = pack_next(&pack)) != NULL)
		if (entry->layer == CELL_LAYER && !dirty_has(read->dirty, row->window, entry->cell))
			read->visit(read->context, leaf, entry);
}

void
read_cells(const BlockRead *read, WindowRange leaves)
{
	blocks_read(read, leaves);
	read_pending(read->stream, leaves, take_pending_cells, (void *) read);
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

int64
read_dirty_rows(const Stream *stream, const DirtySet *dirty, const char *activity,
				ReadingVisitor visit, void *context)
{
	DirtyRowReader reader = {dirty, visit, context};
	SourceScan	   scan = {
			.stream = stream, .activity = activity, .visit = pass_on_if_dirty, .context = &reader};

	if (dirty_is_empty(dirty))
		return 0;
	source_scan_dirty_keys(&scan, dirty);
	source_scan(&scan);
	return scan.skipped;
}
