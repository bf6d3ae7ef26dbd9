/* An EBD problem turned around: the queries that need each cell. */
#ifndef SQM_CORE_PLANNING_CELL_QUERIES_H
#define SQM_CORE_PLANNING_CELL_QUERIES_H

#include "core/edge/planning/ebd.h"

/* Those of cell c start at first[c], and are in rising order. */
typedef struct CellQueries
{
	size_t *first; /* has one more entry than there are cells */
	int	   *queries;
} CellQueries;

extern CellQueries cell_queries_create(const EbdProblem *problem);
extern void		   cell_queries_free(CellQueries *index);

#endif
