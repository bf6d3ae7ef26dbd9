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
 * All are ordinary rows, so a snapshot sees the store as it sees the source. In any snapshot a
 * reading is in just one of pending, detail and a leaf block of cells: maintenance moves it in one
 * transaction. Every other block repeats those, and descent.h takes one or the other.
 * Writers only append. Rows are deleted or changed only under STREAM_MAINTAIN_LOCK or more.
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
