-- The same questions in plain SQL. Each is planned afresh, as a client's would be.
CREATE FUNCTION plain(during tstzrange, predicate text DEFAULT 'ST_Intersects(%L::geometry, geom)') RETURNS text LANGUAGE sql
RETURN format($$SELECT sqm_quantiles(value, '{0.5,0.95}') FROM large WHERE ts >= %L AND ts < %L AND %s$$,
              lower(during), upper(during), format(predicate, area()));
CALL bench.race(ARRAY[
    ['sketches 100', $$SELECT sqm_quantiles(sketch, '{0.5,0.95}') FROM sqm_sketches('large', area(), hours(0, 100))$$],
    ['plain 100', plain(hours(0, 100))],
    ['plain 100, ST_Contains', plain(hours(0, 100), 'ST_Contains(%L::geometry, geom)')],
    ['plain 100, ST_DWithin', plain(hours(0, 100), 'ST_DWithin(geom, ST_Point(16300, 15800), 10430)')],
    ['plain 5', plain(hours(95, 100))]], 9);
CALL bench.target('exact / plain SQL, 100 hours', :exact_100 / bench.ms('plain 100'), '>=', 50);
CALL bench.target('plain SQL / sqm_sketches', bench.ms('plain 100') / bench.ms('sketches 100'), '<=', 1.5);
SET sqm.enable_stream_scan = off;
CALL bench.race(ARRAY[['plain 100, scan off', plain(hours(0, 100))]], 1);
RESET sqm.enable_stream_scan;

-- A second of readings, which the index on time finds: as a new statement, and under a generic plan.
CREATE PROCEDURE race_few_rows() LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    setting text;
    statement text := 'SELECT sqm_quantile(value, 0.95) FROM large WHERE ts BETWEEN %s AND %s';
    since timestamptz := lower(hours(50, 51));
BEGIN
    FOR round IN 1..1001 LOOP
        FOREACH setting IN ARRAY (CASE round % 2 WHEN 0 THEN '{on,off}' ELSE '{off,on}' END)::text[] LOOP
            PERFORM set_config('sqm.enable_stream_scan', setting, true);
            IF round = 1 THEN
                EXECUTE format('PREPARE few_%s(timestamptz, timestamptz) AS %s', setting, format(statement, '$1', '$2'));
            END IF;
            CALL bench.race(ARRAY[
                ['few rows, ' || setting, format(statement, quote_literal(since), quote_literal(since + '1 s'))],
                ['few rows prepared, ' || setting, format('EXECUTE few_%s(%L, %L)', setting, since, since + '1 s')]], 1);
        END LOOP;
    END LOOP;
END $$;
CALL race_few_rows();
CALL bench.target('few rows by index / scan off', bench.ms('few rows, on') / bench.ms('few rows, off'), '<=', 1.1);
CALL bench.target('the same, prepared', bench.ms('few rows prepared, on') / bench.ms('few rows prepared, off'), '<=', 1.1);
