\set all_rows :scratch '/all.copy'
\set some_rows :scratch '/some.copy'
COPY large TO :'all_rows' (FORMAT binary);
COPY (SELECT * FROM large WHERE ts < upper(hours(0, 20))) TO :'some_rows' (FORMAT binary);

CREATE TABLE bare (LIKE large);
CREATE TABLE triggered (LIKE large);
CREATE TABLE streamed (LIKE large);
CREATE TABLE monitored (LIKE large);
DROP TABLE large;

-- With no stream behind it the trigger does nothing, which shows PostgreSQL's own cost.
CREATE TRIGGER empty AFTER INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION _sqm_capture('0');
SELECT sqm_create_stream('streamed', 1000, '1 hour', 'streamed') AS a,
       sqm_create_stream('monitored', 1000, '1 hour', 'monitored') AS b \gset
SELECT count(sqm_create_monitor('box_' || i, 'monitored',
                                ST_Envelope(ST_Collect(ST_Point(random() * 32000, random() * 32000),
                                                       ST_Point(random() * 32000, random() * 32000))),
                                '5 hours'))
FROM generate_series(1, 50) i \gset

-- The commit writes the last sketches, so it is timed too.
CREATE PROCEDURE race_copy(file text, targets text[]) LANGUAGE plpgsql AS $$
DECLARE
    target text;
    started float8;
BEGIN
    FOR round IN 1..5 LOOP
        FOREACH target IN ARRAY targets LOOP
            started := bench.cpu_ms();
            EXECUTE format('COPY %I FROM %L (FORMAT binary)', target, file);
            COMMIT;
            INSERT INTO bench.timings VALUES ('copy, ' || target, bench.cpu_ms() - started);
            EXECUTE format('TRUNCATE %I', target);
            COMMIT;
        END LOOP;
    END LOOP;
END $$;
CALL race_copy(:'some_rows', '{bare,triggered,streamed,monitored}');
CALL bench.target('COPY with a stream / bare', bench.ms('copy, streamed') / bench.ms('copy, bare'), '<=', 2);
CALL bench.target('COPY with 50 monitors too / bare',
                  bench.ms('copy, monitored') / bench.ms('copy, bare'), '<=', 4);
