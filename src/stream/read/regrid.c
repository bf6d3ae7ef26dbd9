/*
 * Gathering by the cells of another grid than the store's: for a former shape, or for a coordinator
 * that has another cell size.
 *
 * A reading with a position goes to its own cell there, and so does a sketch with a place. Any
 * other sketch goes to the square that holds its cell or, if several share that, to each as
 * doubtful.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/grid/regrid.h"
#include "stream/read/gather.h"
#include "stream/source/projector.h"

typedef struct Regridding
{
	Gathering *gathering;
	double	   cell_size;
	Projector *projector;
} Regridding;

static CellRange
squares_over(const Regridding *regridding, CellRange cells)
{
	int level = regridding->gathering->level;

	return (CellRange){cells.min_column >> level, cells.min_row >> level, cells.max_column >> level,
					   cells.max_row >> level};
}

static CellRange
squares_of_cell(const Regridding *regridding, CellId cell)
{
	return squares_over(regridding,
						regrid(cells_of_square(0, cell), regridding->gathering->stream->cell_size,
							   regridding->cell_size));
}

static double
count_squares(CellRange squares)
{
	return ((double) squares.max_column - squares.min_column + 1) *
		   ((double) squares.max_row - squares.min_row + 1);
}

/* False if the square is not asked about. */
static bool
aim_at_square(const Regridding *regridding, CellId square)
{
	Gathering *gathering = regridding->gathering;

	collector_aim(gathering->collector, 0, 0, result_cell(gathering, gathering->level, square));
	return area_relate(gathering->area, gathering->level, square) != CELL_OUTSIDE;
}

static bool
aim_at_position(const Regridding *regridding, SourcePoint position)
{
	const Gathering *gathering = regridding->gathering;
	CellId			 cell;

	return (position.srid == 0 ||
			projector_transform(regridding->projector, position.srid, gathering->stream->srid,
								&position.x, &position.y)) &&
		   cell_of_point(position.x, position.y, regridding->cell_size, &cell) &&
		   aim_at_square(regridding, square_above(cell, gathering->level));
}

static void
share_out_entry(const Regridding *regridding, const PackEntry *entry, CellRange squares)
{
	Gathering *gathering = regridding->gathering;
	CellRange  asked = squares_over(regridding, area_extent(gathering->area));
	bool	   is_doubtful = gathering->span->is_partial;
	double	   taken = 0;

	for (int64 column = Max(squares.min_column, asked.min_column);
		 column <= Min(squares.max_column, asked.max_column); column++)
		for (int64 row = Max(squares.min_row, asked.min_row);
			 row <= Min(squares.max_row, asked.max_row); row++)
		{
			CHECK_FOR_INTERRUPTS();
			if (!aim_at_square(regridding, cell_at((int32) column, (int32) row)))
				continue;
			taken++;
			if (gathering->by_square)
				collect_entry(gathering->collector, entry,
							  is_doubtful || count_squares(squares) > 1);
		}

	/* Cells that are asked about together have one result. */
	if (!gathering->by_square && taken > 0)
		collect_entry(gathering->collector, entry, is_doubtful || taken < count_squares(squares));
}

static void
take_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	const Regridding *regridding = context;
	Gathering		 *gathering = regridding->gathering;
	CellRange		  squares = squares_of_cell(regridding, entry->cell);
	SourcePoint		  position;

	if (count_squares(squares) == 1 || !place_of_entry(gathering->places, entry, &position))
		share_out_entry(regridding, entry, squares);
	else if (aim_at_position(regridding, position))
		collect_entry(gathering->collector, entry, gathering->span->is_partial);
}

static bool
take_run(void *context, const CellRun *run)
{
	const Regridding *regridding = context;
	Gathering		 *gathering = regridding->gathering;
	const Times		 *times = gathering->span->is_partial ? &gathering->times : NULL;
	CellRange		  squares = squares_of_cell(regridding, run->cell);
	CellRun			  one = *run;

	if (count_squares(squares) == 1)
	{
		if (aim_at_square(regridding, cell_at(squares.min_column, squares.min_row)))
			collect_run(gathering->collector, run, NULL, times);
		return true;
	}

	for (one.count = 1; one.first < run->first + run->count; one.first++)
	{
		SourcePoint position = {.srid = run->chunk->srid};

		chunk_position(run->chunk, one.first, &position.x, &position.y);
		if (aim_at_position(regridding, position))
			collect_run(gathering->collector, &one, NULL, times);
	}
	return true;
}

static bool
take_reading(void *context, const Reading *reading)
{
	const Regridding *regridding = context;
	Gathering		 *gathering = regridding->gathering;

	if (times_hold(&gathering->times, reading->time) &&
		aim_at_position(regridding, (SourcePoint){reading->x, reading->y, 0}))
		collect_reading(gathering->collector, reading);
	return true;
}

void
gather_regridded(Gathering *gathering, double cell_size)
{
	const Stream *stream = gathering->stream;
	Regridding	  regridding = {gathering, cell_size, projector_create(stream->owner)};
	Area		 *area =
		gathering->area != NULL
					? area_of_range(regrid(area_extent(gathering->area), cell_size, stream->cell_size))
					: NULL;

	gathering->collector = collector_create(stream, gathering->criteria, false, gathering->results);
	foreach_ptr (const Span, span, times_split(stream, gathering->times))
	{
		DirtySet dirty = read_dirty(stream, span->leaves, area);

		/* Without detail, only the source has the positions. */
		if (!span->is_sealed && !span->has_detail)
			dirty = (DirtySet){.ranges = (WindowRange *) &span->leaves, .range_count = 1};

		gathering->span = span;
		read_cells(&(Descent){.stream = stream,
							  .area = area,
							  .dirty = &dirty,
							  .top_level = span->is_partial || span->has_detail ? LEAVES_ONLY : 0,
							  .needs_labels = true, /* the layer without has no places */
							  .summarises_border = true,
							  .places = gathering->places,
							  .visit_entry = take_entry,
							  .visit_run = take_run,
							  .context = &regridding},
				   span->leaves);
		read_dirty_rows(stream, &dirty, area, NULL, take_reading, &regridding);
	}
}
