-- A bulk load and its maintenance, into a table with no index.
\set loaded_rows :scratch '/loaded.copy'
COPY (SELECT * FROM points(:rows)) TO :'loaded_rows' (FORMAT binary);
CREATE TABLE unstreamed (ts timestamptz, geom geometry(Point), value float8);
CREATE TABLE loaded (LIKE unstreamed);
CREATE TABLE coarse (LIKE unstreamed);
SELECT sqm_create_stream('loaded', 640, '1 hour', 'loaded') AS a,
       sqm_create_monitor('loaded_area', 'loaded', area(), '5 hours') AS b,
       sqm_create_stream('coarse', 1000, '1 hour', 'coarse') AS c,
       sqm_create_monitor('coarse_area', 'coarse', area(), '5 hours') AS d \gset
CALL measure_wal(ARRAY[format('COPY unstreamed FROM %L (FORMAT binary)', :'loaded_rows')]) \gset bare_
CALL measure_wal(ARRAY[format('COPY coarse FROM %L (FORMAT binary)', :'loaded_rows'), 'CALL sqm_maintain()']) \gset
CALL bench.target('WAL of a bulk load / bare', :bytes / :bare_bytes.0, '<=', 2);
SELECT sqm_drop_stream('coarse', cascade => true) \gset
CALL measure_wal(ARRAY[format('COPY loaded FROM %L (FORMAT binary)', :'loaded_rows'), 'CALL sqm_maintain()']) \gset
CALL bench.target('the same in 2,500 cells', :bytes / :bare_bytes.0, '<=', 2);

-- The most for one of five rows, each changed straight after a checkpoint, so that every page goes in whole.
CREATE PROCEDURE change_old_rows(target text, source regclass) LANGUAGE plpgsql AS $$
DECLARE
    most float8 := 0;
    bytes float8;
BEGIN
    FOR hour IN 5..85 BY 20 LOOP
        CHECKPOINT;
        CALL measure_wal(ARRAY[
            format('UPDATE %1$s SET value = value + 1 WHERE ts = (SELECT min(ts) FROM %1$s WHERE ts >= %2$L
                                                                  AND ST_Intersects(area(), geom))', source, lower(hours(hour, 100))),
            'CALL sqm_maintain()'], bytes);
        most := greatest(most, bytes);
    END LOOP;
    CALL bench.target(target, most / 1000, '<=', 500);
END $$;

CREATE INDEX ON loaded (ts);
VACUUM ANALYZE;
CALL change_old_rows('kB of WAL for a changed old row', 'loaded');
SELECT count(sqm_create_monitor('disc_' || i, 'loaded', random_disc(), '5 hours')) FROM generate_series(1, 50) i \gset
VACUUM ANALYZE;
CALL change_old_rows('the same with 50 monitors', 'loaded');
SELECT sqm_set_detail('loaded', '0') \gset
VACUUM ANALYZE;
CALL change_old_rows('the same with those, and no detail', 'loaded');
:drop_streams;

CREATE TABLE routed AS
SELECT *, floor(random() * 100)::int AS route, CASE WHEN random() < 0.5 THEN 'N' ELSE 'S' END AS direction FROM unstreamed;
CREATE INDEX ON routed (ts);
SELECT sqm_create_stream('routed', 640, '1 hour', 'routed', '{value}'::name[], '{route,direction}') \gset
VACUUM ANALYZE;
CALL change_old_rows('the same with 200 combinations of labels', 'routed');
