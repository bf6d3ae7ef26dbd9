-- Some of these come late, for windows that are sealed or coarsened.
\set first random(1, 1000000)
\set lateness random_exponential(1, 40, 8)
WITH batch AS (SELECT * FROM oracle.readings(:first, :first + 9, now() - :lateness * interval '1 s', '1 s')),
     kept AS (INSERT INTO history TABLE batch),
     followed AS (INSERT INTO recent TABLE batch)
SELECT sqm_ingest('fed', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value))
FROM batch;
