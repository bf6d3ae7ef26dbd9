/* The cells and labels that a question or a monitor is about. */
#ifndef SQM_STREAM_READ_SELECTION_H
#define SQM_STREAM_READ_SELECTION_H

#include "stream/store/store.h"

/* All zeroes select everything. */
typedef struct Selection
{
	Region		 *region;
	bool		  whole_cells; /* every cell that the region touches counts as covered */
	const CellId *cells;	   /* sorted; in place of a region */
	size_t		  cell_count;
	Label		  label;

	/* Set by label_selection(). The label as it was asked for, unless it is ASCII. */
	const Stream *stream;
	Label		  encoded_label;
} Selection;

/* All cells, for a label in the database's encoding. */
extern Selection label_selection(const Stream *stream, Label label);

extern Selection	monitor_selection(Monitor *monitor, const Stream *stream);
extern CellRelation selection_relate(const Selection *selection, CellId cell, Label label);
extern CellRelation selection_relate_cell(const Selection *selection, CellId cell);
extern bool			selection_holds(const Selection *selection, const Reading *reading);
extern CellSpan		selection_span(const Selection *selection);

#endif
