/* Rows of a source that pass its filter and still give no reading. */
#ifndef SQM_STREAM_SOURCE_SKIPPED_H
#define SQM_STREAM_SOURCE_SKIPPED_H

#include "stream/catalog/catalog.h"

/* A row has the first of these that applies. */
typedef enum SkipCause
{
	SKIP_FILTER_ERROR,
	SKIP_NULL_VALUE, /* the only one that is no fault: an aggregate would leave the row out too */
	SKIP_NO_TIME,
	SKIP_NO_POSITION,
	SKIP_NOT_A_POINT,
	SKIP_NO_TRANSFORM,
	SKIP_OFF_GRID,
	SKIP_LONG_LABEL,
} SkipCause;

#define SKIP_CAUSES (SKIP_LONG_LABEL + 1)

/* One warning for each cause that has rows, except a NULL value. */
extern void warn_of_skipped_rows(const Stream *stream, const int64 rows[SKIP_CAUSES]);

#endif
