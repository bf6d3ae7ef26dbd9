/* The cells and labels that a question or a monitor is about. */
#include "postgres.h"

#include "stream/read/selection.h"

Selection
label_selection(const Stream *stream, Label label)
{
	return (Selection){.label = label_to_stored(stream, label),
					   .stream = stream,
					   .encoded_label = label_is_ascii(label) ? NO_LABEL : label};
}

Selection
monitor_selection(Monitor *monitor, const Stream *stream)
{
	Selection selection = label_selection(stream, monitor->label);

	selection.region = monitor_region(monitor, stream);
	return selection;
}

CellRelation
selection_relate_cell(const Selection *selection, CellId cell)
{
	CellRelation relation;

	if (selection->cells != NULL)
		return cells_include(selection->cells, selection->cell_count, cell) ? CELL_COVERED
																			: CELL_OUTSIDE;
	if (selection->region == NULL)
		return CELL_COVERED;
	relation = region_relate_cell(selection->region, cell);
	return relation == CELL_BORDER && selection->whole_cells ? CELL_COVERED : relation;
}

CellRelation
selection_relate(const Selection *selection, CellId cell, Label label)
{
	if (selection->label.text == NULL || label_compare(selection->label, label) == 0)
		return selection_relate_cell(selection, cell);
	if (selection->encoded_label.text != NULL)
		label_check_mismatch(selection->stream, selection->encoded_label, label);
	return CELL_OUTSIDE;
}

bool
selection_holds(const Selection *selection, const Reading *reading)
{
	CellRelation relation = selection_relate(selection, reading->cell, reading->label);

	return relation == CELL_COVERED ||
		   (relation == CELL_BORDER &&
			region_contains_source(selection->region, reading->x, reading->y, &reading->source));
}

CellSpan
selection_span(const Selection *selection)
{
	CellRange extent;

	if (selection->cell_count > 0)
		return (CellSpan){selection->cells[0], selection->cells[selection->cell_count - 1]};
	if (selection->region == NULL)
		return ALL_CELLS;
	extent = region_extent(selection->region);
	return (CellSpan){cell_at(extent.min_column, extent.min_row),
					  cell_at(extent.max_column, extent.max_row)};
}
