/* Reading detail, stored or pending, as runs of cells. */
#include "postgres.h"

#include "stream/store/detail_rows.h"

static void
pass_run(DetailRead *read, CellRun *run)
{
	read->cost += READING_COST * run->count * run->chunk->measure_count;
	if (run->count > 0 && !read->is_stopped)
		read->is_stopped = !read->visit(read->context, run);
	run->count = 0;
}

void
detail_read_chunk(void *context, int64 window, const Chunk *chunk)
{
	static uint64 chunks_read = 0;
	DetailRead	 *read = context;
	bool		  has_dirty_keys =
		read->dirty != NULL && dirty_touches(read->dirty, (WindowRange){window, window + 1});
	CellRun		   run = {.chunk = chunk, .chunk_number = ++chunks_read, .window = window};
	ChunkDirectory directory;

	read->cost += ROW_COST;
	chunk_directory(chunk, &directory);
	for (size_t number = 0; number < chunk->cell_count; number++)
	{
		CellId		 cell = directory.cells[number];
		CellRelation relation = filter_relate(&read->filter, cell);

		if (has_dirty_keys && dirty_has(read->dirty, window, cell))
			relation = CELL_OUTSIDE;
		if (!(read->joins_covered && relation == CELL_COVERED && run.relation == CELL_COVERED))
		{
			pass_run(read, &run);
			run.cell = cell;
			run.relation = relation;
			run.first = directory.starts[number];
		}
		if (relation != CELL_OUTSIDE)
			run.count += directory.starts[number + 1] - directory.starts[number];
	}
	pass_run(read, &run);
}

static bool
read_stored(void *context, TableCursor *cursor)
{
	DetailRead *read = context;
	Chunk		chunk;

	open_stored_chunk(read->stream, cursor, &chunk);
	detail_read_chunk(read, cursor->numbers[DETAIL_WINDOW], &chunk);
	return !read->is_stopped;
}

void
detail_read(DetailRead *read, WindowRange windows)
{
	scan_detail(read->stream, windows, &read->filter, read_stored, read);
}

void
pending_visit_chunks(const Stream *stream, const PendingRow *row, const DirtySet *dirty,
					 ChunkVisitor visit, void *context)
{
	ByteReader pending = pending_open(row->pack, row->length);
	Chunk	   chunk;

	/* So a rebuild gets past a row that is damaged. */
	for (size_t i = 0; dirty != NULL && i < dirty->range_count; i++)
		if (range_holds(dirty->ranges[i], row->window))
			return;
	while (open_pending_chunk(stream, &pending, &chunk))
		visit(context, row->window, &chunk);
}
