/*
 * Gathering the sketch of a selection over a period.
 *
 * Covered cells of whole windows are merged as they are. Every other cell is a
 * border cell, in space or in time. A border cell is resolved from the source,
 * or else taken whole as "extra", or left out as "missing".
 */
#ifndef SQM_STREAM_READ_GATHER_H
#define SQM_STREAM_READ_GATHER_H

#include "stream/read/entries.h"

/* A period's leaves: a partial one at each end, and the sealed and unsealed between. */
#define MAX_SPANS 4

typedef struct Span
{
	WindowRange leaves;
	bool		is_partial; /* the period holds only some of its one leaf */
	bool		is_sealed;
} Span;

/*
 * Under a deadline, border cells are also cut where stored blocks end. A table is mostly
 * in time order, so a scan cut short has then finished some and not begun others.
 */
#define MAX_SLICES 64

typedef struct BorderCell
{
	int		span;
	CellId	cell;
	int64	held;	 /* the readings in its sketches */
	int64	missing; /* those that its sketches lack */
	bool	to_resolve;
	int64	seen;	/* of those held, how many were read from the source */
	Sketch *inside; /* the ones seen that belong, or NULL */
	bool	is_included;
} BorderCell;

typedef struct Gathering
{
	const Stream	*stream;
	const Selection *selection;
	Period			 period;
	double			 bound;
	double			 deadline; /* on the clock of monotonic_seconds(); 0 is none */
	bool			 by_cell;  /* a sketch for each cell, in place of one for all */

	/* The rest starts as zeroes. */
	Span		spans[MAX_SPANS];
	int			span_count;
	int			current_span;
	WindowRange slices[MAX_SLICES];
	int			slice_count;
	DirtySet	dirty;
	SketchMap  *results;
	SketchMap  *border_cell_index; /* each count is a position in "border cells", plus one */
	BorderCell *border;
	size_t		border_cell_count;
	size_t		border_cell_capacity;
	uint32		steps;
} Gathering;

/* Cut a period into spans, in order. Returns how many. */
extern int split_period(const Stream *stream, Period period, Span spans[MAX_SPANS]);

/* The results, keyed by cell, or under the key of all zeroes. */
extern SketchMap *gather(Gathering *gathering);

/* Merge the one result of a gathering into a sketch. */
extern void gather_into(Sketch *into, Gathering gathering);

/* Between gather.c and border.c. */
extern Sketch	  *gathering_result(Gathering *gathering, CellId cell);
extern BorderCell *gathering_find_border_cell(const Gathering *gathering, int span, int64 window,
											  CellId cell);
extern bool		   gathering_holds(const Gathering *gathering, const Reading *reading);
extern void		   resolve_border(Gathering *gathering);

/* Decide on the border cells not fully resolved, and record the loss. True if any is included. */
extern bool decide_border(Gathering *gathering);

#endif
