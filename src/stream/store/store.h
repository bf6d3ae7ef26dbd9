/*
 * store/ keeps what a stream has counted:
 *
 *   pending.h   what writers have appended and maintenance has not yet sorted, and invalidations
 *   queue.h     how both are appended, and scanned past the rows that maintenance has deleted
 *   detail.h    readings with their positions, for as long as the stream keeps them
 *   blocks.h    sketches, by layer. A leaf block is of one window, and a wider one repeats many
 *   pieces.h    the parts of a block's row that is long
 *   places.h    the positions in cells that have only a few
 *   former.h    the stores that reshapes have left
 *
 * and works on it:
 *
 *   descent.h    reads an area from the widest summaries down, and filter.h says which cells
 *   summarise.h  makes a layer's sketches from detail, or from narrower sketches
 *   estimate.h   says what a stream would store
 *
 * All is in ordinary rows, so a snapshot sees the store as it sees the source. In any snapshot a
 * reading is in just one of pending, detail and a leaf block of cells: maintenance moves it in one
 * transaction. Every other block repeats those, and descent.h takes one or the other.
 * Writers only append. Rows are deleted or changed only under STREAM_MAINTAIN_LOCK or more.
 *
 * In the tables (docs/formats/stream.md has the packs):
 *
 * - A pending row whose "revises" is below sealed_before holds new versions of sealed readings, and
 *   is void. An invalidation with NULL cells is of all cells.
 * - The id of either has the sign bit, 31 bits of its transaction, 14 of a clock that ticks every
 *   16 seconds, and 18 of a counter. _sqm_drained has the ranges of ids that are left in queue 0
 *   (pending) or 1, and holds while transaction ids share all but 31 bits with -negated_xmax.
 * - A block's last row has last_cell 2^63 - 1. One that was not worth building is an empty row,
 *   whose retry_after is the bytes that must arrive before it is tried again. A piece has 2^32
 *   added to its layer, and its id as last_cell.
 * - A rollup is at cell 0, or at each slot of a group. 0.1.0 kept monitors' borders in blocks too,
 *   which maintenance deletes.
 * - Detail with SRID 0 is in the grid's. A place is a signed SRID and two float8.
 *
 * Squares start at the first tier, since a merge costs as much as adding hundreds of readings.
 */
#ifndef SQM_STREAM_STORE_STORE_H
#define SQM_STREAM_STORE_STORE_H

#include "api/sketch/sketch_map.h"
#include "stream/source/source.h"
#include "stream/store/blocks.h"
#include "stream/store/descent.h"
#include "stream/store/detail.h"
#include "stream/store/former.h"
#include "stream/store/pending.h"
#include "stream/store/places.h"
#include "stream/store/summarise.h"

/* Delete all that is kept under the stream's "store". */
extern void store_delete(const Stream *stream);

#endif
