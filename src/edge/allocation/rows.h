/* The state of an aggregate that makes a model: the rows of its group, and their one set of
 * options. */
#ifndef SQM_EDGE_ALLOCATION_ROWS_H
#define SQM_EDGE_ALLOCATION_ROWS_H

#include "fmgr.h"
#include "utils/jsonb.h"

typedef struct ModelRows
{
	MemoryContext context;
	Jsonb		 *options; /* the first row's, or NULL */
	int			  count;
	int			  capacity;
	void		 *items;
	int64		  elements; /* in the rows' arrays, for an aggregate that limits those */
} ModelRows;

/* The state in a transition function. "check" sees the first row's options, which may be NULL. */
extern ModelRows *model_rows_of_group(FunctionCallInfo fcinfo, int options_position,
									  void (*check)(Jsonb *options));

/* Whether an argument between the state and the options is NULL. */
extern bool model_row_has_null(FunctionCallInfo fcinfo, int options_position);

/* All items of a group have the same size. */
extern void model_rows_append(ModelRows *rows, const void *item, size_t size);

#endif
