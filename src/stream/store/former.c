/* Translating between a stream's present shape and a former one. */
#include "postgres.h"

#include "stream/store/former.h"
#include "stream/store/store.h"

static uint32
mask_of(const int16 *numbers, int count)
{
	uint32 mask = 0;

	for (int i = 0; i < count; i++)
		mask |= (uint32) (numbers[i] != NO_SUCH_COLUMN) << i;
	return mask;
}

uint32
shared_measures(const FormerShape *shape)
{
	return mask_of(shape->columns.measures, MAX_MEASURES);
}

bits8
shared_dimensions(const FormerShape *shape)
{
	return (bits8) mask_of(shape->columns.dimensions, MAX_DIMENSIONS);
}

bool
tags_from_former(const FormerShape *shape, Label stored, Tags *tags)
{
	Arity arity = shape->stream.successor->arity;
	Tags  own;

	tags_decode(shape->stream.arity, stored, &own);
	for (int d = 0; d < arity.dimensions; d++)
		tags->labels[d] = shape->columns.dimensions[d] != NO_SUCH_COLUMN
							  ? own.labels[shape->columns.dimensions[d]]
							  : NO_LABEL;
	for (tags->measure = 0; tags->measure < arity.measures; tags->measure++)
		if (shape->columns.measures[tags->measure] == own.measure)
			return true;
	return false;
}

bool
criteria_for_former(const ColumnMap *columns, const Criteria *asked, Criteria *own)
{
	bits8 unmet = 0;

	*own = *asked;
	own->measure = columns->measures[asked->measure];
	own->group_by = own->matched = 0;
	own->matches = NIL;
	for (int d = 0; d < MAX_DIMENSIONS; d++)
		if (columns->dimensions[d] == NO_SUCH_COLUMN)
			unmet |= asked->matched & 1 << d;
		else
		{
			own->group_by |= (asked->group_by >> d & 1) << columns->dimensions[d];
			own->matched |= (asked->matched >> d & 1) << columns->dimensions[d];
		}

	foreach_ptr (const Match, match, asked->matches)
		if (columns->dimensions[match->dimension] != NO_SUCH_COLUMN)
			criteria_add_match(own, columns->dimensions[match->dimension], match->label);
		else if (match->label.text == NULL)
			unmet &= ~(1 << match->dimension);
	return own->measure != NO_SUCH_COLUMN && unmet == 0;
}

Monitor *
monitor_for_former(const FormerShape *shape, const Monitor *monitor)
{
	Monitor *own = memcpy(palloc(sizeof(Monitor)), monitor, sizeof(Monitor));

	own->region = NULL;
	return criteria_for_former(&shape->columns, &monitor->criteria, &own->criteria) ? own : NULL;
}

static void
note_pending(void *found, const PendingRow *row)
{
	*(bool *) found |= row->length > 0;
}

static bool
holds_any(const FormerShape *shape, WindowRange leaves)
{
	bool found;

	leaves = range_intersection(leaves, former_windows(shape));
	if (range_is_empty(leaves))
		return false;
	found = first_stored_window(&shape->stream, leaves) < leaves.end;
	if (!found && shape->converted_before != AFTER_ALL_WINDOWS)
		pending_read(&shape->stream, leaves, note_pending, &found);
	return found;
}

bool
former_shapes_hold(const Stream *stream, Period period)
{
	foreach_ptr (const FormerShape, shape, former_shapes(stream))
		if (holds_any(shape, stream_leaves(&shape->stream, stream_windows(&shape->stream, period))))
			return true;
	return false;
}

/* The leaf that the instant cuts, if it has readings. Otherwise the instant alone. */
static Period
leaf_cut_by(const FormerShape *shape, TimestampTz instant)
{
	WindowRange leaf = stream_leaf(&shape->stream, stream_window_at(&shape->stream, instant));
	Period		whole = stream_period(&shape->stream, leaf);

	return !TIMESTAMP_NOT_FINITE(instant) && whole.start < instant && holds_any(shape, leaf)
			   ? whole
			   : (Period){instant, instant};
}

Period
period_in_former_leaves(const List *shapes, Period period)
{
	foreach_ptr (const FormerShape, shape, shapes)
		period =
			(Period){leaf_cut_by(shape, period.start).start, leaf_cut_by(shape, period.end).end};
	return period;
}

WindowRange
leaves_in_all_shapes(const Stream *stream, WindowRange leaves)
{
	List *shapes = range_is_empty(leaves) ? NIL : former_shapes(stream);

	for (WindowRange before = NO_WINDOWS;
		 shapes != NIL && (before.first != leaves.first || before.end != leaves.end);)
	{
		before = leaves;
		leaves = stream_leaves(
			stream,
			stream_windows(stream, period_in_former_leaves(shapes, stream_period(stream, leaves))));
	}
	return leaves;
}

void
former_read(const FormerShape *shape, Descent descent, WindowRange leaves)
{
	leaves = range_intersection(leaves, former_windows(shape));
	if (range_is_empty(leaves))
		return;
	descent.stream = &shape->stream;
	descent.top_level = LEAVES_ONLY;
	descend(&descent, leaves);
	pending_read(&shape->stream, leaves, descend_into_pending, &descent);
}

Stream
arrivals_store(const FormerShape *shape)
{
	Stream arrivals = *shape->stream.successor;

	arrivals.store = -shape->stream.store;
	return arrivals;
}

void
former_shape_drop(const FormerShape *shape)
{
	Stream arrivals = arrivals_store(shape);

	store_delete(&arrivals);
	store_delete(&shape->stream);
	former_shape_delete(shape);
}
