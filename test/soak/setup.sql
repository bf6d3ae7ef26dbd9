-- What the soak works on. Its tables stay small, so that memory has no good reason to grow.
SET client_min_messages = warning;
\ir ../oracle.sql

-- Rows that change in every way. "annex" is the partition that comes and goes.
CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point), value float8, label text)
PARTITION BY RANGE (ts);
CREATE INDEX ON readings (id);
CREATE INDEX ON readings (ts);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 02:00Z');
CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-01 02:00Z') TO ('2024-01-01 04:00Z');
CREATE TABLE annex PARTITION OF readings FOR VALUES FROM ('2024-01-01 04:00Z') TO (MAXVALUE);
INSERT INTO readings SELECT * FROM oracle.readings(1, 5000);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label'),
       sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour'),
       sqm_create_monitor('roaming', 'speeds', oracle.park(), '1 hour', label => 'bus');

-- A reshape reads the source again, which would hide any damage to "speeds".
SELECT sqm_create_stream('shifting', 10, '10 minutes', 'readings', measures => '{value}', dimensions => '{label}',
                         backfill => false),
       sqm_create_monitor('shifting_park', 'shifting', oracle.park(), '1 hour');

-- Rows of the present, which age. "history" keeps them all, while "recent" is purged once sealed.
CREATE TABLE history (LIKE readings);
CREATE TABLE recent (LIKE readings);
CREATE INDEX ON history (ts);
SELECT sqm_create_stream('ageing', 20, '1 s', 'recent', seal_after => '5 s', coarsen_after => '20 s',
                         coarsen_to => '10 s'),
       sqm_create_stream('fed', 20, '1 s', coarsen_after => '20 s', coarsen_to => '10 s'),
       sqm_create_monitor('ageing_park', 'ageing', oracle.park(), '5 s'),
       sqm_create_monitor('fed_park', 'fed', oracle.park(), '5 s'),
       sqm_create_alert('fast', 'ageing_park', 0.5, above => 70);

-- A past for late rows to join. Were one late batch all that a purged window held, the next would
-- look like a corrected copy of it, and be doubted.
WITH past AS (SELECT * FROM oracle.readings(2000001, 2003000, now() - interval '41 s', '41 s')),
     kept AS (INSERT INTO history TABLE past),
     followed AS (INSERT INTO recent TABLE past)
SELECT sqm_ingest('fed', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value))
FROM past;

CREATE TABLE recorded (LIKE readings);
CREATE INDEX ON recorded (ts);
SELECT sqm_sim_start('city', readings_per_window => 200, unit_window => '0.5 s', record_to => 'recorded'),
       sqm_create_monitor('centre', 'city', ST_Buffer('POINT(2600 2300)', 1900), '2 s');
SELECT sqm_start_worker();

CREATE FUNCTION random_region(extent float8 DEFAULT 100) RETURNS geometry LANGUAGE sql
RETURN ST_Buffer(ST_Point(extent * random(), extent * random()), extent * (0.02 + random() / 2));

CREATE FUNCTION random_hours() RETURNS tstzrange LANGUAGE sql
RETURN oracle.hours(2 * random(), 2 + 3 * random());

CREATE FUNCTION random_seconds() RETURNS tstzrange LANGUAGE sql
RETURN tstzrange(now() - (10 + 30 * random()) * interval '1 s', now() - random() * interval '10 s');

CREATE FUNCTION require_true(question text, verdict text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    ASSERT verdict LIKE 'true of %', question || ': ' || coalesce(verdict, 'no verdict');
    RETURN verdict;
END $$;

-- These are STABLE, so that the sketch and the truth come from one snapshot.
CREATE FUNCTION judge_query(stream text, truth regclass, region geometry, during tstzrange,
    bound float8, label text DEFAULT NULL)
RETURNS text LANGUAGE sql STABLE
RETURN require_true(format('%s during %s', stream, during),
    oracle.judge(sqm_region_sketch(stream, region, during, bound, label),
                 oracle.exact(truth, region, during, label), bound));

CREATE FUNCTION judge_monitor(monitor text, truth regclass, during tstzrange, bound float8)
RETURNS text LANGUAGE sql STABLE
RETURN (SELECT require_true(format('%s during %s', name, during),
            oracle.judge(sqm_monitor_sketch(name, during), oracle.exact(truth, region, during, label),
                         judge_monitor.bound))
        FROM sqm_monitors WHERE name = monitor);

CREATE TABLE districts AS SELECT id, random_region() AS geom FROM generate_series(1, 4) id;
SELECT sqm_create_monitor_group('by_district', 'speeds', 'districts', '1 hour', group_by => '{label}');

CREATE FUNCTION judge_group(during tstzrange) RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT count(require_true(format('district %s during %s', region, during), oracle.judge(sketch, coalesce(exact, '{}'), 0.01)))
        FROM sqm_monitor_group_sketches('by_district', during)
        FULL JOIN (SELECT d.id::text AS region, jsonb_build_object('label', label) AS key, array_agg(value ORDER BY value) AS exact
                   FROM districts d JOIN readings r ON ST_Intersects(d.geom, r.geom)
                   WHERE ts <@ during AND value IS NOT NULL GROUP BY 1, 2) truth USING (region, key));

-- Only the side that has sqm_agg can come from a stream.
CREATE FUNCTION judge_plain_sql(region geometry, during tstzrange) RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT count(require_true(format('plain SQL during %s', during),
                                  CASE WHEN asked.n = truth.n THEN oracle.judge(sketch, exact, 0.1) END))
        FROM (SELECT concat(label, date_trunc('hour', ts)) AS key, count(*) AS n, sqm_agg(value, 0.1) AS sketch
              FROM readings WHERE ST_Contains(region, geom) AND ts <@ during GROUP BY label, date_trunc('hour', ts)) asked
        FULL JOIN (SELECT concat(label, date_trunc('hour', ts)) AS key, count(*) AS n, array_agg(value ORDER BY value) AS exact
                   FROM readings WHERE ST_Contains(region, geom) AND ts <@ during GROUP BY 1) truth USING (key));

\ir ddl.sql

CREATE TABLE memory_samples (at timestamptz, pid int, process text, kilobytes bigint);

-- Private memory only: shared buffers count towards a process as it touches them.
CREATE PROCEDURE sample_memory() LANGUAGE sql AS $$
    INSERT INTO memory_samples
    SELECT now(), pid, coalesce(nullif(application_name, ''), backend_type),
           substring(pg_read_file(format('/proc/%s/status', pid), 0, 8192, true) FROM 'RssAnon:\s*(\d+)')::bigint
    FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND backend_type <> 'autovacuum worker'
$$;
