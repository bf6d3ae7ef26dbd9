-- What the simulator refuses, and whose rights it has.
\set SHOW_CONTEXT never
CREATE TABLE recorded (ts timestamptz, geom geometry, value float8);
CREATE TABLE shapeless (ts timestamptz, value float8);
CREATE TEMP TABLE fleeting (LIKE recorded);
SELECT sqm_create_stream('sourced', 10, '1 hour', 'recorded'), sqm_create_stream('bare', 10, '1 hour');

CREATE FUNCTION refusal(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || call;
    RAISE 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

\pset format unaligned
\pset tuples_only
SELECT refusal(format('sqm_sim_start(%L, %s)', 'city', arguments)) FROM unnest(ARRAY[
    'stations => 0', 'stations => 1001', 'stations => NULL',
    'readings_per_window => 0', 'readings_per_window => 10000000001',
    $$unit_window => '0'$$, $$unit_window => '-1 s'$$, $$unit_window => '1 month'$$,
    $$unit_window => '2 days'$$, 'cell_size => 0', 'cell_size => 10', $$cell_size => 'NaN'$$,
    'extent => -5', $$extent => 'Infinity'$$, 'stations => 153, cell_size => 1, extent => 256',
    'windows => 0', $$deadline => '0'$$, 'max_drop => 1',
    $$objective => 'best'$$, $$replay => 'nowhere'$$, $$replay => 'bare'$$,
    $$record_to => 'shapeless'$$, $$record_to => 'fleeting'$$, 'options => NULL', $$options => '[]'$$,
    $$options => '{"speed": 1}'$$, $$options => '{"flat_out": 1}'$$, $$options => '{"borders": "some"}'$$,
    $$options => '{"lambda": 1}'$$, $$options => '{"min_error": 0.1}'$$,
    $$options => '{"devices": 0.5}'$$, $$options => '{"hot_spots": 33}'$$]) arguments;
SELECT refusal(call) FROM unnest(ARRAY[
    'sqm_sim_start(NULL)', $$sqm_sim_start('')$$, $$sqm_sim_start('bare')$$,
    $$sqm_sim_resume('bare')$$, $$sqm_sim_wait('nowhere')$$, 'sqm_sim_stop(NULL)']) call;
SELECT count(*) FROM sqm_simulations;

-- Waiting in the transaction that the worker waits for would never end.
BEGIN;
SELECT sqm_sim_start('city', readings_per_window => 100);
SELECT sqm_sim_wait('city');
ROLLBACK;

CREATE ROLE regress_sim_user;
CREATE ROLE regress_sim_other;
GRANT CREATE ON SCHEMA public TO regress_sim_user;
CREATE TABLE signed (LIKE recorded, writer name DEFAULT current_user);
GRANT INSERT ON signed TO regress_sim_user;

SET ROLE regress_sim_user;
SELECT refusal($$sqm_sim_start('city', record_to => 'recorded')$$);
SELECT refusal($$sqm_sim_start('city', replay => 'sourced')$$);
SELECT sqm_sim_start('a "city"''s', 1, 1, record_to => 'signed', paused => true,
                     options => '{"flat_out": true}');
\set city '''a "city"''''s'''
SELECT refusal(format(call, :city)) FROM unnest(ARRAY[
    'sqm_sim_start(%L)', 'sqm_sim_set_station(%L, 0)', 'sqm_sim_set_station(%L, 2)',
    'sqm_sim_set_station(%L, 1, lag => 0)', 'sqm_sim_resume(%L, 0)', 'sqm_sim_wait(%L, -1)']) call;
BEGIN;
SELECT sqm_sim_resume(:city);
SELECT sqm_sim_wait(:city);
ROLLBACK;
SELECT sqm_sim_resume(:city, 2);
SELECT sqm_sim_wait(:city);
SELECT name, state, windows_done, owner, record_to FROM sqm_simulations;

SET ROLE regress_sim_other;
SELECT refusal(format(call, :city)) FROM unnest(ARRAY[
    'sqm_sim_stop(%L)', 'sqm_sim_resume(%L)', 'sqm_sim_wait(%L)', 'sqm_sim_set_station(%L, 1, false)']) call;
SELECT (SELECT count(*) FROM sqm_simulations), (SELECT count(*) FROM sqm_sim_stations),
       (SELECT count(*) FROM sqm_sim_windows);

-- The worker has the caller's rights, for as long as the caller does.
RESET ROLE;
SELECT writer, count(*) FROM signed GROUP BY writer;
REVOKE INSERT ON signed FROM regress_sim_user;
SELECT sqm_sim_resume(:city, 1);
SELECT sqm_sim_wait(:city);
DROP TABLE signed;
SELECT sqm_sim_resume(:city, 1);
SELECT sqm_sim_wait(:city);

SELECT sqm_drop_stream(:city);
DROP OWNED BY regress_sim_user;
DROP ROLE regress_sim_user, regress_sim_other;
