-- What scoring costs a node, against what sum(x) costs a row. Every contestant does :rows of them.
CREATE TABLE plain AS SELECT random() AS x FROM generate_series(1, :rows);
CREATE TABLE candidates AS
SELECT id, random() AS relevance, random() AS load, 100 * random() AS speed FROM generate_series(1, :rows) id;

CREATE TABLE clusters (size int, nodes sqm_edge_node[]);
ALTER TABLE clusters ALTER nodes SET STORAGE external;
INSERT INTO clusters
SELECT size, array_agg((id::text, relevance, load, speed)::sqm_edge_node)
FROM unnest('{1000,10000,100000}'::int[]) size, candidates GROUP BY size, (id - 1) / size;
VACUUM (FREEZE, ANALYZE) plain, candidates, clusters;

CALL bench.race(ARRAY[
    ['sum(x)', 'SELECT sum(x) FROM plain'],
    ['sqm_allocation_score', 'SELECT sum((sqm_allocation_score(0.5, 1, relevance, load, speed)).score) FROM candidates'],
    ['sqm_allocation_score, stored model',
     'SELECT sum((sqm_allocation_score(0.5, 1, relevance, load, speed,
                  (SELECT model FROM policies WHERE policy = ''sqm, trained''))).score) FROM candidates'],
    ['sqm_allocate, 1000', 'SELECT count(*) FROM clusters, sqm_allocate(0.5, 1, nodes) WHERE size = 1000'],
    ['sqm_allocate, 10000', 'SELECT count(*) FROM clusters, sqm_allocate(0.5, 1, nodes) WHERE size = 10000'],
    ['sqm_allocate, 100000', 'SELECT count(*) FROM clusters, sqm_allocate(0.5, 1, nodes) WHERE size = 100000']]);

SELECT label, round(bench.ms(label) * 1e6 / :rows) AS "ns each",
       (bench.ms(label) / bench.ms('sum(x)'))::numeric(6, 1) AS "x sum(x)"
FROM bench.timings GROUP BY label ORDER BY label;

CALL bench.target('sqm_allocation_score / sum(x)',
                  bench.ms('sqm_allocation_score') / bench.ms('sum(x)'), '<=', 20);
CALL bench.target('sqm_allocate, a node of 100000 / sum(x)',
                  bench.ms('sqm_allocate, 100000') / bench.ms('sum(x)'), '<=', 20);
CALL bench.target('a node of 100000 / a node of 1000',
                  bench.ms('sqm_allocate, 100000') / bench.ms('sqm_allocate, 1000'), '<=', 1.5);
