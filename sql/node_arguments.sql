-- What a node does with a question that no coordinator would send. test/t has the real ones.
\set VERBOSITY terse
SELECT sqm_create_stream('noise', 10, '1 hour', srid => 0);
SELECT sqm_ingest('noise', '{2024-01-01 00:30Z,2024-01-01 00:30Z}', '{5,15}', '{5,5}', '{1,2}');

CREATE FUNCTION ask(kind text = 'sketch', region geometry = NULL, cells bigint[] = NULL,
    period_start timestamptz = '-infinity', period_end timestamptz = 'infinity', bound float8 = 0.01,
    seconds_left float8 = 'Infinity', timeout float8 = 5, askers bytea = '')
RETURNS bytea LANGUAGE sql
RETURN (_sqm_node_answer('noise', 10, 3600000000, 0, kind, region, cells, NULL, period_start,
                         period_end, bound, seconds_left, timeout, false, askers)).pack;

-- These change nothing about which readings are meant.
SELECT ask(cells => ARRAY[sqm_cell(15, 5, 10), sqm_cell(5, 5, 10), sqm_cell(15, 5, 10)]) = ask() AS unsorted,
       ask(bound => 0) = ask() AS too_tight, ask(seconds_left => '-Infinity') = ask() AS overdue,
       ask(askers => '\x010203') = ask() AS half_a_mark, ask('monitor') = ask() AS no_monitor;
SELECT ask(period_start => 'infinity') = ask(cells => '{}') AS both_empty,
       ask(cells => '{}') <> ask() AS unlike_the_whole;

SELECT ask('everything');
SELECT ask(NULL);
SELECT ask(region => 'POLYGON EMPTY');
SELECT ask(cells => '{NULL}');
SELECT ask(period_start => '2025-01-01', period_end => '2024-01-01');
SELECT ask(bound => 'NaN');
SELECT ask(timeout => 'NaN');

CREATE FUNCTION ask_steps(criteria text = '[]', steps timestamptz[] = '{-infinity,infinity}',
    kind text = 'sketch', periods timestamptz[] = NULL, distance float8 = 0, above float8 = NULL,
    level int = 0, slots bigint[] = '{}', regions geometry[] = NULL, OUT keys text, OUT faulty_slots bigint[])
LANGUAGE sql AS $$
    SELECT keys, faulty_slots FROM _sqm_node_steps('noise', 10, 3600000000, 0, kind, NULL, NULL, 0.01,
        'Infinity', 5, false, '', criteria, steps, periods, NULL, distance, above, NULL, level, slots, regions)
$$;
SELECT * FROM ask_steps('[["group_by", 0, null]]') UNION ALL SELECT * FROM ask_steps(steps => '{}') UNION ALL
SELECT * FROM ask_steps(kind => 'monitor', slots => '{1,2}', regions => '{POLYGON EMPTY:POINT(5 5)}');

SELECT ask_steps('{}');
SELECT ask_steps('[["label", 0, "bus"]]');
SELECT ask_steps('[["group_by", 8, "label"]]');
SELECT ask_steps('[["group_by", 0, null], ["group_by", 1, "label"]]');
SELECT ask_steps('[["measure", 1, "load"]]');
SELECT ask_steps(steps => '{2024-01-01}');
SELECT ask_steps(steps => '{2024-01-01,2024-01-03,2024-01-02,2024-01-04}');
SELECT ask_steps(periods => '{2024-01-01,2024-01-01}');
SELECT ask_steps(distance => -1);
SELECT ask_steps(level => 31);
SELECT ask_steps(kind => 'monitor', above => 1);
SELECT ask_steps(kind => 'monitor', regions => '{POINT(5 5)}');
SELECT ask_steps(kind => 'monitor', slots => '{-1}', regions => '{POINT(5 5)}');

CREATE ROLE regress_node_stranger;
SET ROLE regress_node_stranger;
SELECT ask();
SELECT ask_steps();
SELECT _sqm_node_mirror('noise', 1, '{"key": {}}', 1000);
RESET ROLE;
DROP ROLE regress_node_stranger;

-- Another wrapper would let any role set options that are a superuser's to set.
CREATE FOREIGN DATA WRAPPER anything;
CREATE SERVER elsewhere FOREIGN DATA WRAPPER anything;
SELECT sqm_add_node('noise', 'elsewhere');
SELECT sqm_add_node('noise', 'elsewhere', shard => '');
SET sqm.on_missing_node = ignore;
