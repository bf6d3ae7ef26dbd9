-- COPY into tables with a stream, beside a bare one. An empty WHEN condition or a transition table
-- costs less than a row trigger, but neither would meet the target with the stream's own work, and
-- neither sees inserts in order with deletes, as moves of sealed rows need.
CREATE TABLE bare (LIKE large);
CREATE TABLE triggered (LIKE large);
CREATE TABLE streamed (LIKE large);
CREATE TABLE monitored (LIKE large);
DROP TABLE large;

-- With no stream behind it the trigger does nothing, which shows PostgreSQL's own cost.
CREATE TRIGGER empty AFTER INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION _sqm_capture('0');
SELECT sqm_create_stream('streamed', 1000, '1 hour', 'streamed') AS a,
       sqm_create_stream('monitored', 1000, '1 hour', 'monitored') AS b \gset
SELECT count(sqm_create_monitor('disc_' || i, 'monitored',
                                ST_Buffer(ST_Point(random() * 32000, random() * 32000), 1000 + random() * 9000, 16),
                                '5 hours'))
FROM generate_series(1, 50) i \gset

CALL race_copy(:'some_rows', '{bare,triggered,streamed,monitored}');
INSERT INTO comparisons VALUES ('copy, triggered', 'copy, bare');
CALL bench.target('COPY with a stream / bare', bench.ms('copy, streamed') / bench.ms('copy, bare'), '<=', 2);
CALL bench.target('COPY with 50 monitors too / bare',
                  bench.ms('copy, monitored') / bench.ms('copy, bare'), '<=', 1.5);

-- A million rows that are still pending, and then their maintenance.
CREATE FUNCTION timed(statement text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    started float8 := bench.cpu_ms();
BEGIN
    EXECUTE statement;
    RETURN bench.cpu_ms() - started;
END $$;
SELECT sqm_rebuild('streamed') AS a, sqm_rebuild('monitored') AS b \gset
COPY bare FROM :'some_rows' (FORMAT binary);
INSERT INTO streamed SELECT * FROM bare WHERE ts < upper(hours(0, 10));
CREATE INDEX fresh ON streamed USING gist (geom);
ANALYZE streamed;
CALL bench.race(ARRAY[
    ['exact, pending', $$SELECT percentile_disc('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY value)
                         FROM streamed WHERE ST_Intersects(area(), geom)$$],
    ['query, pending', $$SELECT * FROM sqm_query('streamed', area(), '(,)', '{0.5,0.95}')$$]], 3);
CALL bench.target('exact / sqm_query, before maintenance', bench.ms('exact, pending') / bench.ms('query, pending'), '>=', 5);
DROP INDEX fresh;
COPY monitored FROM :'some_rows' (FORMAT binary);
INSERT INTO bench.timings VALUES ('maintenance, monitored', timed($$CALL sqm_maintain('monitored')$$));
CALL bench.target('maintenance with 50 monitors / bare COPY', bench.ms('maintenance, monitored') / bench.ms('copy, bare'), '<=', 2);
TRUNCATE bare, streamed, monitored;
