/* The kinds of area that are made of regions, of cells, and of other areas. */
#include "postgres.h"

#include "utils/memutils.h"

#include "api/grid/cells.h"
#include "core/detail/chunk.h"
#include "stream/source/area.h"

#define REMEMBERED_SQUARES 1024

typedef struct KnownSquare
{
	CellId		 square;
	int			 level; /* 0 while it is unused */
	CellRelation relation;
} KnownSquare;

typedef struct RegionArea
{
	Area		  area;
	const Stream *stream;
	Datum		  geometry;
	Region		 *region;
	CellRange	  extent;
	KnownSquare	 *known; /* the region remembers only cells */
} RegionArea;

static inline RegionArea *
laid_out(Area *area)
{
	RegionArea *own = (RegionArea *) area;

	if (unlikely(own->region == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(own));

		own->region = stream_region(own->stream, own->geometry);
		own->extent = region_extent(own->region);
		MemoryContextSwitchTo(caller);
	}
	return own;
}

static CellRange
extent_of_region(Area *area)
{
	return laid_out(area)->extent;
}

static CellRelation
relate_to_region(Area *area, int level, CellId square)
{
	RegionArea	*own = laid_out(area);
	CellRange	 cells = cells_of_square(level, square);
	KnownSquare *known;

	if (!ranges_meet(&own->extent, &cells))
		return CELL_OUTSIDE;
	if (level == 0)
		return region_relate_cell(own->region, square);
	if (!range_has_range(&own->extent, &cells) && level > levels_above(own->extent))
		return CELL_BORDER;
	if (own->known == NULL)
		own->known = MemoryContextAllocZero(GetMemoryChunkContext(own),
											REMEMBERED_SQUARES * sizeof(KnownSquare));
	known =
		&own->known[((uint32) cell_column(square) * 37 + (uint32) cell_row(square) + level * 211) %
					REMEMBERED_SQUARES];
	if (known->level != level || known->square != square)
		*known = (KnownSquare){square, level, region_relate_square(own->region, level, square)};
	return known->relation;
}

static void
classify_by_region(Area *area, CellId cell, const uint32 *pixels, size_t count, uint8 *relations)
{
	region_classify_pixels(laid_out(area)->region, cell, pixels, count, relations);
}

static bool
region_holds(Area *area, CellId cell, const SourcePoint *position)
{
	return region_contains_position(laid_out(area)->region, position);
}

Area *
area_of_geometry(const Stream *stream, Datum geometry)
{
	static const AreaMethods methods = {extent_of_region, relate_to_region, classify_by_region,
										region_holds};
	RegionArea				*own;

	if (geometry == 0)
		return NULL;
	own = palloc(sizeof(RegionArea));
	*own = (RegionArea){.area = {&methods}, .stream = stream, .geometry = geometry};
	return &own->area;
}

Region *
area_region(Area *area)
{
	return laid_out(area)->region;
}

/* An area of whole cells, which therefore has no border cell. */
typedef struct GridArea
{
	Area		  area;
	CellRange	  extent;
	int			  level;
	const CellId *squares;
	size_t		  count;
	Area		 *touching;
} GridArea;

static CellRange
own_extent(Area *area)
{
	return ((GridArea *) area)->extent;
}

static Area *
copy_area(GridArea model)
{
	return memcpy(palloc(sizeof(GridArea)), &model, sizeof(GridArea));
}

static CellRange
cells_of_squares(int level, CellRange squares)
{
	CellRange low = cells_of_square(level, cell_at(squares.min_column, squares.min_row));
	CellRange high = cells_of_square(level, cell_at(squares.max_column, squares.max_row));

	return (CellRange){Max(low.min_column, -GRID_MAX_INDEX), Max(low.min_row, -GRID_MAX_INDEX),
					   high.max_column, high.max_row};
}

static CellRelation
relate_to_range(Area *area, int level, CellId square)
{
	CellRange cells = cells_of_square(level, square);

	if (range_has_range(&((GridArea *) area)->extent, &cells))
		return CELL_COVERED;
	return ranges_meet(&((GridArea *) area)->extent, &cells) ? CELL_BORDER : CELL_OUTSIDE;
}

Area *
area_of_range(CellRange cells)
{
	static const AreaMethods methods = {.extent = own_extent, .relate = relate_to_range};

	return copy_area((GridArea){.area = {&methods}, .extent = cells});
}

static CellRelation
relate_to_squares(Area *area, int level, CellId square)
{
	const GridArea *own = (GridArea *) area;

	if (level > own->level)
		return relate_to_range(area, level, square) == CELL_OUTSIDE ? CELL_OUTSIDE : CELL_BORDER;
	return cells_include(own->squares, own->count, square_above(square, own->level - level))
			   ? CELL_COVERED
			   : CELL_OUTSIDE;
}

Area *
area_of_squares(int level, const CellId *squares, size_t count)
{
	static const AreaMethods methods = {.extent = own_extent, .relate = relate_to_squares};
	CellRange				 range = {0};

	if (count > 0)
		range = (CellRange){cell_column(squares[0]), cell_row(squares[0]),
							cell_column(squares[count - 1]), cell_row(squares[0])};
	for (size_t i = 0; i < count; i++)
	{
		range.min_row = Min(range.min_row, cell_row(squares[i]));
		range.max_row = Max(range.max_row, cell_row(squares[i]));
	}
	return copy_area((GridArea){.area = {&methods},
								.extent = cells_of_squares(level, range),
								.level = level,
								.squares = squares,
								.count = count});
}

static CellRelation
relate_in_whole_squares(Area *area, int level, CellId square)
{
	const GridArea *own = (GridArea *) area;

	if (level > own->level)
		return area_relate(own->touching, level, square);
	return area_relate(own->touching, own->level, square_above(square, own->level - level)) ==
				   CELL_OUTSIDE
			   ? CELL_OUTSIDE
			   : CELL_COVERED;
}

Area *
area_in_whole_squares(Area *touching, int level)
{
	static const AreaMethods methods = {.extent = own_extent, .relate = relate_in_whole_squares};
	CellRange				 cells = area_extent(touching);
	CellRange				 squares = {cells.min_column >> level, cells.min_row >> level,
										cells.max_column >> level, cells.max_row >> level};

	if (touching == NULL)
		return NULL;
	return copy_area((GridArea){.area = {&methods},
								.extent = cells_of_squares(level, squares),
								.level = level,
								.touching = touching});
}

typedef struct Intersection
{
	Area  area;
	Area *first;
	Area *second;
} Intersection;

static CellRange
extent_of_both(Area *area)
{
	CellRange a = area_extent(((Intersection *) area)->first);
	CellRange b = area_extent(((Intersection *) area)->second);

	/* An extent need not be tight, and is never empty. */
	if (!ranges_meet(&a, &b))
		return (CellRange){0};
	return (CellRange){Max(a.min_column, b.min_column), Max(a.min_row, b.min_row),
					   Min(a.max_column, b.max_column), Min(a.max_row, b.max_row)};
}

static CellRelation
relate_to_both(Area *area, int level, CellId square)
{
	CellRelation first = area_relate(((Intersection *) area)->first, level, square);
	CellRelation second =
		first == CELL_OUTSIDE ? first : area_relate(((Intersection *) area)->second, level, square);

	return Min(first, second);
}

static void
classify_by_both(Area *area, CellId cell, const uint32 *pixels, size_t count, uint8 *relations)
{
	Area *parts[] = {((Intersection *) area)->first, ((Intersection *) area)->second};
	uint8 own[CHUNK_MAX_READINGS];

	memset(relations, CELL_COVERED, count);
	for (size_t part = 0; part < lengthof(parts); part++)
	{
		if (area_relate(parts[part], 0, cell) != CELL_BORDER)
			continue;
		parts[part]->methods->classify(parts[part], cell, pixels, count, own);
		for (size_t i = 0; i < count; i++)
			relations[i] = Min(relations[i], own[i]);
	}
}

static bool
both_hold(Area *area, CellId cell, const SourcePoint *position)
{
	return area_holds(((Intersection *) area)->first, cell, position) &&
		   area_holds(((Intersection *) area)->second, cell, position);
}

Area *
area_intersection(Area *first, Area *second)
{
	static const AreaMethods methods = {extent_of_both, relate_to_both, classify_by_both,
										both_hold};
	Intersection			*both;

	if (first == NULL || second == NULL)
		return first != NULL ? first : second;
	both = palloc(sizeof(Intersection));
	*both = (Intersection){{&methods}, first, second};
	return &both->area;
}
