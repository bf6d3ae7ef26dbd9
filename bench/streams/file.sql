-- A real file, in the table "readings": a disc around the busiest place that holds a third of the rows.
\set file_rows :scratch '/file.copy'
CREATE TABLE file_bare AS SELECT ts, geom::geometry(Point, 4326), value FROM readings;
COPY (SELECT * FROM file_bare ORDER BY ts) TO :'file_rows' (FORMAT binary);
DROP TABLE readings CASCADE;
TRUNCATE file_bare;
CREATE TABLE file_streamed (LIKE file_bare);
:drop_streams;
SELECT sqm_create_stream('file', :cell_size, :'unit_window', 'file_streamed', srid => :srid) \gset
DELETE FROM bench.timings WHERE label LIKE '%file%';
CALL race_copy(:'file_rows', '{file_bare,file_streamed}', 3);
CALL sqm_maintain('file');
COPY file_streamed FROM :'file_rows' (FORMAT binary);
CALL bench.race(ARRAY[['maintenance, file', $$CALL sqm_maintain('file')$$]], 1);
CREATE INDEX ON file_streamed USING gist (geom);
VACUUM (ANALYZE, FREEZE) file_streamed;
:compact;

SELECT ST_Buffer(center, percentile_disc(1 / 3.0) WITHIN GROUP (ORDER BY geom <-> center), 16) AS disc
FROM file_streamed, (SELECT mode() WITHIN GROUP (ORDER BY ST_SnapToGrid(geom, 0.1)) FROM file_streamed) busiest(center)
GROUP BY center \gset
CALL bench.race(ARRAY[
    ['exact, file', format($$SELECT percentile_disc('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY value)
                             FROM file_streamed WHERE ST_Intersects(%L::geometry, geom)$$, :'disc')],
    ['query, file', format($$SELECT * FROM sqm_query('file', %L, '(,)', '{0.5,0.95}')$$, :'disc')]]);
SELECT stored_bytes() / pg_table_size('file_streamed') AS with_detail, sqm_set_detail('file', '0') \gset
:compact;
INSERT INTO files
VALUES (:'name', bench.ms('exact, file'), bench.ms('query, file'), bench.ms('copy, file_streamed') / bench.ms('copy, file_bare'),
        bench.ms('maintenance, file') / bench.ms('copy, file_bare'), :with_detail, stored_bytes() / pg_table_size('file_streamed'));
:drop_streams;
DROP TABLE file_bare, file_streamed;
