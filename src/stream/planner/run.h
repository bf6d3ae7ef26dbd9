/* One run of a stream scan, from its start to its last group. What it cannot do is declined. */
#ifndef SQM_STREAM_PLANNER_RUN_H
#define SQM_STREAM_PLANNER_RUN_H

#include "nodes/execnodes.h"

#include "stream/planner/shape.h"

/* A row of the joined table, with the operands that it gives. Without a join there is just one. */
typedef struct Binding
{
	ParamListInfo  parameters;
	NullableDatum *joined;
	Times		   times; /* as the column has them, which may be local; none if a gate is shut */
} Binding;

/* The rows that a run took from the table. The next run can often use them again. */
typedef struct TableRows
{
	MemoryContext memory;
	DirtySet	  keys;
	bool		  are_read; /* or else there were too many */
	List		 *readings; /* in order of time */
	Gaps		  gaps;		/* of those */
	Gaps		  skipped;	/* and of the rows that gave none */
} TableRows;

typedef struct Templates Templates;

typedef struct Run
{
	/* These last as long as the plan's state. */
	const ScanShape *shape;
	EState			*estate;
	Templates		*templates; /* NULL until compile_templates() */
	Tuplestorestate *results;
	TupleDesc		 result_shape;
	TableRows		 table_rows;
	int32			 stored_srid; /* of a column that declares none; -1 until it is known */

	/* These are of one run. */
	MemoryContext memory;
	List		 *bindings;
	const Stream *stream;
	const Layout *layout;
	const Fields *fields;
	Places		 *places;
	Zone		  zone;		   /* of a timestamp column */
	WindowRange	  from_stream; /* the windows that are unsealed and have detail */
	DirtySet	  dirty;	   /* of those */
	Origins		  origins;
} Run;

/* The readings that meet the conditions under one binding. */
typedef struct Selection
{
	Times	   times;
	Area	  *area;
	Refinement refinement;
} Selection;

static inline bool
is_true(NullableDatum verdict)
{
	return !verdict.isnull && DatumGetBool(verdict.value);
}

static inline void
add_origins(Origins *sum, Origins more)
{
	sum->summaries += more.summaries;
	sum->detail += more.detail;
	sum->source += more.source;
}

static inline NullableDatum
operand_value(const Binding *binding, int operand)
{
	const ParamExternData *parameter = &binding->parameters->params[OPERAND_PARAMETER(operand) - 1];

	return (NullableDatum){parameter->value, parameter->isnull};
}

/* templates.c: call the first before the others. It does nothing a second time. */
extern void compile_templates(Run *run);

/* The result lasts until the next call. */
extern NullableDatum template_value(const Run *run, int template, const Binding *binding,
									NullableDatum subject);
extern bool template_holds(const Run *run, int template, const Binding *binding, Datum subject);

/* The least subject at which a comparison has changed its verdict. "high" if it never does. */
extern int64 bisect_condition(const Run *run, const Condition *condition, const Binding *binding,
							  int64 low, int64 high, Datum (*subject_at)(int64 position, Oid type));

/* selection.c: NULL if it can have no readings. */
extern Selection *selection_create(Run *run, const Binding *binding);

/* A stored label, or a measure's value, as its column has it. */
extern NullableDatum label_datum(const Stream *stream, Label stored, Oid type, int32 typmod);
extern Datum		 measure_datum(double value, Oid type);
extern void			 check_is_exact(double value, Oid type);

/* periods.c: the first raises no error, and so needs no subtransaction. */
extern Times	   selected_times(Run *run, const Binding *binding);
extern TimestampTz instant_of(const Run *run, Timestamp column_time);
extern Times	   instants_of(const Run *run, Times column_times);
extern void		   check_zones_agree(Run *run, const Binding *binding);

static inline Period
times_hull(Times times)
{
	return (Period){times.periods[0].start, times.periods[times.count - 1].end};
}

/* places.c: false if no point meets the condition. */
extern bool narrow_area(Run *run, const Condition *condition, const Binding *binding, Area **area);

/* Whether an index would read far less than the windows and cells around what is asked. */
#define MAX_WIDENING 50

/* table_rows.c: set the run's windows and dirty keys, and read what the stream cannot give. */
extern void read_table_rows(Run *run, Period period);

/* Visit those of some period, and find the first from an instant on, or DT_NOEND. */
extern void visit_table_rows(const Run *run, Period period, ReadingVisitor visit, void *context);
extern TimestampTz next_table_row(const Run *run, TimestampTz from);

/* buckets.c: visit, in order, each bucket of a period of column times that may have readings. */
typedef void (*BucketVisitor)(void *context, Datum key, Period instants);
extern void visit_buckets(const Run *run, Period period, BucketVisitor visit, void *context);

/* groups.c: all of the above, into the results. */
extern void run_answer(Run *run);

#endif
