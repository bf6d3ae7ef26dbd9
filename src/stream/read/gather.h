/*
 * Gathering the sketches of an area over some times. Each span is read in one of three ways.
 *
 * With detail, every reading is judged. In a sealed span without it, a sketch that the area or the
 * times cut is judged by its place, or else is doubtful. In an unsealed one the source still has
 * the rows, so such cells are first counted, and border.c reads as many as the bound needs.
 */
#ifndef SQM_STREAM_READ_GATHER_H
#define SQM_STREAM_READ_GATHER_H

#include "stream/read/collector.h"
#include "stream/read/entries.h"

/*
 * Under a deadline, border cells are also cut where stored blocks end. A table is mostly
 * in time order, so a scan cut short has then finished some and not begun others.
 */
#define MAX_SLICES 64

/* A cell of an unsealed span without detail, which the area or the times cut. */
typedef struct BorderCell
{
	int			number; /* in the gathering's list */
	const Span *span;
	CellId		cell;
	int64		held;		  /* the readings that the stream has for it */
	bool		needs_source; /* not all of them have a position or a place */
	bool		to_resolve;
	int64		seen; /* how many were read from the source */
	bool		is_resolved;
} BorderCell;

typedef struct Gathering
{
	const Stream   *stream;
	const Criteria *criteria;
	Area		   *area;
	Places		   *places;
	Times			times;
	double			bound;
	double			deadline;  /* on the clock of monotonic_seconds(); 0 is none */
	bool			by_square; /* results are keyed by square, and the area is made of whole ones */
	int				level;
	CellId			slot; /* otherwise they have this for a cell */
	bool			counts_nulls;
	const DirtySet *left_out; /* if set, the dirty keys, whose rows the caller reads itself */
	SketchMap	   *results;
	Spill		   *spill; /* may be NULL */

	/* The rest starts as zeroes. */
	Origins		origins;
	Collector  *collector;
	List	   *spans;
	const Span *span; /* the one that is being read */
	DirtySet	dirty;
	WindowRange slices[MAX_SLICES];
	int			slice_count;
	SketchMap  *border_index; /* each payload is a BorderCell */
	List	   *border;
} Gathering;

/* Add to the results, in whose memory context it must be called. */
extern void gather(Gathering *gathering);

/* regrid.c: the same, where the area is whole squares of a grid with another cell size. */
extern void gather_regridded(Gathering *gathering, double cell_size);

/* Between gather.c and border.c. */
extern BorderCell *border_cell_for(Gathering *gathering, WindowRange windows, CellId cell);
extern BorderCell *border_cell_find(const Gathering *gathering, const Span *span, int64 window,
									CellId cell);
extern void		   resolve_from_source(Gathering *gathering);

static inline CellId
result_cell(const Gathering *gathering, int level, CellId square)
{
	return gathering->by_square ? square_above(square, gathering->level - level) : gathering->slot;
}

static inline bool
gathering_has_time(const Gathering *gathering)
{
	return gathering->deadline == 0 || monotonic_seconds() < gathering->deadline;
}

static inline bool
gathering_holds(const Gathering *gathering, const Reading *reading)
{
	SourcePoint position = reading_position(reading);

	return times_hold(&gathering->times, reading->time) &&
		   area_holds(gathering->area, reading->cell, &position);
}

#endif
