/*
 * catalog/ defines sqm's private tables, and no other C names them. It turns their rows into
 * structs and back, and runs its SQL as the extension's owner, with kept plans. store/ gives
 * meaning to the columns of its own tables, and the SQL views read them directly.
 *
 * Nothing here checks rights or locks a stream: those who call have done so. Everything reads
 * under the active snapshot, unless its name says "latest" or "fresh". A table that was rewritten
 * after that snapshot is refused (rewrite.h), so a row is never silently missing.
 *
 * The tables keep the names that 0.1.0 dumps load into. _sqm_marks holds invalidations,
 * _sqm_parts source relations, and the column "anchor" a definition view.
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
#include "stream/catalog/shapes.h"
#include "stream/catalog/shard_stream.h"
#include "stream/catalog/sql.h"
#include "stream/catalog/store_tables.h"
#include "stream/catalog/stream.h"
#include "stream/catalog/subtransaction.h"
#include "stream/catalog/upkeep.h"

#endif
