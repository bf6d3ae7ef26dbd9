/* Between a stream's present shape and the store of a former one (catalog/shapes.h). */
#ifndef SQM_STREAM_STORE_FORMER_H
#define SQM_STREAM_STORE_FORMER_H

#include "stream/store/descent.h"

/* A bit for each of the present measures, or dimensions, that the shape has too. */
extern uint32 shared_measures(const FormerShape *shape);
extern bits8  shared_dimensions(const FormerShape *shape);

/* What its tags come to now, where a column that it lacks is NULL. False if the measure is gone. */
extern bool tags_from_former(const FormerShape *shape, Label stored, Tags *tags);

/* The same question in its terms. False, or NULL, if none of its readings can meet it. */
extern bool		criteria_for_former(const ColumnMap *columns, const Criteria *asked, Criteria *own);
extern Monitor *monitor_for_former(const FormerShape *shape, const Monitor *monitor);

/* Whether any former shape has a reading in the period. */
extern bool former_shapes_hold(const Stream *stream, Period period);

/* Widen a period until it cuts no leaf in which a former shape has readings. */
extern Period period_in_former_leaves(const List *shapes, Period period);

/* The same for some leaves of the stream, which stay whole too. */
extern WindowRange leaves_in_all_shapes(const Stream *stream, WindowRange leaves);

/* Give a Descent's visitors all that the shape has in some leaves, pending rows included. */
extern void former_read(const FormerShape *shape, Descent descent, WindowRange leaves);

/*
 * While a shape is being converted, the pending rows that the stream gets for those windows are
 * copied to this store. They tell which of the source's rows the shape never had.
 */
extern Stream arrivals_store(const FormerShape *shape);

extern void former_shape_drop(const FormerShape *shape);

#endif
