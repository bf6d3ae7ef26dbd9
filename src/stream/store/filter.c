/* The filter of a list of cells. */
#include "postgres.h"

#include "core/sorted.h"
#include "stream/store/filter.h"

static CellId
next_listed(void *context, CellId from)
{
	const CellList *list = context;
	size_t			at = first_at_least(list->cells, list->count, from);

	return at < list->count ? list->cells[at] : BEYOND_ALL_CELLS;
}

static CellRelation
relate_to_list(void *list, CellId cell)
{
	return next_listed(list, cell) == cell ? CELL_COVERED : CELL_OUTSIDE;
}

CellFilter
filter_of_list(const CellList *list)
{
	return (CellFilter){relate_to_list, next_listed, unconstify(CellList *, list)};
}
