/*
 * catalog/ defines sqm's private tables, and no other C names them. It turns their rows into
 * structs and back, and runs its SQL as the extension's owner, with kept plans. store/ gives
 * meaning to the columns of its own tables, and the SQL views read them directly.
 *
 * Nothing here locks a stream or checks who owns it: those who call have done so. Everything reads
 * under the active snapshot, unless its name says "latest" or "fresh". A table that was rewritten
 * after that snapshot is refused (rewrite.h), so a row is never silently missing.
 *
 * After a package upgrade this library runs on the tables of 0.1.0, until ALTER EXTENSION. So what
 * a writer or reader reaches asks extension_awaits_update() before it names a newer table.
 *
 * The tables keep the names that 0.1.0 dumps load into. _sqm_marks holds invalidations,
 * _sqm_parts source relations, and the column "anchor" a definition view.
 *
 * What tables.sql does not show of the stored values:
 *
 * - Ids are random, so that two databases' do not collide. A _sqm_relation dumps as a name, and
 *   restores as none if that is unknown.
 * - In _sqm_streams, "store" stands for the id in the store's tables once it is reshaped, and
 *   retained_from is where history begins if that left it within a window. A detached stream's
 *   source_columns name the value, time, geometry, x, y and label, and then 31 more measures and 7
 *   more dimensions. Its source_kinds has s, n or b for each dimension's JSON type.
 * - A definition view calls its columns value, value_2 ... and label, label_2 ...
 * - Each of a group's "matches" is a dimension's digit, then "=" and the label unless that is NULL.
 *   A region's slot is a cell made of 62 bits of the SHA-256 of its EWKB, so a group needs no
 *   trigger on its table.
 * - In _sqm_shapes, until converted_before is 2^60, pending rows under the negated store record
 *   late rows.
 * - In _sqm_problems, "purged" spans the sealed windows whose rows were removed, and "gap_" codes
 *   are those of source/gaps.h. Neither is a fault.
 * - _sqm_followed has version 0 while triggers do not fire. A stream with no row was restored.
 * - In a shard's store (shard_store.h), a state's payload is the byte 1; as signed varints
 *   sealed_before, coarsened_before, expired_before, tiered_before, detail_from and the first
 *   window whose history is its own; and a byte, 1 if all triggers fired. A monitor has its layer,
 *   a hash and JSON. A region has its layer, slot, low and high cell, and hex EWKB. A witness and a
 *   purge begin with the first and end of purged windows.
 *
 * Logical replication must not carry these tables. An event trigger takes them out of each
 * subscription, and a replica trigger discards what still arrives.
 */
#ifndef SQM_STREAM_CATALOG_CATALOG_H
#define SQM_STREAM_CATALOG_CATALOG_H

#include "stream/catalog/alerts.h"
#include "stream/catalog/backfills.h"
#include "stream/catalog/conversions.h"
#include "stream/catalog/ddl.h"
#include "stream/catalog/extension.h"
#include "stream/catalog/monitor.h"
#include "stream/catalog/nodes.h"
#include "stream/catalog/problems.h"
#include "stream/catalog/relations.h"
#include "stream/catalog/restoring.h"
#include "stream/catalog/rewrite.h"
#include "stream/catalog/serializable.h"
#include "stream/catalog/shapes.h"
#include "stream/catalog/shard_stream.h"
#include "stream/catalog/sql.h"
#include "stream/catalog/store_tables.h"
#include "stream/catalog/stream.h"
#include "stream/catalog/subtransaction.h"
#include "stream/catalog/upkeep.h"

#endif
