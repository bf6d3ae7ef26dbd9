/*
 * source/ alone knows what a source is: its kind, its relations and their triggers, how a row
 * becomes a Reading, and how rows are found again.
 *
 * A trigger and a scan make a Reading with the same code (row.h), so the two always agree.
 * Nothing is assumed to have been followed: coverage.h compares what the triggers are with
 * what the stream has on record. The rights to a stream are those to its source, and its locks
 * are taken in one order, the source's relations before the definition view (rights.h).
 *
 * To add a kind of source, fill in a SourceKind (kind.h) and list it in kinds.c. Its relations
 * must be in pg_inherits, and carry the two triggers that catalog/relations.c looks for.
 *
 * Each relation has triggers of its own, since inherited ones would not serve plain inheritance,
 * TRUNCATE or the order of a parallel restore.
 *
 * A filter that is not leakproof runs in a subtransaction, as does a statement's first transform,
 * which loads the projection. An error about the row skips it. One about a missing object or right
 * makes the window dirty, so that readers meet it too.
 *
 * The races that the locks settle:
 *
 * - Two maintainers, or a rewrite that hides rows: lock first, and only then take the snapshot.
 * - A writer's snapshot lacks a new stream or monitor: creating triggers waits for writers, the
 *   backfill has a later snapshot, and writers read definitions with the latest.
 * - Pending sketches lack a new monitor's border: creation drains them first, and writers keep
 *   positions meanwhile. Each row names the newest monitor it knew, or else its border is doubtful.
 * - A reshape renumbers windows: writers and DDL read the shape after taking the writer's lock. An
 *   older snapshot reads the old store, and unsealed windows from the source if it has written.
 * - A change commits after its window was sealed: maintenance waits a second for open changes, or
 *   puts sealing off, and sqm_seal waits them out. Later ones are ignored, with their new versions.
 */
#ifndef SQM_STREAM_SOURCE_SOURCE_H
#define SQM_STREAM_SOURCE_SOURCE_H

#include "stream/source/area.h"
#include "stream/source/brief_lock.h"
#include "stream/source/columns.h"
#include "stream/source/coverage.h"
#include "stream/source/definition_view.h"
#include "stream/source/distributed.h"
#include "stream/source/engines.h"
#include "stream/source/fields.h"
#include "stream/source/gaps.h"
#include "stream/source/guard.h"
#include "stream/source/hypertable.h"
#include "stream/source/hypertable_chunks.h"
#include "stream/source/kind.h"
#include "stream/source/kinds.h"
#include "stream/source/label.h"
#include "stream/source/layout.h"
#include "stream/source/ordinary.h"
#include "stream/source/orphans.h"
#include "stream/source/progress.h"
#include "stream/source/region.h"
#include "stream/source/region_table.h"
#include "stream/source/rights.h"
#include "stream/source/row.h"
#include "stream/source/scan.h"
#include "stream/source/skipped.h"
#include "stream/source/survey.h"
#include "stream/source/transform.h"
#include "stream/source/zone.h"
#include "stream/catalog/catalog.h"

#endif
