/*
 * Giving a stream another shape.
 *
 * The switch is one short transaction, and moves no reading. The old store becomes a former shape
 * (catalog/shapes.h), and the new one starts empty, with every unsealed window dirty. Answers are
 * right from then on, and maintenance does the rest in steps: pace.c fills the unsealed windows,
 * and then convert.c moves the sealed ones.
 */
#ifndef SQM_STREAM_MAINTAIN_RESHAPE_H
#define SQM_STREAM_MAINTAIN_RESHAPE_H

#include "stream/maintain/order.h"

/* Zeroes keep what the stream has. */
typedef struct Shape
{
	double	  cell_size;
	Interval *unit_window;
	double	  epsilon;
	bool	  has_measures;
	bool	  has_dimensions;
	Arity	  arity;
	char	 *columns[SOURCE_COLUMNS];
} Shape;

/* Refuse a shape that the stream's source, monitors or history cannot take. False if it has it. */
extern bool shape_check(const Stream *stream, const Shape *shape);

/* It takes its own locks, and checks the owner under them. The commit should follow at once. */
extern void switch_shape(const Stream *stream, const Shape *shape);

#endif
