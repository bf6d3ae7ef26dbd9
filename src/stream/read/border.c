/* Resolving border cells from the source, where a stream has no detail and the rows are still
 * there. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/edge/planning/border.h"
#include "stream/read/gather.h"

#define MAX_BORDER_CELLS 4000000

/* Slices are only added past the last, so no window ever changes its slice. */
static void
note_slice(Gathering *gathering, WindowRange block)
{
	int count = gathering->slice_count;

	if (count > 0 && block.end <= gathering->slices[count - 1].end)
		return;
	if (count == MAX_SLICES)
		gathering->slices[count - 1].end = block.end;
	else
		gathering->slices[gathering->slice_count++] = block;
}

static MapKey
border_cell_key(const Gathering *gathering, const Span *span, int64 window, CellId cell)
{
	int slice = 0;

	while (slice < gathering->slice_count && window >= gathering->slices[slice].end)
		slice++;
	if (slice == gathering->slice_count || window < gathering->slices[slice].first)
		slice = MAX_SLICES;
	return (MapKey){.window = span->leaves.first, .cell = cell, .group = slice};
}

BorderCell *
border_cell_find(const Gathering *gathering, const Span *span, int64 window, CellId cell)
{
	MapKey	  key = border_cell_key(gathering, span, window, cell);
	MapEntry *entry = map_find(gathering->border_index, &key);

	return entry != NULL ? entry->payload : NULL;
}

BorderCell *
border_cell_for(Gathering *gathering, WindowRange windows, CellId cell)
{
	MapKey	  key;
	MapEntry *entry;

	if (gathering->deadline != 0)
		note_slice(gathering, windows);
	if (gathering->border_index == NULL)
		gathering->border_index = map_create(gathering->stream->epsilon);
	key = border_cell_key(gathering, gathering->span, windows.first, cell);
	entry = map_entry(gathering->border_index, &key);
	if (entry->payload != NULL)
		return entry->payload;

	if (list_length(gathering->border) == MAX_BORDER_CELLS)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a question can cut at most %d cells that have no detail", MAX_BORDER_CELLS),
			errhint("Ask about a smaller region or about whole windows, or call sqm_set_detail."));
	entry->payload = palloc(sizeof(BorderCell));
	*(BorderCell *) entry->payload = (BorderCell){
		.number = list_length(gathering->border), .span = gathering->span, .cell = cell};
	gathering->border = lappend(gathering->border, entry->payload);
	return entry->payload;
}

static int
compare_by_size(const ListCell *a, const ListCell *b)
{
	const BorderCell *left = lfirst(a);
	const BorderCell *right = lfirst(b);

	CHECK_FOR_INTERRUPTS();
	if (left->held != right->held)
		return left->held > right->held ? -1 : 1;
	return (left->cell > right->cell) - (left->cell < right->cell);
}

/*
 * The sketches may use up the stream's epsilon, and the border gets the rest of the bound. Nothing
 * is known here of how groups share a cell, so for those all cells are read.
 */
static int
cells_to_resolve(const Gathering *gathering, const List *largest_first)
{
	int				count = list_length(largest_first);
	int				enough = count;
	double			allowance = gathering->bound - gathering->stream->epsilon;
	const MapEntry *result = map_find(gathering->results, &(MapKey){.cell = gathering->slot});
	double		   *volumes = HOST_ARRAY(double, count);
	bool		   *included = HOST_ARRAY(bool, count);
	double			certain = 0;

	if (allowance <= 0 || gathering->by_square || gathering->criteria->group_by != 0)
		return count;
	if (result != NULL)
	{
		certain = (double) (sketch_count(result->sketch) - sketch_loss(result->sketch).extra);
		allowance -= sketch_loss(result->sketch).extra > 0
						 ? sketch_worst_error(result->sketch, SKETCH_DEFAULT_CONFIDENCE)
						 : 0;
	}
	for (int i = 0; i < count; i++)
		volumes[i] = (double) ((BorderCell *) list_nth(largest_first, i))->held;
	for (int too_few = 0; too_few < enough;)
	{
		int tried = too_few + (enough - too_few) / 2;

		if (border_least_error(certain, volumes + tried, count - tried, included) <= allowance)
			enough = tried;
		else
			too_few = tried + 1;
	}
	return enough;
}

typedef struct BorderScan
{
	Gathering *gathering;
	Collector *inside; /* the window of each of its results is the number of a BorderCell */
} BorderScan;

static const Span *
span_of_window(const List *spans, int64 window)
{
	int low = 0;

	for (int high = list_length(spans) - 1; low < high;)
	{
		int middle = (low + high) / 2;

		if (((Span *) list_nth(spans, middle))->leaves.end <= window)
			low = middle + 1;
		else
			high = middle;
	}
	return range_holds(((Span *) list_nth(spans, low))->leaves, window) ? list_nth(spans, low)
																		: NULL;
}

static bool
see_reading(void *context, const Reading *reading)
{
	const BorderScan *scan = context;
	const Gathering	 *gathering = scan->gathering;
	const Span		 *span = span_of_window(gathering->spans, reading->window);
	BorderCell		 *cut =
		  span != NULL ? border_cell_find(gathering, span, reading->window, reading->cell) : NULL;

	if (cut == NULL || !cut->to_resolve || !counts_reading(scan->inside, reading) ||
		dirty_has(&gathering->dirty, reading->window, reading->cell))
		return true;
	cut->seen++;
	collector_aim(scan->inside, cut->number, 0, result_cell(gathering, 0, reading->cell));
	if (gathering_holds(gathering, reading))
		collect_reading(scan->inside, reading);
	return true;
}

static void
merge_resolved(Gathering *gathering, const SketchMap *inside)
{
	MapEntry **entries = map_sorted(inside);
	for (size_t i = 0; i < map_size(inside); i++)
	{
		const MapKey *key = &entries[i]->key;

		if (((BorderCell *) list_nth(gathering->border, (int) key->window))->is_resolved)
			sketch_merge(
				map_sketch(gathering->results, &(MapKey){.cell = key->cell, .label = key->label}),
				entries[i]->sketch);
	}
}

/*
 * Read the cells' rows, and check each count against the sketches. A cell whose count is off stays
 * unresolved, so a source that lost rows behind the stream's back widens the error instead of
 * bending the answer. Returns those that were off.
 */
static List *
scan_border_cells(Gathering *gathering, const List *cuts, bool may_miss_rows)
{
	const Times *times = &gathering->times;
	SketchMap	*inside = map_create(gathering->stream->epsilon);
	CellId		*cells = HOST_ARRAY(CellId, list_length(cuts));
	WindowRange	 leaves = NO_WINDOWS;
	Period		 period;
	List		*off = NIL;
	SourceScan	 scan = {
		  .stream = gathering->stream,
		  .periods = &period,
		  .period_count = 1,
		  .cells = cells,
		  .may_miss_rows = may_miss_rows,
		  .deadline = gathering->deadline,
		  .visit = see_reading,
		  .context = &(BorderScan){
			  gathering, collector_create(gathering->stream, gathering->criteria, false, inside)}};

	foreach_ptr (BorderCell, cut, cuts)
	{
		cut->to_resolve = true;
		cut->seen = 0;
		cells[scan.cell_count++] = cut->cell;
		leaves = range_span(leaves, cut->span->leaves);
	}
	scan.cell_count = cells_sort(cells, scan.cell_count);
	period = stream_period(gathering->stream, leaves);

	/* A scan that misses nothing need not count the rest of a partial window. */
	if (!may_miss_rows)
		period = (Period){Max(period.start, times->periods[0].start),
						  Min(period.end, times->periods[times->count - 1].end)};
	source_scan(&scan);

	foreach_ptr (BorderCell, cut, cuts)
	{
		if (scan.finished && !may_miss_rows && cut->span->is_partial)
			cut->seen = Max(cut->seen, cut->held);
		cut->to_resolve = false;
		cut->is_resolved = cut->seen == cut->held;
		if (!cut->is_resolved)
			off = lappend(off, cut);
	}
	merge_resolved(gathering, inside);
	return off;
}

void
resolve_from_source(Gathering *gathering)
{
	List *cuts = NIL;

	foreach_ptr (BorderCell, cut, gathering->border)
		if (cut->needs_source)
			cuts = lappend(cuts, cut);
	if (cuts == NIL || !gathering_has_time(gathering))
		return;
	list_sort(cuts, compare_by_size);
	cuts = list_truncate(cuts, cells_to_resolve(gathering, cuts));
	if (cuts != NIL && !source_matches_grid(gathering->stream))
		cuts = scan_border_cells(gathering, cuts, true);
	if (cuts != NIL && gathering_has_time(gathering))
		scan_border_cells(gathering, cuts, false);
}
