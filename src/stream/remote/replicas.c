/* From observations of replicas to the inputs of allocation scoring. */
#include "postgres.h"

#include "stream/remote/connection.h"
#include "stream/read/read.h"

/* After this long, a replica that was slow or failed gets a fresh chance. */
#define OBSERVATION_LIFETIME_SECONDS 30

/* Against a timeout of seconds every live replica looks alike, so ask for more. */
#define TOLERATED_SLOWDOWN 10

static const Observation *
recent_observation(const Route *route, double now)
{
	const Observation *observed = &route->connection->observed;

	return observed->at > 0 && now - observed->at < OBSERVATION_LIFETIME_SECONDS ? observed : NULL;
}

static EdgeNode
edge_node(const Route *route, double now, double best_seconds)
{
	const Observation *observed = recent_observation(route, now);
	const char		  *name = route->node->server;

	/* Hope for the best of one that is unknown, or it would never be tried. */
	if (observed == NULL)
		return (EdgeNode){.relevance = 1, .load = 0, .speed = 2 / best_seconds, .name = name};
	if (observed->error != NULL)
		return (EdgeNode){.relevance = 0, .load = 1, .speed = 0, .name = name};
	return (EdgeNode){
		.relevance = 1, .load = observed->load, .speed = 1 / observed->seconds, .name = name};
}

List *
rank_replicas(List *routes, EdgeQuery query)
{
	int			count = list_length(routes);
	double		now = monotonic_seconds();
	double		best_seconds = query.deadline;
	EdgeNode   *nodes = palloc(count * sizeof(EdgeNode));
	RankedNode *ranked = palloc(count * sizeof(RankedNode));
	List	   *ordered = NIL;

	if (count == 1)
		return routes;
	for (int i = 0; i < count; i++)
	{
		const Observation *observed = recent_observation(list_nth(routes, i), now);

		if (observed != NULL && observed->error == NULL)
			best_seconds = Min(best_seconds, observed->seconds);
	}
	for (int i = 0; i < count; i++)
		nodes[i] = edge_node(list_nth(routes, i), now, best_seconds);

	query.deadline = Min(query.deadline, TOLERATED_SLOWDOWN * best_seconds);
	allocation_rank(allocation_builtin_model(), query, nodes, count, ranked, count);
	for (int i = 0; i < count; i++)
		ordered = lappend(ordered, list_nth(routes, ranked[i].position));
	return ordered;
}
