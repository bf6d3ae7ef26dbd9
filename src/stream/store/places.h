/*
 * The distinct positions that each cell has had, while they are at most MAX_PLACES. Such a cell has
 * its sketches by place, so they stay exact for any region once the detail has gone. A cell's list
 * only grows, so a sketch can name its place by number. One place more makes the cell crowded for
 * good: its list is forgotten, and the numbers in its old sketches mean nothing.
 */
#ifndef SQM_STREAM_STORE_PLACES_H
#define SQM_STREAM_STORE_PLACES_H

#include "stream/source/area.h"
#include "stream/store/detail.h"

/* What one read or one round of maintenance has looked up. It lives in the current context. */
typedef struct Places Places;

extern Places *places_create(const Stream *stream);

extern bool cell_is_crowded(Places *places, CellId cell);

/* False if the cell has no stored detail that the area could hold. */
extern bool cell_may_have_detail(Places *places, CellId cell, Area *area);

/* False if an entry has no place, or its cell has since become crowded. */
extern bool place_of_entry(Places *places, const PackEntry *entry, SourcePoint *position);

/* The place of each reading of one cell, or 0. False, with none set, if the cell is crowded. */
extern bool places_of_run(Places *places, const CellRun *run, uint8 *numbers);

/* Take in the positions of one cell's readings. places_save() stores what that changed. */
extern void places_add_run(Places *places, const CellRun *run);

/* The same for one position. Returns its number, or 0 if the cell is crowded. */
extern int	places_add(Places *places, CellId cell, SourcePoint position);
extern void places_save(Places *places);
extern void places_delete(const Stream *stream);

#endif
