/* What becomes of each border cell: resolved, included or left out. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/edge/planning/border.h"
#include "stream/read/gather.h"

static bool
is_resolvable(const Gathering *gathering, const BorderCell *cut)
{
	return !gathering->spans[cut->span].is_sealed;
}

static double
certain_readings(Sketch *sketch)
{
	return (double) (sketch_count(sketch) - sketch_loss(sketch).extra);
}

/* Those that cannot be resolved come last, and the largest of the rest first. */
static int
compare_by_need(const void *a, const void *b, void *gathering)
{
	const BorderCell *left = *(BorderCell *const *) a;
	const BorderCell *right = *(BorderCell *const *) b;

	CHECK_FOR_INTERRUPTS();
	if (is_resolvable(gathering, left) != is_resolvable(gathering, right))
		return is_resolvable(gathering, left) ? -1 : 1;
	if (left->held != right->held)
		return left->held > right->held ? -1 : 1;
	return (left > right) - (left < right);
}

static BorderCell **
sorted_border_cells(Gathering *gathering, qsort_arg_comparator compare)
{
	BorderCell **border = HOST_ARRAY(BorderCell *, gathering->border_cell_count);

	for (size_t i = 0; i < gathering->border_cell_count; i++)
		border[i] = &gathering->border[i];
	qsort_arg(border, gathering->border_cell_count, sizeof(BorderCell *), compare, gathering);
	return border;
}

/* The sketches may use up the stream's epsilon. The border gets the rest of the bound. */
static size_t
choose_border_cells_to_resolve(Gathering *gathering)
{
	size_t		 count = gathering->border_cell_count;
	BorderCell **border = sorted_border_cells(gathering, compare_by_need);
	double		 allowance = gathering->bound - gathering->stream->epsilon;
	size_t		 enough = 0;

	while (enough < count && is_resolvable(gathering, border[enough]))
		enough++;
	if (allowance > 0 && !gathering->by_cell)
	{
		double	certain = certain_readings(gathering_result(gathering, 0));
		double *volumes = HOST_ARRAY(double, count);
		bool   *included = HOST_ARRAY(bool, count);

		for (size_t i = 0; i < count; i++)
			volumes[i] = (double) (border[i]->held + border[i]->missing);
		for (size_t too_few = 0; too_few < enough;)
		{
			size_t tried = too_few + (enough - too_few) / 2;

			if (border_least_error(certain, volumes + tried, count - tried, included) <= allowance)
				enough = tried;
			else
				too_few = tried + 1;
		}
	}
	for (size_t i = 0; i < enough; i++)
		border[i]->to_resolve = true;
	return enough;
}

static bool
see_reading(void *context, const Reading *reading)
{
	Gathering  *gathering = context;
	int			span = 0;
	BorderCell *cut;

	while (span < gathering->span_count && reading->window >= gathering->spans[span].leaves.end)
		span++;
	if (span == gathering->span_count || reading->window < gathering->spans[span].leaves.first)
		return true;
	cut = gathering_find_border_cell(gathering, span, reading->window, reading->cell);
	if (cut == NULL || !cut->to_resolve ||
		selection_relate(gathering->selection, reading->cell, reading->label) == CELL_OUTSIDE ||
		dirty_has(&gathering->dirty, reading->window, reading->cell))
		return true;

	cut->seen++;
	if (gathering_holds(gathering, reading))
	{
		if (cut->inside == NULL)
			cut->inside = sketch_create(gathering->stream->epsilon);
		sketch_add(cut->inside, reading->value);
	}
	return true;
}

/*
 * Read the border cells' rows, and check each count against the sketches. A border cell whose
 * count is off stays unresolved, so a source that lost rows behind the stream's
 * back widens the error instead of bending the answer. Returns how many were off.
 */
static size_t
scan_border_cells(Gathering *gathering, bool may_miss_rows)
{
	CellId	  *cells = HOST_ARRAY(CellId, gathering->border_cell_count);
	bool	   is_needed[MAX_SPANS] = {false};
	Period	   period = {DT_NOEND, DT_NOBEGIN};
	size_t	   off = 0;
	SourceScan scan = {.stream = gathering->stream,
					   .periods = &period,
					   .period_count = 1,
					   .cells = cells,
					   .may_miss_rows = may_miss_rows,
					   .deadline = gathering->deadline,
					   .visit = see_reading,
					   .context = gathering};

	for (size_t i = 0; i < gathering->border_cell_count; i++)
		if (gathering->border[i].to_resolve)
		{
			cells[scan.cell_count++] = gathering->border[i].cell;
			is_needed[gathering->border[i].span] = true;
		}
	scan.cell_count = cells_sort(cells, scan.cell_count);
	for (int span = 0; span < gathering->span_count; span++)
		if (is_needed[span])
		{
			Period leaves = stream_period(gathering->stream, gathering->spans[span].leaves);

			period = (Period){Min(period.start, leaves.start), Max(period.end, leaves.end)};
		}
	/* A scan that misses nothing need not count the rest of a partial window. */
	if (!may_miss_rows)
		period = (Period){Max(period.start, gathering->period.start),
						  Min(period.end, gathering->period.end)};
	source_scan(&scan);

	for (size_t i = 0; i < gathering->border_cell_count; i++)
	{
		BorderCell *cut = &gathering->border[i];

		if (!cut->to_resolve)
			continue;
		if (scan.finished && !may_miss_rows && gathering->spans[cut->span].is_partial)
			cut->seen = Max(cut->seen, cut->held);
		cut->to_resolve = cut->seen > cut->held || (scan.finished && cut->seen < cut->held);
		if (cut->to_resolve)
		{
			cut->seen = 0;
			cut->inside = NULL;
			off++;
		}
	}
	return off;
}

static bool
has_time(const Gathering *gathering)
{
	return gathering->deadline == 0 || monotonic_seconds() < gathering->deadline;
}

void
resolve_border(Gathering *gathering)
{
	if (gathering->border_cell_count == 0 || !has_time(gathering) ||
		choose_border_cells_to_resolve(gathering) == 0)
		return;
	if (source_matches_grid(gathering->stream) ||
		(scan_border_cells(gathering, true) > 0 && has_time(gathering)))
		scan_border_cells(gathering, false);
}

static int64
known_inside(const BorderCell *cut)
{
	return cut->inside ? sketch_count(cut->inside) : 0;
}

/*
 * Taken whole, all of a border cell is in doubt but the rows known to belong. Left out,
 * only the rows not seen are. So after a scan that got far, leaving all out wins.
 */
static void
choose_included(double certain, BorderCell *const *border, size_t count)
{
	double *in_doubt = HOST_ARRAY(double, count);
	double *unseen = HOST_ARRAY(double, count);
	bool   *included = HOST_ARRAY(bool, count);
	bool   *none = HOST_ARRAY_ZERO(bool, count);
	double	least_error;

	for (size_t i = 0; i < count; i++)
	{
		certain += (double) known_inside(border[i]);
		in_doubt[i] = (double) (border[i]->held + border[i]->missing - known_inside(border[i]));
		unseen[i] = (double) (border[i]->held + border[i]->missing - border[i]->seen);
	}
	least_error = border_least_error(certain, in_doubt, count, included);
	if (least_error <= border_error(certain, unseen, count, none))
		for (size_t i = 0; i < count; i++)
			border[i]->is_included = included[i];
	host_free(in_doubt);
	host_free(unseen);
	host_free(included);
	host_free(none);
}

/* The border cells of one result. The array is used as scratch space. */
static bool
decide_border_cells(Sketch *result, BorderCell **border, size_t count)
{
	size_t open = 0;
	bool   any_included = false;

	for (size_t i = 0; i < count; i++)
		if (border[i]->seen < border[i]->held + border[i]->missing)
			border[open++] = border[i];
		else if (border[i]->inside != NULL)
			sketch_merge(result, border[i]->inside);
	if (open > 0)
		choose_included(certain_readings(result), border, open);

	for (size_t i = 0; i < open; i++)
	{
		const BorderCell *cut = border[i];

		any_included |= cut->is_included;
		if (cut->is_included)
		{
			sketch_add_loss(result, (SketchLoss){.extra = cut->held - known_inside(cut)});
			continue;
		}
		sketch_add_loss(result, (SketchLoss){.missing = cut->held + cut->missing - cut->seen});
		if (cut->inside != NULL)
			sketch_merge(result, cut->inside);
	}
	return any_included;
}

static int
compare_by_cell(const void *a, const void *b, void *gathering)
{
	const BorderCell *left = *(BorderCell *const *) a;
	const BorderCell *right = *(BorderCell *const *) b;

	CHECK_FOR_INTERRUPTS();
	if (left->cell != right->cell)
		return left->cell < right->cell ? -1 : 1;
	return (left > right) - (left < right);
}

bool
decide_border(Gathering *gathering)
{
	size_t		 count = gathering->border_cell_count;
	BorderCell **border = sorted_border_cells(gathering, compare_by_cell);
	bool		 any_included = false;

	for (size_t first = 0, end; first < count; first = end)
	{
		CellId cell = border[first]->cell;

		CHECK_FOR_INTERRUPTS();
		for (end = first; end < count && (!gathering->by_cell || border[end]->cell == cell);)
			end++;
		any_included |=
			decide_border_cells(gathering_result(gathering, cell), border + first, end - first);
	}
	return any_included;
}
