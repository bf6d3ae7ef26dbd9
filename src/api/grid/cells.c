/* Sorted arrays of cells. */
#include "postgres.h"

#include "lib/qunique.h"

#include "api/grid/cells.h"
#include "core/merge_sort.h"

static int
compare_cells(const void *a, const void *b)
{
	CellId left = *(const CellId *) a;
	CellId right = *(const CellId *) b;

	return (left > right) - (left < right);
}

size_t
cells_sort(CellId *cells, size_t count)
{
	merge_sort(cells, count, sizeof(CellId), compare_cells);
	return qunique(cells, count, sizeof(CellId), compare_cells);
}

bool
cells_include(const CellId *cells, size_t count, CellId cell)
{
	return bsearch(&cell, cells, count, sizeof(CellId), compare_cells) != NULL;
}
