/* Matching a query with one stream, while it is planned. What does not match is declined. */
#ifndef SQM_STREAM_PLANNER_MATCHING_H
#define SQM_STREAM_PLANNER_MATCHING_H

#include "nodes/pathnodes.h"

#include "stream/planner/shape.h"

typedef struct Matching
{
	PlannerInfo	 *root;
	RelOptInfo	 *source;
	RelOptInfo	 *joined; /* NULL without a join */
	const Stream *stream;
	const Layout *layout;

	ScanShape shape;
	List	 *operands;
	List	 *outputs;		  /* the expression of each column */
	List	 *time_and_place; /* the RestrictInfos by which the stream narrows its search */
} Matching;

/* expressions.c */
extern Node *without_relabeling(Node *node);
extern bool	 is_of_source(const Matching *matching, Node *node);
extern bool	 is_column(const Matching *matching, Node *node, SourceColumn role);

/* The number of the one that the node is, or -1. */
extern int measure_of(const Matching *matching, Node *node);
extern int dimension_of(const Matching *matching, Node *node);

/* Look through casts of a number that keep its order and cannot fail. */
extern Node *without_widening(Node *node);

/* Whether a measure's values can be had back from the float8 that the stream keeps. */
extern bool survives_float8(Node *measure);

/* NULL unless the node calls a function of that schema, directly or as an operator. */
extern const char *function_name(Node *node, Oid schema);
extern List		  *function_arguments(Node *node);

/* These return positions. In a template, whatever is equal to the subject becomes $1. */
extern int add_operand(Matching *matching, Node *node);
extern int add_template(Matching *matching, Node *expression, Node *subject);

/* For a message. */
extern char *column_names_of(const Matching *matching, Node *node);

/* conditions.c, with place_conditions.c. The clauses are RestrictInfos. */
extern void match_conditions(Matching *matching, List *clauses);
extern void add_condition(Matching *matching, Condition condition);
extern bool match_place_condition(Matching *matching, Node *clause);

/* columns.c: it comes second, since it gives the operands their joined columns. */
extern void match_columns(Matching *matching, List *targets, Node *having);

/* OUTPUT_JOINED unless it has the name of one of sqm's. */
extern OutputKind aggregate_kind_by_name(const Aggref *aggregate);

/* worth.c */
extern bool index_finds_few_rows(const RelOptInfo *source);
extern void check_worth(Matching *matching);

#endif
