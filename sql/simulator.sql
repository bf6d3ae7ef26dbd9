-- Simulations, judged by exact SQL on the readings that they record.
\set SHOW_CONTEXT never
SET client_min_messages = warning;
CREATE TABLE recorded (ts timestamptz, geom geometry(Point), value float8);

CREATE TABLE regions (name text, region geometry, bound float8);
INSERT INTO regions VALUES
    ('everywhere', NULL, 0.01),
    ('disc', ST_Buffer('POINT(2600 2300)', 1900), 0.02),
    ('cells', ST_MakeEnvelope(1000, 1000, 3000, 4000), 0.05),
    ('wedge', 'POLYGON((-500 0, 4700 900, 300 3100, -500 0))', 0.01),
    ('yard', ST_MakeEnvelope(2410, 2410, 2690, 2690), 0.03),
    ('abroad', ST_MakeEnvelope(6000, 6000, 7000, 7000), 0.01);

CREATE PROCEDURE watch(simulation text) LANGUAGE sql AS $$
    SELECT sqm_create_monitor(name, simulation, region, '2 s', '{0.01,0.25,0.5,0.9,1}', bound)
    FROM regions
$$;

CREATE PROCEDURE play(simulation text, windows int) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqm_sim_resume(simulation, windows);
    COMMIT;
    PERFORM sqm_sim_wait(simulation);
END $$;

CREATE PROCEDURE clear(simulation text) LANGUAGE sql AS $$
    SELECT sqm_sim_stop(simulation);
    SELECT sqm_drop_stream(simulation, cascade => true);
    TRUNCATE recorded;
$$;

-- Every monitor's answers in every window. Plans follow measured times, so samples differ from run
-- to run, and are judged at a confidence that no run will miss by chance.
CREATE VIEW verdicts AS
SELECT number, count(*) AS answers,
       bool_and(greatest(0, below + 1 - target, target - at_most) <= sure.error * n + 1e-6
                OR n = 0) AS within_error,
       bool_and(n = 0 OR exact BETWEEN sure.low AND sure.high) AS within_low_high,
       bool_and(within_bound) AS within_bound, bool_and(a.readings = n) AS counts_match,
       min(confidence) AS confidence
FROM sqm_sim_windows w, (SELECT regions.* FROM regions JOIN sqm_monitors USING (name) OFFSET 0) r,
     LATERAL (SELECT array_agg(value) FROM recorded
              WHERE ts <@ w.period AND (r.region IS NULL OR ST_Intersects(r.region, geom))) asked (inside),
     sqm_monitor_at(r.name, lower(w.period)) a,
     LATERAL (SELECT a.error, a.low, a.high WHERE a.confidence = 1
              UNION ALL
              SELECT sqm_error(sketch, a.phi, 0.9999999), b.*
              FROM sqm_monitor_sketch(r.name, w.period) sketch,
                   sqm_quantile_bounds(sketch, a.phi, 0.9999999) b
              WHERE a.confidence < 1) sure,
     LATERAL (SELECT count(*) AS n, count(*) FILTER (WHERE v < a.value) AS below,
                     count(*) FILTER (WHERE v <= a.value) AS at_most,
                     greatest(1, ceil(a.phi * count(*))) AS target,
                     percentile_disc(a.phi) WITHIN GROUP (ORDER BY v) AS exact
              FROM unnest(inside) v) truth
GROUP BY number ORDER BY number;

CREATE VIEW state AS SELECT name, state, windows_done, pid IS NOT NULL AS has_worker, failure
FROM sqm_simulations ORDER BY name;

-- A paused city has its stations and its stream, and no readings.
SELECT sqm_sim_start('city', readings_per_window => 12000, windows => 6, seed => 1,
                     record_to => 'recorded', paused => true, options => '{"flat_out": true}');
TABLE state;
SELECT name, cell_size, unit_window, srid, epsilon FROM sqm_streams;
SELECT count(*), min(error), max(error), bool_and(radius BETWEEN 500 AND 1000) AS radii,
       bool_and(lag BETWEEN 1 AND 1.2) AS lags, bool_and(up) AS up, count(unit_latency) AS measured
FROM sqm_sim_stations;
SELECT count(*) AS cells_with_an_accurate_station
FROM ST_SquareGrid(1000, ST_MakeEnvelope(1, 1, 4999, 4999)) cell
WHERE EXISTS (SELECT FROM sqm_sim_stations s WHERE error <= 0.005 AND ST_DWithin(s.geom, cell.geom, radius));

-- Window 1 has no monitors, and those that come later get it with whole-cell borders. A station
-- fails in window 3, and is back in 5, when a monitor goes and another moves.
CALL play('city', 1);
CALL watch('city');
CALL play('city', 1);
SELECT sqm_sim_set_station('city', 6, up => false);
CALL play('city', 2);
TABLE state;
TABLE verdicts;
SELECT station, up, received, sketched FROM sqm_sim_stations WHERE NOT up;

SELECT sqm_sim_set_station('city', 6, up => true), sqm_drop_monitor('yard');
UPDATE regions SET region = ST_Translate(region, 300, 300) WHERE name = 'disc';
SELECT sqm_alter_monitor(name, region) FROM regions WHERE name = 'disc';
CALL play('city', NULL);
TABLE state;
SELECT * FROM verdicts WHERE number > 4;

SELECT number, readings, shed, lost > 0 AS lost_some, down,
       readings = (SELECT count(*) FROM recorded WHERE ts <@ period) AS all_recorded,
       readings - lost = sqm_count(sqm_region_sketch(name, NULL, period)) AS rest_sketched,
       lower(period) = lag(upper(period)) OVER (ORDER BY number) AS follows,
       (SELECT count(*) FROM jsonb_each(merged_by) WHERE value::int <> ALL (down)) AS merged
FROM sqm_sim_windows ORDER BY number;
SELECT bool_and(l_ds > '0' AND l_ds <= (SELECT max(t) FROM unnest(station_times) t)) AS l_ds,
       bool_and(planning_time > '0' AND planning_time + sketching_time < total_time) AS times,
       bool_and(bytes_sent > 0 AND memory > 0 AND memory < worker_memory) AS sizes,
       min(cardinality(station_times)) AS stations
FROM sqm_sim_windows;
SELECT sum(received) AS received, bool_and(unit_latency > 0) AS measured FROM sqm_sim_stations;
SELECT sqm_sim_resume('city');

-- Dropping the stream takes the simulation with it. The same seed gives the same readings.
CREATE VIEW fingerprint AS
SELECT md5(string_agg(format('%s %s %s', ts - lower(period), geom, value), ',' ORDER BY ts))
FROM recorded JOIN sqm_sim_windows ON ts <@ period WHERE number <= 2;
SELECT md5 AS first FROM fingerprint \gset
CALL clear('city');
SELECT (SELECT count(*) FROM _sqm_simulations) + (SELECT count(*) FROM _sqm_sim_stations)
       + (SELECT count(*) FROM _sqm_sim_windows) AS rows_left;

-- With no time at all, stations shed all that max_drop allows.
SELECT sqm_sim_start('late', 9, 12000, cell_size => 2000, windows => 2, seed => 1,
                     deadline => '1 microsecond', max_drop => 0.8, objective => 'min_avg',
                     record_to => 'recorded', paused => true, options => '{"flat_out": true}');
CALL watch('late');
CALL play('late', 1);
SELECT sqm_sim_stop('late');
TABLE state;
CALL play('late', NULL);
SELECT md5 = :'first' AS same_readings FROM fingerprint;
SELECT number, shed BETWEEN 0.78 * readings AND 0.8 * readings AS shed, lost FROM sqm_sim_windows;
TABLE verdicts;
CALL clear('late');

-- Whole-cell borders are in the stated error, and a deadline that is easy sheds nothing.
SELECT sqm_sim_start('whole', 16, 12000, cell_size => 250, windows => 2, seed => 2,
                     deadline => '1 hour', record_to => 'recorded', paused => true,
                     options => '{"flat_out": true, "borders": "paper", "method": "relaxation"}');
CALL watch('whole');
CALL play('whole', NULL);
SELECT md5 = :'first' AS same_readings FROM fingerprint;
TABLE verdicts;
CALL clear('whole');

-- In large cells the borders have enough readings in common to share them, with the cells too.
SELECT sqm_sim_start('shared', 16, 40000, cell_size => 5000, windows => 1, seed => 3,
                     record_to => 'recorded', paused => true, options => '{"flat_out": true}');
CALL watch('shared');
CALL play('shared', NULL);
TABLE verdicts;
SELECT (SELECT sum(sketched) FROM sqm_sim_stations) < 0.8 * (count(*) + 40000) AS fewer_sketched,
       sqm_count(sqm_region_sketch('shared', NULL, '(,)')) AS in_cells
FROM recorded JOIN regions ON ST_Intersects(region, geom) JOIN sqm_monitors USING (name);
CALL clear('shared');

-- 31 monitors of 65,536 cells are more pairs than the optimal Min-Avg plan takes, so it relaxes.
SELECT sqm_sim_start('fine', 4, 2000, cell_size => 20, extent => 5120, windows => 1, objective => 'min_avg',
                     record_to => 'recorded', paused => true, options => '{"flat_out": true}');
SELECT count(sqm_create_monitor('fine' || n, 'fine', NULL, '2 s', '{0.5}', 0.01 + n / 1000.0))
FROM generate_series(1, 31) n;
CALL play('fine', NULL);
SELECT count(*), bool_and(within_bound) AS within_bound, min(a.readings) AS readings,
       bool_and(abs(rank - 1000) <= a.error * 2000) AS within_error
FROM sqm_sim_windows w, generate_series(1, 31) n, sqm_monitor_at('fine' || n, lower(w.period)) a,
     LATERAL (SELECT count(*) FROM recorded WHERE value <= a.value) truth (rank);
CALL clear('fine');

-- A straggler is left out only when every monitor can afford that.
SELECT sqm_sim_start('slow', 16, 12000, record_to => 'recorded', paused => true,
                     options => '{"flat_out": true}');
SELECT sqm_create_monitor('everywhere', 'slow', NULL, '2 s', bound => 0.5);
CALL play('slow', 1);
SELECT station AS busiest FROM sqm_sim_stations ORDER BY sketched DESC LIMIT 1 \gset
SELECT sqm_sim_set_station('slow', :busiest, lag => 100000);
CALL play('slow', 1);
SELECT number, lost > 0 AS lost_some, stragglers = ARRAY[:busiest] AS left_out FROM sqm_sim_windows;
TABLE verdicts;
SELECT sqm_alter_monitor('everywhere', bound => 0.01), sqm_sim_set_station('slow', :busiest, lag => 1);
CALL play('slow', 1);
SELECT station AS busiest FROM sqm_sim_stations ORDER BY sketched DESC LIMIT 1 \gset
SELECT sqm_sim_set_station('slow', :busiest, lag => 100000);
CALL play('slow', 1);
SELECT lost, stragglers FROM sqm_sim_windows WHERE number = 4;
SELECT * FROM verdicts WHERE number = 4;
CALL clear('slow');

-- A replay keeps the rows' order and values, and fits their positions into the city.
CREATE TABLE trips AS
SELECT timestamptz '2020-01-01Z' + n * n * interval '1 s' AS ts, n::float8 AS value,
       ST_Point(13 + n % 50 / 100.0, 52 + n % 41 / 100.0, 4326)::geometry(Point, 4326) AS geom
FROM generate_series(2500, 1, -1) n;
UPDATE trips SET geom = ST_Point(0, 0, 4326) WHERE value = 7;
INSERT INTO trips VALUES ('2020-01-01Z', NULL, ST_Point(13, 52, 4326));
SELECT sqm_create_stream('trips', 0.1, '1 day', 'trips');

CREATE VIEW played AS
SELECT number, count(*), min(value), max(value), corr(extract(epoch FROM ts - lower(period)), value) > 0.999 AS in_order,
       round(min(ST_X(geom))) AS west, round(max(ST_X(geom))) AS east, round(max(ST_Y(geom))) AS north
FROM sqm_sim_windows JOIN recorded ON ts <@ period GROUP BY number ORDER BY number;

SELECT sqm_sim_start('again', readings_per_window => 1000, replay => 'trips', record_to => 'recorded',
                     paused => true, options => '{"flat_out": true}');
CALL watch('again');
CALL play('again', 1);
SELECT sqm_sim_stop('again');
CALL play('again', NULL);
TABLE state;
TABLE played;
TABLE verdicts;
CALL clear('again');

-- Given windows, the rows are spread over them. By the clock, no window is played before it begins.
SELECT sqm_sim_start('again', unit_window => '100 ms', windows => 4, replay => 'trips',
                     record_to => 'recorded');
SELECT sqm_sim_wait('again');
SELECT max(lower(period)) <= clock_timestamp() AS paced FROM sqm_sim_windows;
TABLE played;
CALL clear('again');

-- An error ends the worker with nothing of its window written, and the simulation can go on.
ALTER TABLE recorded ADD CONSTRAINT small CHECK (value < 1900);
SELECT sqm_sim_start('again', readings_per_window => 1200, replay => 'trips', record_to => 'recorded',
                     options => '{"flat_out": true}');
SELECT sqm_sim_wait('again');
TABLE state;
SELECT count(*), sqm_count(sqm_region_sketch('again', NULL, '(,)')) FROM recorded;
ALTER TABLE recorded DROP CONSTRAINT small;
CALL play('again', NULL);
TABLE state;
SELECT count(*), sqm_count(sqm_region_sketch('again', NULL, '(,)')) FROM recorded;
CALL clear('again');
