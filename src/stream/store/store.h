/*
 * store/ keeps what a stream has counted. It has three parts:
 *
 *   pending        sketches that writers have appended, and maintenance has not yet sorted
 *   invalidations  keys, of a cell and a window, whose sketches are no longer true
 *   blocks         maintained sketches, by layer, and by tiers of ever more windows
 *
 * All are ordinary rows, so a snapshot sees the store as it sees the source. In any snapshot
 * a reading is in pending or in a leaf block, never in both: maintenance moves it in one
 * transaction. A wider block repeats its leaves, and a reader takes one or the other.
 * Writers only append. Rows are deleted or changed only under STREAM_MAINTAIN_LOCK or more.
 */
#ifndef SQM_STREAM_STORE_STORE_H
#define SQM_STREAM_STORE_STORE_H

#include "stream/store/blocks.h"
#include "stream/store/pending.h"
#include "api/sketch/sketch_map.h"
#include "stream/source/source.h"

#endif
