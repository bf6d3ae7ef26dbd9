/* A monitor's rollup: one sketch of its whole region for each block of windows. */
#ifndef SQM_STREAM_READ_ROLLUP_H
#define SQM_STREAM_READ_ROLLUP_H

#include "stream/read/entries.h"

typedef struct Rollup
{
	const Stream   *stream;
	const Monitor  *monitor;
	Selection		selection;
	const DirtySet *dirty; /* keys to leave out */
	Sketch		   *into;
} Rollup;

/* Add a pending row's covered cells, and its part of the border cells. */
extern void rollup_pending_row(void *rollup, const PendingRow *row);

/* Add the same from the stored cells and borders of one unsealed leaf. */
extern void rollup_stored_leaf(Rollup *rollup, WindowRange leaf);

/* Merge all of a monitor's readings in a period into a sketch. */
extern void rollup_period(Sketch *into, Monitor *monitor, const Stream *stream, Period period);

#endif
