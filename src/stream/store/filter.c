/* The filter of a list of cells. */
#include "postgres.h"

#include "stream/store/filter.h"

static CellId
next_listed(void *context, CellId from)
{
	const CellList *list = context;
	size_t			low = 0;

	for (size_t high = list->count; low < high;)
	{
		size_t middle = low + (high - low) / 2;

		if (list->cells[middle] < from)
			low = middle + 1;
		else
			high = middle;
	}
	return low < list->count ? list->cells[low] : BEYOND_ALL_CELLS;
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
