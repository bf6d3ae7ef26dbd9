/* A monitor's fold: one sketch of its whole region for each block of windows. */
#ifndef SQM_STREAM_FOLD_H
#define SQM_STREAM_FOLD_H

#include "stream/read/entries.h"

typedef struct Folding
{
	const Stream   *stream;
	int32			layer;
	Selection		selection;
	const DirtySet *dirty; /* keys to leave out */
	Sketch		   *into;
} Folding;

/* Add a pending row's covered cells, and its part of the border cells. */
extern void fold_pending_row(void *folding, const PendingRow *row);

/* Add the same from the stored cells and borders of one unsealed leaf. */
extern void fold_stored_leaf(Folding *folding, WindowRange leaf);

/* Merge all of a monitor's readings in a period into a sketch. */
extern void fold_period(Sketch *into, Monitor *monitor, const Stream *stream, Period period);

#endif
