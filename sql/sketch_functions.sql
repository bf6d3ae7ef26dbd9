-- Reading a sketch.
\set ECHO none
\i test/helpers.sql
\set ECHO all

-- An exact sketch, whose answers can be checked by eye.
SELECT quote_literal(sqm_from_array('{1, 2, 2, 3, 4, 5, NULL, 6, 7, 10, 60}')) || '::sqm_sketch' AS ten \gset
SELECT sqm_count(:ten), sqm_min(:ten), sqm_max(:ten), sqm_mean(:ten), sqm_epsilon(:ten), sqm_error(:ten);
SELECT sqm_quantile(:ten, 0.5), sqm_quantiles(:ten, '{0.3, 0.95}'), sqm_quantile_bounds(:ten, 0.5);
SELECT value, sqm_rank(:ten, value), sqm_rank_bounds(:ten, value)
FROM unnest('{-Infinity, 1, 2, 2.5, 60, NaN}'::float8[]) value;
SELECT sqm_trimmed_mean(:ten, 0.1, 0.9), sqm_trimmed_mean(:ten, 0.85, 1), sqm_trimmed_mean(:ten, 0, 1);
SELECT sqm_inspect(:ten);
SELECT * FROM sqm_histogram(:ten, 4);
SELECT count(*), sum(readings) FROM sqm_histogram(:ten);
SELECT * FROM sqm_histogram_edges(:ten, '{2, 5, 10}');
SELECT * FROM sqm_histogram_edges(:ten, '{-Infinity, 2, Infinity}');

-- Arrays of any shape, and none.
SELECT sqm_count(sqm_from_array('{{1, 2}, {NULL, 4}}')), sqm_from_array('{}') IS NULL AS empty,
       sqm_from_array('{NULL}') IS NULL AS all_null, sqm_error(NULL) IS NULL AS no_sketch;

-- The two zeros are one value, and the mean does not overflow.
SELECT sqm_rank(s, '-0'), sqm_rank(s, 0), (SELECT array_agg(readings) FROM sqm_histogram_edges(s, '{-1, 0, 1}'))
FROM sqm_from_array('{-1, -0, 0, 1}') s;
SELECT readings, sqm_mean(sqm_from_array(readings)), sqm_trimmed_mean(sqm_from_array(readings), 0, 0.5)
FROM (VALUES ('{1e308, 1e308, 1e308}'::float8[]), ('{1, Infinity}'), ('{-Infinity, Infinity}'),
             ('{1, NaN}')) r (readings);

-- Trimming leaves nothing of an outlier, however the fraction rounds.
SELECT min(mean), max(mean)
FROM generate_series(1, 49) cut,
     sqm_trimmed_mean(sqm_from_array(array_fill(-3.4e38, ARRAY[cut]) || array_fill(1.0, ARRAY[100 - 2 * cut])
                                     || array_fill(3.4e38, ARRAY[cut])), cut / 100.0, 1 - cut / 100.0) mean;

-- Histograms of awkward ranges lose no reading.
SELECT r.readings AS of, h.low, h.high, h.readings
FROM (VALUES ('{7, 7}'::float8[]), ('{NaN}'), ('{-Infinity, 0, 4, NaN}'), ('{-1e308, 1e308}'),
             ('{0, 5e-324}')) r (readings),
     sqm_histogram(sqm_from_array(r.readings), 2) h;

-- A summary of 20,000 skewed readings, against the readings.
CREATE TABLE sample AS
SELECT array_agg(x) AS readings, sqm_agg(x) AS sketch, avg(x) AS mean
FROM (SELECT -ln(1 - pg_temp.noise(n)) FROM generate_series(1, 20000) n) r (x);
CREATE VIEW forms AS
SELECT form, f.sketch, readings, mean
FROM sample, LATERAL (VALUES ('built', sketch), ('compacted', sqm_compact(sketch, 0.01)),
                             ('loosened', sqm_compact(sketch, 0.1))) f (form, sketch);

SELECT form, sqm_epsilon(sketch), max(stated) > 0 AS inexact,
       bool_and(pg_temp.rank_error(readings, phi, sqm_quantile(sketch, phi)) <= stated) AS error_holds,
       bool_and(stated <= sqm_epsilon(sketch) * 2 * sqrt(phi * (1 - phi)) + 1 / 20000.0) AS promise_holds,
       bool_and(stated <= sqm_error(sketch)) AS worst_holds,
       bool_and(exact BETWEEN v.low AND v.high) AS values_hold,
       bool_and(rank BETWEEN r.low AND r.high AND sqm_rank(sketch, phi) BETWEEN r.low AND r.high) AS ranks_hold
FROM forms, unnest('{0, 0.001, 0.1, 0.5, 0.75, 0.99, 1}'::float8[]) phi, sqm_error(sketch, phi) stated,
     sqm_quantile_bounds(sketch, phi) v, sqm_rank_bounds(sketch, phi) r,
     LATERAL (SELECT percentile_disc(phi) WITHIN GROUP (ORDER BY x) AS exact,
                     count(*) FILTER (WHERE x <= phi) / 20000::float8 AS rank FROM unnest(readings) x) e
GROUP BY 1, 2 ORDER BY 1;

SELECT form, abs(sqm_mean(sketch) - mean) < 1e-12 AS mean_holds,
       (SELECT sum(h.readings) FROM sqm_histogram(sketch, 50) h) AS in_bins,
       pg_column_size(sketch) < lag(pg_column_size(sketch)) OVER (ORDER BY form) AS smaller
FROM forms ORDER BY form;

-- Losses. These hold 1 to 10, with 2 extra, with 5 missing, and with a variance of 1.
CREATE TABLE lossy (loss text, sketch sqm_sketch);
INSERT INTO lossy VALUES ('extra', '01800a0200000000000000000002010101010101010101'),
                         ('missing', '01800a0005000000000000000002010101010101010101'),
                         ('variance', '01800a0000000000000000f03f02010101010101010101');
SELECT loss, sqm_inspect(sketch) -> loss AS amount, round(sqm_error(sketch, 0.5)::numeric, 6) AS error,
       round(expected, 6) AS expected, sqm_quantile_bounds(sketch, 0.5) AS median,
       sqm_quantile_bounds(sketch, 1) AS maximum,
       round(r.low::numeric, 3) AS low_rank, round(r.high::numeric, 3) AS high_rank
FROM lossy JOIN (VALUES ('extra', 2 / 10.0 + 1 / 8.0), ('missing', 5 / 15.0 + 1 / 10.0),
                        ('variance', sqrt(ln(200.0) / 2) / 10)) e (loss, expected) USING (loss),
     sqm_rank_bounds(sketch, 5) r
ORDER BY loss;
SELECT sqm_error(sketch, 0.5, 0.5) < sqm_error(sketch, 0.5) AS narrower, sqm_error(sketch, 0.5, 1) AS certain
FROM lossy WHERE loss = 'variance';
SELECT sqm_inspect(sqm_compact(sqm_merge(sketch || sketch), 0.5)) - 'entries' AS merged FROM lossy;

-- A sketch that holds nothing, and misses 5.
SELECT sqm_count(s), sqm_error(s), sqm_quantile_bounds(s, 0.5), sqm_rank_bounds(s, 1),
       num_nonnulls(sqm_quantile(s, 0.5), sqm_quantiles(s, '{0.5}'), sqm_rank(s, 1), sqm_min(s),
                    sqm_max(s), sqm_mean(s), sqm_trimmed_mean(s, 0, 0.5)) AS answers,
       (SELECT count(*) FROM sqm_histogram(s)) AS bins
FROM CAST('01800000050000000000000000' AS sqm_sketch) s;

-- Bad arguments.
SELECT sqm_from_array('{1}', 0.000009);
SELECT sqm_quantile(:ten, 'NaN');
SELECT sqm_quantiles(:ten, '{0.5, -1}');
SELECT sqm_quantile_bounds(:ten, 95);
SELECT sqm_quantile_bounds(:ten, 0.5, 0);
SELECT sqm_rank_bounds(:ten, 1, 99);
SELECT sqm_error(:ten, 2);
SELECT sqm_error(:ten, confidence => 'NaN');
SELECT sqm_trimmed_mean(:ten, 0.9, 0.1);
SELECT sqm_trimmed_mean(:ten, 0, 'NaN');
SELECT sqm_histogram(:ten, 0);
SELECT sqm_histogram(:ten, 2147483647);
SELECT sqm_histogram_edges(:ten, '{1}');
SELECT sqm_histogram_edges(:ten, '{1, 3, 3}');
SELECT sqm_histogram_edges(:ten, '{1, NULL}');
SELECT sqm_compact(:ten, 0.001);
SELECT sqm_compact(:ten, 1);

DROP VIEW forms;
DROP TABLE sample, lossy;

-- Sketches are equal if their stored forms are, whatever the search path, and however they are stored.
CREATE TABLE compared AS
SELECT id, sqm_agg(v * (1 + id / 3), 0.0001) AS sketch FROM generate_series(1, 3) id, generate_series(1, 9000) v GROUP BY id;
SET search_path = pg_catalog;
SELECT count(*) FILTER (WHERE a.sketch = b.sketch) AS equal,
       bool_and((a.sketch = b.sketch::text::public.sqm_sketch) = (a.sketch::text = b.sketch::text)) AS as_text,
       bool_and((a.sketch <> b.sketch) = (a.sketch::text <> b.sketch::text)) AS unequal_as_text
FROM public.compared a, public.compared b;
SELECT min(id), max(id) FROM public.compared GROUP BY sketch ORDER BY 1;
RESET search_path;
DROP TABLE compared;
