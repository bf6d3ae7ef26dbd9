/*
 * The former shapes of a stream.
 *
 * A reshape gives the stream an empty store, and leaves the old one as it is, with the cells,
 * windows and columns that it had. Its sealed readings count in addition to the stream's, as those
 * of a node do. Maintenance moves into the new store those that it can make exact again, and the
 * rest stay here until they expire. No writer ever adds to a former shape.
 */
#ifndef SQM_STREAM_CATALOG_SHAPES_H
#define SQM_STREAM_CATALOG_SHAPES_H

#include "stream/catalog/monitor.h"
#include "stream/catalog/stream.h"

#define NO_SUCH_COLUMN (-1)

/* For each measure and dimension of one shape, its number in another. */
typedef struct ColumnMap
{
	int16 measures[MAX_MEASURES];
	int16 dimensions[MAX_DIMENSIONS];
} ColumnMap;

typedef struct FormerShape
{
	Stream	  stream;			/* with no source, and an id that no stream has */
	ColumnMap columns;			/* from the present shape to this */
	int64	  end;				/* later windows do not count, and are on their way out */
	int64	  converted_before; /* AFTER_ALL_WINDOWS once all that could be moved has been */
} FormerShape;

/* It costs nothing for a stream that was never reshaped. */
extern List *former_shapes(const Stream *stream);

extern void former_shape_save(const FormerShape *shape);
extern void former_shape_delete(const FormerShape *shape);

/*
 * Make a former shape of what the stream's row says, and then store the new shape in that row. The
 * map is from the new shape to the old. Writers must be locked out before the commit.
 */
extern void stream_save_shape(const Stream *stream, const Interval *unit_window,
							  const ColumnMap *columns, int64 end, int64 converted_before);

/* Whether it has been reshaped since the snapshot that it came from. */
extern bool stream_is_outdated(const Stream *stream);

/* The corners of a range around all cells that have had a located reading. False if none has. */
extern bool stream_extent(const Stream *stream, CellId *low, CellId *high);

/* Give each source relation the new windows that hold its old ones. */
extern void relations_renumber(const Stream *old, const Stream *new);

/* The windows that count. */
static inline WindowRange
former_windows(const FormerShape *shape)
{
	return (WindowRange){shape->stream.expired_before, shape->end};
}

static inline WindowRange
unconverted_windows(const FormerShape *shape)
{
	return range_intersection(former_windows(shape), windows_from(shape->converted_before));
}

/* The leaves of one shape that hold any of some windows of another. */
static inline WindowRange
leaves_in_shape(const Stream *from, WindowRange windows, const Stream *to)
{
	return stream_leaves(to, stream_windows(to, stream_period(from, windows)));
}

#endif
