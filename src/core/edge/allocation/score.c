/*
 * Scoring and ranking nodes.
 *
 * Type reduction gives the interval [low, high]. The score is not its
 * midpoint, because the interval swells between the sets' centres, and the
 * midpoint with it: a node would gain by taking on load. The score is the
 * output of the type-1 system that runs through the middle of every footprint,
 * after Nie and Tan. That lies in the interval, and is monotone where the rules
 * are.
 */
#include <string.h>

#include "core/edge/allocation/model.h"
#include "core/edge/allocation/ranges.h"

/*
 * The classifier's direct share of a score. The rules see no difference beyond
 * the outer centres, which is just where the best nodes are.
 */
#define OPINION_SHARE 0.4

/* How strongly each input belongs to each of its sets. */
typedef struct Memberships
{
	Bounds of[INPUT_COUNT][FUZZY_MAX_SETS];
	double opinion;
} Memberships;

/* Scaled so that the middles sum to 1, which changes no weighted mean. False if all are zero. */
static bool
fuzzify(const AllocationModel *model, int input, double value, Memberships *memberships)
{
	const FuzzyVariable *variable = &model->variables[input];
	Bounds				*degrees = memberships->of[input];
	double				 total = 0;
	double				 scale;

	value =
		clamp_between(value, variable->sets[0].centre, variable->sets[variable->count - 1].centre);
	for (int i = 0; i < variable->count; i++)
	{
		degrees[i] = fuzzy_membership(&variable->sets[i], model->shape, value);
		total += degrees[i].low + degrees[i].high;
	}
	if (total == 0)
		return false;
	scale = 2 / total;
	for (int i = 0; i < variable->count; i++)
		degrees[i] = (Bounds){degrees[i].low * scale, degrees[i].high * scale};
	return true;
}

/* Fill in every input but the complexity. Returns whether any rule can fire. */
static bool
fuzzify_node(const AllocationModel *model, EdgeQuery query, const EdgeNode *node,
			 Memberships *memberships)
{
	Features features = classifier_features(query, node);

	memberships->opinion = classifier_opinion(&model->classifier, &features);
	return fuzzify(model, VARIABLE_RELEVANCE, node->relevance, memberships) &&
		   fuzzify(model, VARIABLE_LOAD, node->load, memberships) &&
		   fuzzify(model, VARIABLE_OPINION, memberships->opinion, memberships);
}

/* Average a table of "size" rule outputs over its first input. Returns the new size. */
static int
average_over(const AllocationModel *model, int input, const Memberships *memberships,
			 const double *table, int size, double *averaged)
{
	int			  sets = model->variables[input].count;
	double		  weights[FUZZY_MAX_SETS] = {0};
	const double *parts[FUZZY_MAX_SETS] = {table, table, table};

	size /= sets;
	for (int set = 0; set < sets; set++)
	{
		weights[set] = (memberships->of[input][set].low + memberships->of[input][set].high) / 2;
		parts[set] = table + set * size;
	}
	for (int i = 0; i < size; i++)
		averaged[i] =
			weights[0] * parts[0][i] + weights[1] * parts[1][i] + weights[2] * parts[2][i];
	return size;
}

/* The work that all of a query's nodes share. */
typedef struct Scorer
{
	const AllocationModel *model;
	EdgeQuery			   query;
	Memberships			   memberships;
	bool				   can_fire;
	int					   size;
	double				   outputs[MODEL_MAX_RULES]; /* the rules, at the query's complexity */
} Scorer;

static void
start_scoring(Scorer *scorer, const AllocationModel *model, EdgeQuery query)
{
	require_valid_query(query);
	scorer->model = model;
	scorer->query = query;
	scorer->can_fire = fuzzify(model, VARIABLE_COMPLEXITY, query.complexity, &scorer->memberships);
	scorer->size = average_over(model, VARIABLE_COMPLEXITY, &scorer->memberships, model->outputs,
								model->rule_count, scorer->outputs);
}

static double
with_opinion(const Scorer *scorer, double output)
{
	return clamp_between((1 - OPINION_SHARE) * output + OPINION_SHARE * scorer->memberships.opinion,
						 0, 1);
}

/* Returns whether a rule fires. If none does, the score falls back on least load. */
static bool
score_node(Scorer *scorer, const EdgeNode *node, double *score)
{
	double		  averaged[MODEL_MAX_RULES / FUZZY_MAX_SETS];
	const double *table = scorer->outputs;
	int			  size = scorer->size;

	require_valid_node(node);
	if (!scorer->can_fire ||
		!fuzzify_node(scorer->model, scorer->query, node, &scorer->memberships))
	{
		*score = 1 - node->load;
		return false;
	}
	for (int input = VARIABLE_RELEVANCE; input < INPUT_COUNT; input++)
	{
		size = average_over(scorer->model, input, &scorer->memberships, table, size, averaged);
		table = averaged;
	}
	*score = with_opinion(scorer, table[0]);
	return true;
}

/* A rule's strength is the product of its memberships. Built in place, from the last input. */
static void
fire_rules(const AllocationModel *model, const Memberships *memberships, Bounds *firing)
{
	int size = 1;

	firing[0] = (Bounds){1, 1};
	for (int input = INPUT_COUNT - 1; input >= 0; input--)
	{
		for (int set = model->variables[input].count - 1; set >= 0; set--)
		{
			Bounds degree = memberships->of[input][set];

			for (int i = 0; i < size; i++)
				firing[set * size + i] =
					(Bounds){firing[i].low * degree.low, firing[i].high * degree.high};
		}
		size *= model->variables[input].count;
	}
}

AllocationScore
allocation_score(const AllocationModel *model, EdgeQuery query, const EdgeNode *node)
{
	AllocationScore result = {.low = 0, .high = 1};
	Scorer			scorer;
	Bounds			firing[MODEL_MAX_RULES];
	Bounds			reduced;

	start_scoring(&scorer, model, query);
	if (!score_node(&scorer, node, &result.score))
		return result;
	fire_rules(model, &scorer.memberships, firing);
	reduced = type_reduce_sorted(firing, model->left_ends, model->right_ends, model->rule_count);

	/* Only rounding can put the score outside. */
	result.low = clamp_between(with_opinion(&scorer, reduced.low), 0, result.score);
	result.high = clamp_between(with_opinion(&scorer, reduced.high), result.score, 1);
	return result;
}

static bool
outranks(const EdgeNode *nodes, RankedNode first, RankedNode second)
{
	const EdgeNode *a = &nodes[first.position];
	const EdgeNode *b = &nodes[second.position];
	int				by_name;

	if (first.score != second.score)
		return first.score > second.score;
	if (a->load != b->load)
		return a->load < b->load;
	if (a->relevance != b->relevance)
		return a->relevance > b->relevance;
	if (a->speed != b->speed)
		return a->speed > b->speed;
	by_name = strcmp(a->name != NULL ? a->name : "", b->name != NULL ? b->name : "");
	return by_name != 0 ? by_name < 0 : first.position < second.position;
}

/* Put "entry" at or below "hole", in a heap that has its worst node on top. */
static void
sift_down(const EdgeNode *nodes, RankedNode *heap, int size, int hole, RankedNode entry)
{
	for (int child = 2 * hole + 1; child < size; child = 2 * hole + 1)
	{
		if (child + 1 < size && outranks(nodes, heap[child], heap[child + 1]))
			child++;
		if (!outranks(nodes, entry, heap[child]))
			break;
		heap[hole] = heap[child];
		hole = child;
	}
	heap[hole] = entry;
}

int
allocation_rank(const AllocationModel *model, EdgeQuery query, const EdgeNode *nodes, int count,
				RankedNode *ranked, int wanted)
{
	int	   kept = wanted < count ? wanted : count;
	Scorer scorer;

	start_scoring(&scorer, model, query);
	for (int i = 0; i < count; i++)
	{
		RankedNode entry = {.position = i};

		host_check_cancel();
		score_node(&scorer, &nodes[i], &entry.score);

		/* Filling from the leaves up builds the heap as it goes. */
		if (i < kept)
			sift_down(nodes, ranked, kept, kept - 1 - i, entry);
		else if (kept > 0 && outranks(nodes, entry, ranked[0]))
			sift_down(nodes, ranked, kept, 0, entry);
	}
	for (int last = kept - 1; last > 0; last--)
	{
		RankedNode worst = ranked[0];

		host_check_cancel();
		sift_down(nodes, ranked, last, 0, ranked[last]);
		ranked[last] = worst;
	}
	return kept;
}

int
allocation_best(const AllocationModel *model, EdgeQuery query, const EdgeNode *nodes, int count)
{
	RankedNode best = {.position = -1};

	allocation_rank(model, query, nodes, count, &best, 1);
	return best.position;
}
