/* Gathering the sketches of an area over some times. */
#include "postgres.h"

#include "stream/read/gather.h"

static bool
take_run(void *context, const CellRun *run)
{
	Gathering *gathering = context;

	collector_aim(gathering->collector, 0, 0, result_cell(gathering, 0, run->cell));
	collect_run(gathering->collector, run, gathering->area,
				gathering->span->is_partial ? &gathering->times : NULL);
	return true;
}

static bool
take_run_in_time(void *gathering, const CellRun *run)
{
	return take_run(gathering, run) && gathering_has_time(gathering);
}

/* The descent passes on a wider square only if it is covered. */
static bool
is_on_border(const Gathering *gathering, const PackEntry *entry)
{
	return entry->layer == CELL_LAYER &&
		   area_relate(gathering->area, 0, entry->cell) == CELL_BORDER;
}

static void
take_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	Gathering *gathering = context;
	bool	   is_partial = gathering->span->is_partial;

	collector_aim(gathering->collector, 0, 0,
				  result_cell(gathering, layer_level(entry->layer), entry->cell));
	if (is_on_border(gathering, entry))
		collect_border_entry(gathering->collector, entry, gathering->area, gathering->places,
							 is_partial);
	else
		collect_entry(gathering->collector, entry, is_partial);
}

static void
take_or_count_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	Gathering  *gathering = context;
	BorderCell *cut;
	int64		count;

	if (!gathering->span->is_partial && !is_on_border(gathering, entry))
		take_entry(gathering, windows, entry);
	else if ((count = count_in_entry(gathering->collector, entry)) > 0)
	{
		cut = border_cell_for(gathering, windows, entry->cell);
		cut->held += count;
		cut->needs_source |= gathering->span->is_partial ||
							 !place_of_entry(gathering->places, entry, &(SourcePoint){0});
	}
}

static bool
take_or_count_run(void *context, const CellRun *run)
{
	Gathering *gathering = context;

	if (!gathering->span->is_partial && run->relation == CELL_COVERED)
		return take_run(gathering, run);
	border_cell_for(gathering, stream_leaf(gathering->stream, run->window), run->cell)->held +=
		count_in_run(gathering->collector, run);
	return true;
}

static bool
is_unresolved(const Gathering *gathering, int64 window, CellId cell)
{
	const BorderCell *cut = border_cell_find(gathering, gathering->span, window, cell);

	return cut != NULL && !cut->is_resolved;
}

static void
take_unresolved_entry(void *gathering, WindowRange windows, const PackEntry *entry)
{
	if (entry->layer == CELL_LAYER && is_unresolved(gathering, windows.first, entry->cell))
		take_entry(gathering, windows, entry);
}

static bool
take_unresolved_run(void *gathering, const CellRun *run)
{
	return !is_unresolved(gathering, run->window, run->cell) || take_run(gathering, run);
}

static bool
is_left_to_source(const Span *span)
{
	return !span->is_sealed && !span->has_detail;
}

/* A threshold is exact only for single readings, and nearly so only for the smallest sketches. */
static Descent
descent_of(Gathering *gathering, EntryVisitor visit_entry, RunVisitor visit_run)
{
	const Span *span = gathering->span;
	int			top_level = gathering->by_square ? gathering->level : TOP_LEVEL;

	return (Descent){.stream = gathering->stream,
					 .area = gathering->area,
					 .dirty = &gathering->dirty,
					 .top_level = span->is_partial ||
										  criteria_have_threshold(gathering->criteria) ||
										  criteria_ranged(gathering->criteria) != 0
									  ? LEAVES_ONLY
									  : top_level,
					 .is_aligned = gathering->by_square,
					 .needs_labels = criteria_use_labels(gathering->criteria),
					 .summarises_border = !span->has_detail,
					 .joins_covered = !gathering->by_square && !is_left_to_source(span),
					 .places = gathering->places,
					 .visit_entry = visit_entry,
					 .visit_run = visit_run,
					 .context = gathering};
}

/* NULL if it was stopped. */
static SketchMap *
read_apart(Gathering *gathering, Descent descent)
{
	Collector *own = gathering->collector;
	SketchMap *results = map_create(gathering->stream->epsilon);

	gathering->collector = collector_create(gathering->stream, gathering->criteria, false, results);
	read_cells(&descent, gathering->span->leaves);
	gathering->collector = own;
	return descent.is_stopped ? NULL : results;
}

static bool
has_doubtful_readings(const SketchMap *results)
{
	MapEntry **entries = map_sorted(results);
	bool	   found = false;

	for (size_t i = 0; i < map_size(results); i++)
		found |= sketch_doubtful_count(entries[i]->sketch) > 0;
	return found;
}

/* First an answer whose border is doubtful, which is quick, and then the exact one if there is
 * time. */
static void
read_span_by_deadline(Gathering *gathering)
{
	Descent	   quick = descent_of(gathering, take_entry, take_run);
	SketchMap *rough;
	SketchMap *exact = NULL;

	quick.summarises_border = true;
	rough = read_apart(gathering, quick);
	if (has_doubtful_readings(rough) && gathering_has_time(gathering))
		exact = read_apart(gathering, descent_of(gathering, take_entry, take_run_in_time));
	map_merge(gathering->results, exact != NULL ? exact : rough);
}

static void
read_span(Gathering *gathering, EntryVisitor visit_entry, RunVisitor visit_run)
{
	Descent descent = descent_of(gathering, visit_entry, visit_run);

	read_cells(&descent, gathering->span->leaves);
}

static bool
take_dirty_reading(void *context, const Reading *reading)
{
	Gathering *gathering = context;

	collector_aim(gathering->collector, 0, 0, result_cell(gathering, 0, reading->cell));
	if (gathering_holds(gathering, reading))
		collect_reading(gathering->collector, reading);
	return true;
}

static DirtySet
find_dirty(const Gathering *gathering)
{
	WindowRange leaves = range_span(((Span *) linitial(gathering->spans))->leaves,
									((Span *) llast(gathering->spans))->leaves);
	DirtySet	dirty = read_dirty(gathering->stream, leaves, gathering->area);

	if (!criteria_have_threshold(gathering->criteria))
		return dirty;
	foreach_ptr (const Span, span, gathering->spans)
		if (is_left_to_source(span))
			dirty_add_range(&dirty, span->leaves);
	dirty_finish(&dirty);
	return dirty;
}

static bool
has_unresolved_cells(const Gathering *gathering)
{
	foreach_ptr (const BorderCell, cut, gathering->border)
		if (!cut->is_resolved)
			return true;
	return false;
}

void
gather(Gathering *gathering)
{
	double started = gathering->deadline != 0 ? monotonic_seconds() : 0;

	gathering->spans = times_split(gathering->stream, gathering->times);
	if (gathering->spans == NIL)
		return;
	gathering->collector = collector_create(gathering->stream, gathering->criteria,
											gathering->counts_nulls, gathering->results);
	gathering->dirty = gathering->left_out != NULL ? *gathering->left_out : find_dirty(gathering);
	collector_set_spill(gathering->collector, gathering->spill);
	foreach_ptr (const Span, span, gathering->spans)
	{
		gathering->span = span;
		if (is_left_to_source(span))
			read_span(gathering, take_or_count_entry, take_or_count_run);
		else if (span->has_detail && gathering->deadline != 0)
			read_span_by_deadline(gathering);
		else
			read_span(gathering, take_entry, take_run);
	}

	/* The unresolved border cells take a second visit, which costs less than the first. */
	if (gathering->deadline != 0)
		gathering->deadline -= (monotonic_seconds() - started) / 2;
	if (gathering->left_out == NULL)
		read_dirty_rows(gathering->stream, &gathering->dirty, gathering->area, NULL,
						take_dirty_reading, gathering);
	resolve_from_source(gathering);
	foreach_ptr (const Span, span, has_unresolved_cells(gathering) ? gathering->spans : NIL)
	{
		gathering->span = span;
		if (is_left_to_source(span))
			read_span(gathering, take_unresolved_entry, take_unresolved_run);
	}
	gathering->origins = collector_origins(gathering->collector);
}
