-- Kinds of relation that a stream cannot follow. Those of TimescaleDB and Citus have TAP tests.
\i test/stream_setup.sql
CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
CREATE FOREIGN DATA WRAPPER nothing;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;

CREATE VIEW a_view AS TABLE reading_columns;
CREATE MATERIALIZED VIEW a_copy AS TABLE reading_columns;
CREATE FOREIGN TABLE far () INHERITS (reading_columns) SERVER nowhere;
CREATE TEMPORARY TABLE fleeting (LIKE reading_columns);
CREATE TABLE exotic (LIKE reading_columns) USING other;
CREATE SEQUENCE a_sequence;
CREATE INDEX an_index ON exotic (id);
CREATE TYPE a_type AS (value float8);
CREATE TABLE mixed (LIKE reading_columns) PARTITION BY RANGE (ts);
CREATE TABLE mixed_rest PARTITION OF mixed DEFAULT USING other;

SELECT oracle.refusal(format($$SELECT sqm_create_stream('s', 10, '10 minutes', %L)$$, source))
FROM unnest('{a_view, a_copy, far, fleeting, exotic, a_sequence, an_index, a_type, pg_class,
              information_schema.sql_parts, _sqm_marks, reading_columns, mixed}'::text[]) source;
SELECT oracle.traces();

-- A name alone refuses nothing.
CREATE TABLE _sqm_lookalike_102008 (LIKE reading_columns);
SELECT sqm_create_stream('lookalike', 10, '10 minutes', '_sqm_lookalike_102008');
SELECT sqm_drop_stream('lookalike');

-- Nor can such a table join a source, or be made of one of its tables.
CREATE TABLE readings (LIKE reading_columns) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2025-01-01');
INSERT INTO readings SELECT * FROM oracle.readings(1, 500);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
CREATE TABLE plain (LIKE reading_columns);
SELECT sqm_create_stream('it''s plain', 10, '10 minutes', 'plain');
SELECT oracle.refusal(statement) FROM unnest(ARRAY[
    'CREATE TABLE late PARTITION OF readings DEFAULT USING other',
    'ALTER TABLE readings ATTACH PARTITION exotic DEFAULT',
    'ALTER TABLE exotic INHERIT plain',
    'ALTER TABLE early SET ACCESS METHOD other',
    'ALTER TABLE plain ADD COLUMN note text, SET ACCESS METHOD other']) statement;
ALTER TABLE early SET ACCESS METHOD heap;
ALTER TABLE exotic SET ACCESS METHOD heap;
INSERT INTO exotic SELECT * FROM oracle.readings(501, 600, '2025-01-01');
ALTER TABLE readings ATTACH PARTITION exotic DEFAULT;
:audit;
