/*
 * Results that outgrow memory. A map of them is emptied into a sort whenever it is full, and the
 * parts of each key are merged as they come out. So a step may have any number of squares or
 * groups.
 */
#ifndef SQM_STREAM_READ_SPILL_H
#define SQM_STREAM_READ_SPILL_H

#include "api/sketch/sketch_map.h"

/* It serves one map after another, whose keys have only a cell and a label. */
typedef struct Spill Spill;

extern Spill *spill_create(void);

/* As map_sketched_entry(), in memory that spill_if_full() can take back. */
extern MapEntry *spill_entry(Spill *spill, SketchMap *results, const MapKey *key);

/* True if it emptied the map, whose entries are then gone. */
extern bool spill_if_full(Spill *spill, SketchMap *results);

/* It runs in a memory context that is reset after each result. */
typedef void (*ResultVisitor)(void *context, const MapKey *key, Sketch *sketch);

/* Visit each key once, in order, with all that the map holds or held for it. This uses the map up.
 */
extern void spill_drain(Spill *spill, SketchMap *results, ResultVisitor visit, void *context);

#endif
