/*
 * Where a question is about. An area answers at three scales, each for what the one before left
 * open: squares of cells, pixels within a cell, and single positions. A NULL area is everywhere.
 */
#ifndef SQM_STREAM_SOURCE_AREA_H
#define SQM_STREAM_SOURCE_AREA_H

#include "stream/source/region.h"

typedef struct Area Area;

typedef struct AreaMethods
{
	CellRange (*extent)(Area *area);
	CellRelation (*relate)(Area *area, int level, CellId square);

	/* These two are called only for a border cell. See region_classify_pixels(). */
	void (*classify)(Area *area, CellId cell, const uint32 *pixels, size_t count, uint8 *relations);
	bool (*holds)(Area *area, CellId cell, const SourcePoint *position);
} AreaMethods;

/* Each kind starts with this. All its memory is that of the context in which it was made. */
struct Area
{
	const AreaMethods *methods;
};

/* A checked geometry, or 0. It is laid over the grid only when that is first needed. */
extern Area *area_of_geometry(const Stream *stream, Datum geometry);

/* The region of such an area. */
extern Region *area_region(Area *area);

/* Some sorted squares of one level. */
extern Area *area_of_squares(int level, const CellId *squares, size_t count);
extern Area *area_of_range(CellRange cells);

/* All of each square that another area touches. */
extern Area *area_in_whole_squares(Area *touching, int level);
extern Area *area_intersection(Area *first, Area *second);

/* vicinity.c: where ST_DWithin of a geography holds. */
extern Area *area_near(const Stream *stream, Datum geography, double distance);

static inline CellRange
area_extent(Area *area)
{
	return area != NULL ? area->methods->extent(area) : WHOLE_GRID;
}

static inline CellRelation
area_relate(Area *area, int level, CellId square)
{
	return area != NULL ? area->methods->relate(area, level, square) : CELL_COVERED;
}

static inline bool
area_holds(Area *area, CellId cell, const SourcePoint *position)
{
	CellRelation relation = area_relate(area, 0, cell);

	return relation == CELL_BORDER ? area->methods->holds(area, cell, position)
								   : relation == CELL_COVERED;
}

#endif
