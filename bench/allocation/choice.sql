-- The paper's experiment: each query meets freshly drawn nodes, and the built-in model picks one.
DO $$ BEGIN PERFORM setseed(0.25); END $$;

-- The loads to draw from. A trace is divided by its maximum where it is not already a share.
CREATE VIEW loads AS
SELECT trace, array_agg(load) AS loads
FROM (SELECT 'uniform', random() FROM generate_series(1, 20000)
      UNION ALL
      SELECT 'gaussian', least(1, greatest(0, 0.5 + sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()) / 6))
      FROM generate_series(1, 20000)
      UNION ALL
      SELECT 'optical', utilisation / greatest(1, max(utilisation) OVER ()) FROM optical
      UNION ALL
      SELECT 'energy', load / max(load) OVER () FROM energy, unnest(ARRAY[heating, cooling]) load
     ) drawn (trace, load)
GROUP BY trace;

-- One query, and the node that each method picks for it. Speed is a share of the top speed.
CREATE FUNCTION choose(node_count int, loads float8[])
RETURNS TABLE (method text, load float8, speed float8, relevance float8, distance float8)
LANGUAGE sql AS $$
    WITH query AS MATERIALIZED (
        SELECT floor(5 * random()) / 4 AS complexity, 10 * (1 - random()) AS deadline,
               array_agg(least(a, b)) AS lows, array_agg(greatest(a, b)) AS highs
        FROM (SELECT random() AS a, random() AS b FROM generate_series(1, 3)) ends
    ), nodes AS MATERIALIZED (
        SELECT id::text AS node, loads[1 + floor(random() * cardinality(loads))] AS load, random() AS speed,
               sqm_relevance(lows, highs, ARRAY[random(), random(), random()],
                             ARRAY[random() / 4, random() / 4, random() / 4]) AS relevance
        FROM query, generate_series(1, node_count) id
    ), ideal AS (
        SELECT min(load) AS load, max(speed) AS speed, max(relevance) AS relevance FROM nodes
    ), picks (method, node) AS (
        SELECT 'sqm', best.node
        FROM query, sqm_allocate(complexity, deadline,
            (SELECT array_agg((node, relevance, load, 10 * speed)::sqm_edge_node) FROM nodes)) best
        UNION ALL (SELECT 'least load', node FROM nodes ORDER BY load, node LIMIT 1)
        UNION ALL SELECT 'random', (1 + floor(random() * node_count))::text
    )
    SELECT method, n.load, n.speed, n.relevance,
           sqrt((n.load - ideal.load) ^ 2 + (n.speed - ideal.speed) ^ 2 + (n.relevance - ideal.relevance) ^ 2)
    FROM picks JOIN nodes n USING (node), ideal
$$;

CREATE TABLE choices AS
SELECT trace, nodes, method, avg(load) AS load, avg(speed) AS speed, avg(relevance) AS relevance,
       avg(distance) AS distance
FROM loads, unnest('{10,100,1000}'::int[]) nodes, generate_series(1, :queries), choose(nodes, loads)
GROUP BY trace, nodes, method;

SELECT trace, nodes, method, load::numeric(3, 2) AS "l*", speed::numeric(3, 2) AS "s*",
       relevance::numeric(3, 2) AS "r*", distance::numeric(3, 2) AS "V"
FROM choices ORDER BY trace DESC, nodes, method DESC;

DO $$
DECLARE
    mean choices;
BEGIN
    FOR mean IN SELECT * FROM choices WHERE trace = 'uniform' AND method = 'sqm' AND nodes >= 100 ORDER BY nodes
    LOOP
        CALL bench.target(format('l* at %s nodes', mean.nodes), mean.load, '<=', 0.2);
        CALL bench.target(format('r* at %s nodes', mean.nodes), mean.relevance, '>=', 0.8);
        CALL bench.target(format('s* at %s nodes (the average is 0.5)', mean.nodes), mean.speed, '>=', 0.65);
    END LOOP;
END $$;

-- How often a node gains by taking on 0.2 more load: by its score, and by its interval's midpoint.
SELECT round(100 * avg((busier.score > idler.score)::int), 1) AS "by score %",
       round(100 * avg((busier.low + busier.high > idler.low + idler.high)::int), 1) AS "by midpoint %"
FROM (SELECT random() AS complexity, 10 * (1 - random()) AS deadline, random() AS relevance,
             0.8 * random() AS load, 10 * random() AS speed
      FROM generate_series(1, 100 * :queries)) trials,
     sqm_allocation_score(complexity, deadline, relevance, load, speed) idler,
     sqm_allocation_score(complexity, deadline, relevance, load + 0.2, speed) busier;
