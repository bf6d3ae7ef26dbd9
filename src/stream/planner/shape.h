/* What a query asks of a stream, as its plan keeps it. */
#ifndef SQM_STREAM_PLANNER_SHAPE_H
#define SQM_STREAM_PLANNER_SHAPE_H

#include "nodes/primnodes.h"

#include "stream/read/read.h"

/*
 * A template is one of the query's own expressions, in which $1 stands for a value of the source
 * and later parameters for operands: the parts that are the same for all of the source's rows.
 * So an edge, a collation or a cast means what it meant. Both are known by their positions in
 * lists.
 */
#define SUBJECT_PARAMETER 1
#define OPERAND_PARAMETER(operand) ((operand) + 2)
#define NO_OPERAND (-1)

typedef enum ConditionKind
{
	CONDITION_GATE, /* an operand that must be true */
	CONDITION_TIME,
	CONDITION_TIME_RANGE,
	CONDITION_MEASURE,
	CONDITION_HAS_MEASURE,
	CONDITION_LABEL,

	/* The rest are about places. Each holds only for a point that touches its operand... */
	CONDITION_INTERSECTS,
	CONDITION_INSIDE, /* ...this one also for any in its interior */
	CONDITION_TOUCHES,
	CONDITION_NEAR,	 /* ...or is within a distance of it */
	CONDITION_BOXES, /* ...or of its box */
} ConditionKind;

typedef struct Condition
{
	ConditionKind kind;
	int			  field; /* the number of a measure or a dimension */
	int template;
	int	  operand;
	Oid	  type;			/* of the subject, or of a range */
	bool  is_lower;		/* a comparison that holds from some value on, not up to it */
	bool  is_strict;	/* it is < or > */
	bool  mixes_zones;	/* it compares local times with an instant */
	bool  is_geography; /* the operand is */
	int32 srid;			/* of the points that the operand meets; 0 is the column's */
	int	  distance;		/* two operands of ST_DWithin */
	int	  on_spheroid;
} Condition;

typedef enum OutputKind
{
	OUTPUT_JOINED,
	OUTPUT_LABEL,
	OUTPUT_BUCKET,
	OUTPUT_ROWS,
	OUTPUT_COUNT, /* from here on they are of a measure */
	OUTPUT_MIN,
	OUTPUT_MAX,
	OUTPUT_SKETCH,
	OUTPUT_QUANTILE,
	OUTPUT_QUANTILES,
} OutputKind;

/* A column of the scan, from which the executor computes the target list and HAVING. */
typedef struct OutputColumn
{
	OutputKind kind;
	int		   field;
	Oid		   type; /* with domains looked through */
	int32	   typmod;
	int		   phi; /* two operands */
	int		   epsilon;
	bool	   is_state; /* the aggregate's, which a shard of Citus sends in place of its result */
	Oid		   sort_operator; /* of a joined column that is grouped by */
	Oid		   collation;
} OutputColumn;

typedef enum JoinUse
{
	JOIN_USE_NONE,
	JOIN_USE_ANY_ROW,  /* a label passes if it does with any row of the other table */
	JOIN_USE_EACH_ROW, /* the stream is asked once for each, and rows of one group add up */
} JoinUse;

typedef struct ScanShape
{
	int64	   stream_id;
	NameData   stream_name;
	Oid		   source;
	AttrNumber numbers[SOURCE_COLUMNS];
	int64	   unit_window;

	JoinUse join_use;
	int		joined_dimension; /* for JOIN_USE_ANY_ROW */
	bool	has_grouping;	  /* without it, no rows make one group */
	bits8	group_by;
	uint32	measures;
	int		bucket; /* a template, or NO_OPERAND */
	Oid		bucket_type;
	int		bucket_zone; /* an operand */

	double ordinary_cost;
	bool   may_be_few_rows; /* an index serves it, and parameters hid how many it would find */

	/* These are packed apart. The joined columns come first. */
	List *conditions;
	List *columns;
	List *templates;
	Node *filter;
} ScanShape;

/* As nodes, which can be copied. What is unpacked points into the plan, and must not be changed. */
extern List		 *shape_pack(const ScanShape *shape);
extern ScanShape *shape_unpack(const List *packed);

static inline bool
is_about_places(const Condition *condition)
{
	return condition->kind >= CONDITION_INTERSECTS;
}

static inline bool
is_about_time(const Condition *condition)
{
	return condition->kind == CONDITION_TIME || condition->kind == CONDITION_TIME_RANGE;
}

/* Leave the query to the ordinary plan. The message is one sentence, which says what to change. */
#define decline(...) ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg(__VA_ARGS__))

#define INDEX_IS_SOONER "an index finds so few rows that it is sooner, so nothing need change"

extern void check_epsilon(const Stream *stream, double epsilon);

/* Tell the client, if sqm.report_declined is on. */
extern bool reports_declined;
extern void report_declined(const char *reason);

#endif
