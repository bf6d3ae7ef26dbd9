/*
 * The linear program of Min-Avg: minimise the sum of the queries' latencies, where
 *
 *   a query's latency is at least that of each of its cells   (waits)
 *   a cell's excess lies above each line of its frontier      (lines)
 *   every latency is at least a known floor                   (floors)
 *   the excess of a query's cells is within its budget        (budgets)
 *
 * The program is given as a point strictly inside it, with each constraint's slack
 * there. Steps keep all slacks positive, so every point on the way is a sound plan.
 */
#ifndef SQM_CORE_PLANNING_INTERIOR_POINT_H
#define SQM_CORE_PLANNING_INTERIOR_POINT_H

#include "core/host.h"

typedef struct Constraint
{
	double slack;
	double dual;
	double slack_step;
	double dual_step;
	union
	{
		int	   query; /* of a wait */
		double slope; /* of a line */
	};
} Constraint;

typedef struct ProgramCell
{
	Constraint *floor;
	Constraint *waits; /* by rising query */
	Constraint *lines;
	int			wait_count;
	int			line_count;
} ProgramCell;

typedef struct Program
{
	Constraint	*constraints; /* holds all that the other fields point to */
	size_t		 constraint_count;
	ProgramCell *cells;
	int			 cell_count;
	int			 query_count;
	Constraint	*budgets;	/* for each query */
	Constraint	*floors;	/* for each query */
	double		*latencies; /* for each query: the starting point, and then the solution */
} Program;

extern void interior_point_solve(Program *program);

#endif
