-- Calls that need no stream, at their limits or, where they have none, at sizes that hurt.

-- Arguments are stored whole, so that PostgreSQL's work of building them is not timed.
CREATE UNLOGGED TABLE numbers (many float8[], million float8[], ids bigint[], many_ids bigint[]);
ALTER TABLE numbers ALTER many SET STORAGE EXTERNAL, ALTER million SET STORAGE EXTERNAL,
    ALTER ids SET STORAGE EXTERNAL, ALTER many_ids SET STORAGE EXTERNAL;
INSERT INTO numbers
SELECT ARRAY(SELECT noise(generate_series(1, millions(10)))),
       ARRAY(SELECT noise(generate_series(1, millions(1)))),
       ARRAY(SELECT sqm_cell(n % 1000, n / 1000, 1) FROM generate_series(0, millions(1) - 1) n),
       ARRAY(SELECT hashint8extended(generate_series(1, millions(10)), 0));

-- The most entries that a sketch can have: the whole numbers from 1, each once.
CREATE FUNCTION varint(n bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(lpad(to_hex(n >> shift & 127 | 128 * (n >> shift > 127)::int), 2, '0'), '')
        FROM generate_series(0, 56, 7) shift WHERE n >> shift > 0);
CREATE UNLOGGED TABLE sketches AS
SELECT ('0120' || varint(millions(30)) || '0a02' || repeat('01', millions(30) - 1))::sqm_sketch AS largest,
       sqm_from_array(million, 0.00001) AS fine
FROM numbers;

CALL watch('sqm_from_array', 'SELECT sqm_from_array(many, 0.00001) IS NULL FROM numbers');
CALL watch('sqm_agg', 'SELECT sqm_agg(v, 0.00001) IS NULL FROM (SELECT unnest(many) v FROM numbers) n', 0.5);
CALL watch('sqm_merge', 'SELECT sqm_merge(fine) IS NULL FROM sketches, generate_series(1, 100000)', 0.5);
CALL watch('largest sketch: text', 'SELECT largest::text::sqm_sketch IS NULL FROM sketches');
CALL watch('largest sketch: ||', 'SELECT largest || largest IS NULL FROM sketches', 4);
CALL watch('largest sketch: sqm_merge', 'SELECT sqm_merge(s) IS NULL FROM sketches, unnest(ARRAY[fine, largest]) s', 4);
CALL watch('largest sketch: sqm_compact', 'SELECT sqm_compact(largest, 0.00001) IS NULL FROM sketches');
CALL watch('largest sketch: sqm_trimmed_mean', 'SELECT sqm_trimmed_mean(largest, 0.1, 1) FROM sketches');
CALL watch('largest sketch: =', 'SELECT largest = largest, sqm_count_bounds(largest) FROM sketches');
CALL watch('sqm_quantiles', 'SELECT sqm_quantiles(fine, many) IS NULL FROM sketches, numbers');
CALL watch('sqm_answers', 'SELECT count(*) FROM sketches, numbers, sqm_answers(fine, many)');
CALL watch('sqm_histogram', 'SELECT count(*) FROM sketches, sqm_histogram(fine, millions(1))');

CALL watch('sqm_sample_agg', 'SELECT sqm_sample_agg(v, millions(9), 0.00001) IS NULL
                              FROM (SELECT unnest(many) v FROM numbers) n', 2);
CALL watch('sqm_quota_sample', 'SELECT sqm_quota_sample(9e18::bigint, 2, 9e18::bigint)', 0.1);
CALL watch('sqm_learn_sample_size', $$SELECT sqm_learn_sample_size('1 s', 1000, array_fill(1000::bigint, ARRAY[millions(2)]),
    array_fill(900::bigint, ARRAY[millions(2)]), array_fill(interval '1 s', ARRAY[millions(2)]))$$);

-- A star with long spikes is the worst shape for an index of edges.
CREATE UNLOGGED TABLE regions AS
SELECT ST_Buffer(ST_Point(500, 500), 499, millions(0.25)) AS disc,
       (SELECT ST_MakePolygon(ST_MakeLine(ST_Point(500 + radius * cos(angle), 500 + radius * sin(angle))
                                          ORDER BY n))
        FROM generate_series(0, millions(0.01)) n,
             LATERAL (SELECT 2 * pi() * (n % millions(0.01)) / millions(0.01), 300 + 199 * (n % 2))
                 spike(angle, radius)) AS star,
       (SELECT ST_Collect(ST_Expand(ST_Point(n % 300 * 3, n / 300 * 3), 0.7))
        FROM generate_series(1, millions(0.1)) n) AS islands;

CALL watch('sqm_cover: one column', $$SELECT sqm_cover(ST_MakeEnvelope(0, 0, 0.5, millions(9.9)), 1) LIMIT 1$$);
CALL watch('sqm_cover: disc', 'SELECT sqm_cover(disc, 0.5) FROM regions LIMIT 1');
CALL watch('sqm_cover: star', 'SELECT sqm_cover(star, 0.5) FROM regions LIMIT 1');
CALL watch('sqm_cover: islands', 'SELECT sqm_cover(islands, 0.5) FROM regions LIMIT 1');
CALL watch('sqm_decompose: least_error', $$SELECT sqm_decompose(ST_Collect(ARRAY(
    SELECT ST_MakeLine(ST_Point(n + 0.5, 0), ST_Point(n + 0.5, 1000)) FROM generate_series(0, 999) n)),
    1, ids, million) FROM numbers LIMIT 1$$, 2);
CALL watch('sqm_decompose: paper',
           $$SELECT sqm_decompose(disc, 1, ids, million, policy => 'paper') FROM regions, numbers LIMIT 1$$, 2);

CALL watch('sqm_dfe', $$SELECT sqm_dfe(million[:10000], million[10001:20000], 0.01, method => method)
    FROM numbers, unnest('{optimal,paper,none,error_first,latency_first,stochastic,best_one}'::text[]) method$$);

CREATE UNLOGGED TABLE problems (name text, cells sqm_ebd_cell[], queries sqm_ebd_query[]);
ALTER TABLE problems ALTER cells SET STORAGE EXTERNAL, ALTER queries SET STORAGE EXTERNAL;
INSERT INTO problems
SELECT name,
       ARRAY(SELECT (n, 1 + noise(n), ARRAY[0.001, 0.02 + 0.05 * noise(n, 1)], ARRAY[2 + noise(n, 2), 1])::sqm_ebd_cell
             FROM generate_series(0, cells - 1) n),
       ARRAY(SELECT (n, 0.005 + 0.01 * noise(n),
                     ARRAY(SELECT (n::bigint * cells / queries + generate_series(1, width)) % cells))::sqm_ebd_query
             FROM generate_series(1, queries) n)
FROM (VALUES ('wide', millions(1), 4, millions(1)), ('many', millions(0.1), millions(0.1), 50),
             ('dense', millions(0.004), 1000, millions(0.002))) sizes(name, cells, queries, width);
SELECT format('CALL watch(%L, %L, 1.5)', concat_ws(' ', 'sqm_ebd:', name, objective, method),
              format('SELECT sqm_ebd(cells, queries, %L, %L, 1.0001) FROM problems WHERE name = %L LIMIT 1',
                     objective, method, name))
FROM (VALUES ('wide', 'min_max', 'optimal'), ('wide', 'min_avg', 'relaxation'),
             ('many', 'min_max', 'optimal'), ('many', 'min_max', 'relaxation'),
             ('dense', 'min_avg', 'optimal')) calls(name, objective, method) \gexec

CALL watch('sqm_query_complexity: long', $$SELECT sqm_query_complexity(repeat('a+', 131072),
    ARRAY[repeat('b-', 3800)], '{1}')$$, 0.2);
CALL watch('sqm_query_complexity: many', $$SELECT sqm_query_complexity('a',
    array_fill(repeat('b-', 100), '{100000}'), array_fill(1, '{100000}'))$$);
CALL watch('sqm_query_complexity: dollar quotes', $$SELECT sqm_query_complexity(
    '$' || repeat('a', 100000) || '$' || repeat('$a', 80000))$$);
CALL watch('sqm_relevance', 'SELECT sqm_relevance(million, million, million, million) FROM numbers');
CALL watch('sqm_type_reduce', 'SELECT sqm_type_reduce(million, million, million, million) FROM numbers');

-- Outcomes that are pure noise take LIBSVM longest.
SELECT format('CALL watch(%L, %L, 3)', 'sqm_allocation_train: ' || kernel, format(
    'SELECT sqm_allocation_train(noise(n, 1), 1 + noise(n, 2), noise(n, 3), noise(n, 4), noise(n, 5),
                                 noise(n, 6), %L) IS NULL FROM generate_series(1, %s) n', options, rows))
FROM (VALUES ('linear', '{"cost": 10}', millions(1)),
             ('gaussian', '{"cost": 10, "kernel": "gaussian", "gamma": 0.5}', millions(0.05)))
     calls(kernel, options, rows) \gexec
CALL watch('sqm_allocation_tune', $$SELECT sqm_allocation_tune(1, n / 50.0, noise(n, 1), 1, noise(n, 2),
    ARRAY[noise(n, 3), noise(n, 4), noise(n, 5)], '{20, 10, 5}', '{"rounds": 1}') IS NULL
    FROM generate_series(1, millions(0.5)) n$$, 3);
CALL watch('sqm_allocate', $$SELECT sqm_allocate(0.5, 1, ARRAY(
    SELECT (n, noise(n, 1), noise(n, 2), 10)::sqm_edge_node FROM generate_series(1, millions(1)) n),
    millions(1)) LIMIT 1$$, 2);
