/*
 * Whether a stream is worth asking. It reads a reading about a hundred times as fast as an index
 * fetches a row, but it narrows only by window and by cell.
 */
#include "postgres.h"

#include "nodes/extensible.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "stream/planner/matching.h"

#define FEW_ROWS 300
#define READINGS_PER_ROW 200

/* The rows that a scan fetches through indexes, or -1 if it uses none. */
static double rows_by_index(const Path *path);

static double
rows_of_all(const List *paths)
{
	double rows = 0;
	bool   has_index = false;

	foreach_ptr (const Path, path, paths)
	{
		double own = rows_by_index(path);

		has_index |= own >= 0;
		rows += own >= 0 ? own : path->parent->tuples;
	}
	return has_index ? rows : -1;
}

static double
rows_by_index(const Path *path)
{
	Selectivity share;

	switch (nodeTag(path))
	{
		case T_IndexPath:
			return ((IndexPath *) path)->indexclauses == NIL
					   ? -1
					   : ((IndexPath *) path)->indexselectivity * path->parent->tuples;
		case T_BitmapHeapPath:
			cost_bitmap_tree_node(((BitmapHeapPath *) path)->bitmapqual, &(Cost){0}, &share);
			return share * path->parent->tuples;
		case T_ProjectionPath:
			return rows_by_index(((ProjectionPath *) path)->subpath);
		case T_GatherPath:
			return rows_by_index(((GatherPath *) path)->subpath);
		case T_AppendPath:
			return rows_of_all(((AppendPath *) path)->subpaths);
		case T_CustomPath:
			return strcmp(((CustomPath *) path)->methods->CustomName, "ChunkAppend") == 0
					   ? rows_of_all(((CustomPath *) path)->custom_paths)
					   : -1;
		default:
			return -1;
	}
}

/* PostGIS guesses far too few for the index condition of ST_Contains, though not for the result. */
static double
rows_fetched(const RelOptInfo *source)
{
	double rows = rows_by_index(source->cheapest_total_path);

	return rows < 0 ? rows : Max(rows, source->rows);
}

static bool
has_parameter(Node *node, void *unused)
{
	return node != NULL && (IsA(node, Param) || expression_tree_walker(node, has_parameter, NULL));
}

/* The planner takes a range or a region that it cannot see to be small. */
static bool
has_hidden_operand(const List *restrictions)
{
	foreach_ptr (const RestrictInfo, restriction, restrictions)
		if (has_parameter((Node *) restriction->clause, NULL))
			return true;
	return false;
}

bool
index_finds_few_rows(const RelOptInfo *source)
{
	double rows = rows_fetched(source);

	return rows >= 0 && rows < FEW_ROWS && !has_hidden_operand(source->baserestrictinfo);
}

void
check_worth(Matching *matching)
{
	const RelOptInfo *source = matching->source;
	double			  rows = rows_fetched(source);
	double			  readings;

	if (rows < 0 || matching->shape.join_use == JOIN_USE_EACH_ROW)
		return;
	readings = source->tuples * clauselist_selectivity(matching->root, matching->time_and_place, 0,
													   JOIN_INNER, NULL);
	matching->shape.may_be_few_rows = has_hidden_operand(matching->time_and_place);
	if (readings > rows * READINGS_PER_ROW || (rows < FEW_ROWS && !matching->shape.may_be_few_rows))
		decline(INDEX_IS_SOONER);
}
