/* From readings, and from narrower sketches, to the sketches of a layer. */
#ifndef SQM_STREAM_STORE_SUMMARISE_H
#define SQM_STREAM_STORE_SUMMARISE_H

#include "stream/source/source.h"
#include "stream/store/places.h"

/* Call these in the memory context of "into". */
typedef struct Summariser
{
	const Stream *stream;
	Layer		  layer;
	bool		  makes_leaves; /* keyed by leaf, with checksums, and with no count of NULLs */
	Places		 *places;
	SketchMap	 *into;
	TagBuffer	  tags;
} Summariser;

/* The run is of one cell. */
extern void summarise_run(Summariser *summariser, const CellRun *run);
extern void summarise_entry(Summariser *summariser, const PackEntry *entry);

/* Each value that is not NULL, with the tags under which a cell's sketch would have it. */
typedef void (*ValueVisitor)(void *context, int64 window, CellId cell, Label tags, double value);

extern void run_visit_values(const Stream *stream, const CellRun *run, ValueVisitor visit,
							 void *context);
extern void reading_visit_values(const Stream *stream, const Reading *reading, ValueVisitor visit,
								 void *context);

#endif
