/* Gathering the sketch of a selection over a period. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/read/gather.h"

#define MAX_GATHERING_MEGABYTES 1024
#define STEPS_PER_MEMORY_CHECK 4096

static void
add_span(const Stream *stream, Span *spans, int *count, WindowRange leaves, bool is_partial)
{
	if (!range_is_empty(leaves))
		spans[(*count)++] = (Span){leaves, is_partial, leaves.first < stream_unsealed_from(stream)};
}

int
split_period(const Stream *stream, Period period, Span spans[MAX_SPANS])
{
	WindowRange head = stream_leaf(stream, stream_window_at(stream, period.start));
	WindowRange tail = stream_leaf(stream, stream_window_at(stream, period.end));
	bool		cuts_head = stream_window_start(stream, head.first) < period.start;
	bool		cuts_tail = stream_window_start(stream, tail.first) < period.end;
	WindowRange whole = {cuts_head ? head.end : head.first, tail.first};
	int64		unsealed = stream_unsealed_from(stream);
	int			count = 0;

	if (period.start >= period.end)
		return 0;
	if (cuts_head)
		add_span(stream, spans, &count, head, true);
	add_span(stream, spans, &count, range_intersection(whole, windows_before(unsealed)), false);
	add_span(stream, spans, &count, range_intersection(whole, windows_from(unsealed)), false);
	if (cuts_tail && !(cuts_head && tail.first == head.first))
		add_span(stream, spans, &count, tail, true);
	return count;
}

static void
limit_memory(Gathering *gathering)
{
	if (++gathering->steps % STEPS_PER_MEMORY_CHECK == 0 &&
		MemoryContextMemAllocated(CurrentMemoryContext, false) >> 20 >= MAX_GATHERING_MEGABYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the cells of this query need more than %d MB", MAX_GATHERING_MEGABYTES),
				errhint("Ask about a smaller region, or about whole windows."));
}

Sketch *
gathering_result(Gathering *gathering, CellId cell)
{
	limit_memory(gathering);
	return map_sketch(gathering->results, &(MapKey){.cell = gathering->by_cell ? cell : 0});
}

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
border_cell_key(const Gathering *gathering, int span, int64 window, CellId cell)
{
	int slice = 0;

	while (slice < gathering->slice_count && window >= gathering->slices[slice].end)
		slice++;
	if (slice == gathering->slice_count || window < gathering->slices[slice].first)
		slice = MAX_SLICES;
	return (MapKey){.window = slice * MAX_SPANS + span, .cell = cell};
}

BorderCell *
gathering_find_border_cell(const Gathering *gathering, int span, int64 window, CellId cell)
{
	MapKey	  key = border_cell_key(gathering, span, window, cell);
	MapEntry *entry = map_find(gathering->border_cell_index, &key);

	return entry ? &gathering->border[entry->count - 1] : NULL;
}

static BorderCell *
border_cell_for(Gathering *gathering, WindowRange windows, CellId cell)
{
	int		  span = gathering->current_span;
	MapKey	  key;
	MapEntry *entry;

	if (gathering->deadline != 0 && !gathering->spans[span].is_sealed)
		note_slice(gathering, windows);
	key = border_cell_key(gathering, span, windows.first, cell);
	entry = map_entry(gathering->border_cell_index, &key);
	limit_memory(gathering);
	if (entry->count == 0)
	{
		if (gathering->border_cell_count == gathering->border_cell_capacity)
			gathering->border = host_realloc(
				gathering->border, sizeof(BorderCell) * (gathering->border_cell_capacity *= 2));
		gathering->border[gathering->border_cell_count] = (BorderCell){.span = span, .cell = cell};
		entry->count = (int64) ++gathering->border_cell_count;
	}
	return &gathering->border[entry->count - 1];
}

static void
merge_or_count(void *context, WindowRange windows, const PackEntry *entry)
{
	Gathering	*gathering = context;
	CellRelation relation = selection_relate(gathering->selection, entry->cell, entry->label);

	if (relation == CELL_OUTSIDE)
		return;
	if (relation == CELL_COVERED && !gathering->spans[gathering->current_span].is_partial)
		sketch_merge_encoded(gathering_result(gathering, entry->cell), entry->sketch,
							 entry->sketch_length);
	else
	{
		BorderCell *cut = border_cell_for(gathering, windows, entry->cell);
		SketchLoss	loss;

		cut->held += sketch_encoded_count(entry->sketch, entry->sketch_length, &loss);
		cut->missing += loss.missing;
	}
}

static void
merge_if_included(void *context, WindowRange windows, const PackEntry *entry)
{
	Gathering		 *gathering = context;
	const BorderCell *cut =
		gathering_find_border_cell(gathering, gathering->current_span, windows.first, entry->cell);

	if (cut != NULL && cut->is_included &&
		selection_relate(gathering->selection, entry->cell, entry->label) != CELL_OUTSIDE)
		sketch_merge_encoded(gathering_result(gathering, entry->cell), entry->sketch,
							 entry->sketch_length);
}

static void
visit_spans(Gathering *gathering, EntryVisitor visit)
{
	BlockRead read = {.stream = gathering->stream,
					  .layer = CELL_LAYER,
					  .cells = selection_span(gathering->selection),
					  .dirty = &gathering->dirty,
					  .visit = visit,
					  .context = gathering};

	for (int span = 0; span < gathering->span_count; span++)
	{
		gathering->current_span = span;
		read_cells(&read, gathering->spans[span].leaves);
	}
}

bool
gathering_holds(const Gathering *gathering, const Reading *reading)
{
	return reading->time >= gathering->period.start && reading->time < gathering->period.end &&
		   selection_holds(gathering->selection, reading);
}

static bool
add_dirty_reading(void *context, const Reading *reading)
{
	if (gathering_holds(context, reading))
		sketch_add(gathering_result(context, reading->cell), reading->value);
	return true;
}

SketchMap *
gather(Gathering *gathering)
{
	const Stream *stream = gathering->stream;
	const Span	 *spans = gathering->spans;
	double		  started = monotonic_seconds();

	gathering->results = map_create(stream->epsilon);
	gathering->span_count = split_period(stream, gathering->period, gathering->spans);
	if (gathering->span_count == 0)
		return gathering->results;

	gathering->border_cell_index = map_create(stream->epsilon);
	gathering->border_cell_capacity = 16;
	gathering->border = HOST_ARRAY(BorderCell, gathering->border_cell_capacity);
	gathering->dirty = read_dirty(
		stream, (WindowRange){spans[0].leaves.first, spans[gathering->span_count - 1].leaves.end},
		gathering->selection);
	visit_spans(gathering, merge_or_count);

	/* The included border cells take a second visit, which costs less than the first. */
	if (gathering->deadline != 0)
		gathering->deadline -= (monotonic_seconds() - started) / 2;
	read_dirty_rows(stream, &gathering->dirty, NULL, add_dirty_reading, gathering);
	resolve_border(gathering);
	if (decide_border(gathering))
		visit_spans(gathering, merge_if_included);
	return gathering->results;
}

void
gather_into(Sketch *into, Gathering gathering)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm gathering", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	sketch_merge(into, map_sketch(gather(&gathering), &(MapKey){0}));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}
