/*
 * Reading an area from the top down. A square that the area covers, over a run of windows that the
 * period covers, is taken from its summary. What is left goes to the next level, and in the end to
 * the leaves and the detail. So each reading is met once, and the cost follows the perimeter.
 */
#ifndef SQM_STREAM_STORE_DESCENT_H
#define SQM_STREAM_STORE_DESCENT_H

#include "stream/store/summarise.h"

#define LEAVES_ONLY (-1)

typedef struct Descent
{
	const Stream	*stream;
	Area			*area;
	const DirtySet	*dirty;
	int				 top_level;	 /* of the squares that it may take, or LEAVES_ONLY */
	bool			 is_aligned; /* the area is made of whole squares of that level */
	bool			 needs_labels;
	bool			 summarises_border; /* even a crowded border cell is taken from wide blocks */
	bool			 joins_covered;		/* see CellRun */
	const TierBlock *building;			/* which must not be read, if it is set */
	Places			*places;			/* needed for an area that has a border */

	EntryVisitor visit_entry; /* the entry's layer tells its level */
	RunVisitor	 visit_run;
	void		*context;

	size_t cost; /* so far */
	bool   is_stopped;
} Descent;

extern void descend(Descent *descent, WindowRange leaves);

/* A PendingVisitor, for a Descent. It takes either form, and leaves out the borders of monitors. */
extern void descend_into_pending(void *descent, const PendingRow *row);

/* The layers of cells and squares that a stream has, from the finest. Returns how many. */
#define MAX_SUMMARY_LAYERS (2 * (TOP_LEVEL / LEVEL_STEP + 1))
extern int summary_layers(const Stream *stream, Layer layers[MAX_SUMMARY_LAYERS]);

#endif
