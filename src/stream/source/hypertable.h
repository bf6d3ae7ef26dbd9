/* The tables of TimescaleDB. */
#ifndef SQM_STREAM_SOURCE_HYPERTABLE_H
#define SQM_STREAM_SOURCE_HYPERTABLE_H

#include "stream/source/kind.h"

extern const SourceKind hypertable_kind;

#endif
