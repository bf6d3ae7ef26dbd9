/* From a row of the source to a reading. Capture and scans share this, so they always agree. */
#ifndef SQM_STREAM_SOURCE_ROW_H
#define SQM_STREAM_SOURCE_ROW_H

#include "executor/tuptable.h"

#include "api/geometry/region.h"
#include "core/storage/pack.h"
#include "stream/source/layout.h"
#include "stream/source/skipped.h"

/* A reading that has a cell and a window, with its position in the grid's SRID. */
typedef struct Reading
{
	TimestampTz time;
	double		x;
	double		y;
	SourcePoint source; /* a region in another SRID than the grid's judges by this */
	int64		window;
	CellId		cell;
	SkipCause	skip_cause; /* of a row that is ROW_SKIPPED, with what was read before it failed */
	uint32 present; /* a bit for each measure that is not NULL. With none, the row is counted as
					   skipped */

	/* Only as many are set as the stream has. */
	double values[MAX_MEASURES];
	Label  labels[MAX_DIMENSIONS]; /* as stored: see label.h */
} Reading;

static inline bool
reading_has(const Reading *reading, int measure)
{
	return reading->present >> measure & 1;
}

/* As detail keeps it. */
static inline SourcePoint
reading_position(const Reading *reading)
{
	return reading->source.srid != 0 ? reading->source : (SourcePoint){reading->x, reading->y, 0};
}

typedef enum RowOutcome
{
	ROW_READ,
	ROW_FILTERED,
	ROW_SKIPPED,   /* for the reading's skip_cause */
	ROW_UNKNOWN,   /* the filter or the transform cannot run at all; time and window are set */
	ROW_UNLOCATED, /* see row_read_deferring() */
} RowOutcome;

#define ROW_UNKNOWN_HINT                                                                           \
	"Filters and transforms run as the stream's owner, with only pg_catalog on the search path."

typedef struct RowReader RowReader;

/* Set the cell and the window. False if there is none. */
extern bool reading_locate(Reading *reading, const Stream *stream);

/* For rows of a shape in which the layout's columns are found by name. */
extern RowReader *row_reader_create(const Stream *stream, const Layout *layout, TupleDesc shape);

/*
 * Whether it may serve later statements: it depends on no object that a user could change. Call
 * row_reader_restart() before each.
 */
extern bool row_reader_is_reusable(const RowReader *reader);
extern void row_reader_restart(RowReader *reader);

/* No row makes this fail. It allocates in the current context, which the caller resets. */
extern RowOutcome row_read(RowReader *reader, TupleTableSlot *row, Reading *reading);

/*
 * The same, but a row in one of the windows may be left without x, y and a cell, once its
 * projection has worked for another. positions_to_grid() then does many at once.
 */
extern RowOutcome row_read_deferring(RowReader *reader, TupleTableSlot *row, WindowRange windows,
									 Reading *reading);

/* Why a row was ROW_UNKNOWN. It lasts as long as what row_read() allocated. */
extern ErrorData *row_reader_fault(const RowReader *reader);

extern bool is_number_type(Oid type);
extern bool is_label_type(Oid type);

/* The time of a row that was skipped because it has none. */
#define NULL_TIME 0

/* No zone is more than a week from UTC, so a time between these can be converted without overflow.
 */
#define FIRST_CONVERTIBLE_TIME (MIN_TIMESTAMP + 8 * USECS_PER_DAY)
#define LAST_CONVERTIBLE_TIME (END_TIMESTAMP - 8 * USECS_PER_DAY)

static inline bool
local_time_converts(Timestamp time)
{
	return time >= FIRST_CONVERTIBLE_TIME && time <= LAST_CONVERTIBLE_TIME;
}

#endif
