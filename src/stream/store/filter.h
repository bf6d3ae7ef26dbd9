/* Which cells a read of the store wants. */
#ifndef SQM_STREAM_STORE_FILTER_H
#define SQM_STREAM_STORE_FILTER_H

#include "core/grid/grid.h"

#define BEYOND_ALL_CELLS PG_INT64_MAX

/* All zeroes want every cell, as covered. */
typedef struct CellFilter
{
	/* CELL_OUTSIDE for a cell that is not wanted. */
	CellRelation (*relate)(void *context, CellId cell);

	/* A cell from this one on, such that none before it is wanted. It lets a read skip rows. */
	CellId (*next)(void *context, CellId from);
	void *context;
} CellFilter;

/* Sorted. */
typedef struct CellList
{
	const CellId *cells;
	size_t		  count;
} CellList;

extern CellFilter filter_of_list(const CellList *list);

static inline CellRelation
filter_relate(const CellFilter *filter, CellId cell)
{
	return filter->relate != NULL ? filter->relate(filter->context, cell) : CELL_COVERED;
}

static inline CellId
filter_next(const CellFilter *filter, CellId from)
{
	return filter->next != NULL ? filter->next(filter->context, from) : from;
}

#endif
