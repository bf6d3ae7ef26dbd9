/* The queries that need each cell. */
#include "core/edge/planning/cell_queries.h"

CellQueries
cell_queries_create(const EbdProblem *problem)
{
	CellQueries index = {.first = HOST_ARRAY_ZERO(size_t, problem->cell_count + 1)};

	for (int query = 0; query < problem->query_count; query++)
		for (int i = 0; i < problem->queries[query].cell_count; i++)
			index.first[problem->queries[query].cells[i]]++;
	for (int cell = 0; cell < problem->cell_count; cell++)
		index.first[cell + 1] += index.first[cell];

	/* Each cell's entry now marks its end, and moves to its start as the list fills. */
	index.queries = HOST_ARRAY(int, index.first[problem->cell_count]);
	for (int query = problem->query_count - 1; query >= 0; query--)
	{
		host_check_cancel();
		for (int i = 0; i < problem->queries[query].cell_count; i++)
			index.queries[--index.first[problem->queries[query].cells[i]]] = query;
	}
	return index;
}

void
cell_queries_free(CellQueries *index)
{
	host_free(index->first);
	host_free(index->queries);
}
