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

CREATE ROLE regress_node_stranger;
SET ROLE regress_node_stranger;
SELECT ask();
SELECT _sqm_node_mirror('noise', 1, '{"key": {}}', 1000);
RESET ROLE;
DROP ROLE regress_node_stranger;

-- Another wrapper would let any role set options that are a superuser's to set.
CREATE FOREIGN DATA WRAPPER anything;
CREATE SERVER elsewhere FOREIGN DATA WRAPPER anything;
SELECT sqm_add_node('noise', 'elsewhere');
SELECT sqm_add_node('noise', 'elsewhere', shard => '');
SET sqm.on_missing_node = ignore;
