-- For test/release/old_node.sh. The database "old" is on 0.1.0, and "sqm" on this version.
\connect old
CREATE TABLE readings AS SELECT * FROM oracle.readings(1, 2000);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label', srid => 3857);

\connect sqm
CREATE EXTENSION postgres_fdw;
CREATE SERVER old FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port '5432', dbname 'old');
CREATE USER MAPPING FOR CURRENT_USER SERVER old OPTIONS (user 'postgres');
CREATE TABLE truth AS SELECT * FROM oracle.readings(1, 3000);
CREATE TABLE readings AS SELECT *, id % 2 AS lane FROM truth WHERE id > 2000;
CREATE TABLE districts AS
SELECT id, ST_SetSRID(geom, 3857) AS geom
FROM (VALUES ('park', oracle.park()), ('twin', oracle.park()), ('disc', ST_Buffer('POINT(50 50)', 23))) d(id, geom);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', measures => '{value,id}',
                         dimensions => '{label,lane}', srid => 3857);
SELECT sqm_add_node('speeds', 'old');
SELECT sqm_create_monitor('park', 'speeds', ST_SetSRID(oracle.park(), 3857), '1 hour', label => 'bus');
SELECT sqm_create_monitor_group('zones', 'speeds', 'districts', '1 hour', measure => 'value');

-- Both queries give a name for each group. The first has its sketch, and the second its values.
CREATE PROCEDURE agree(asked text, exact text) LANGUAGE plpgsql AS $$
DECLARE
    holds boolean;
BEGIN
    EXECUTE format($q$
        SELECT bool_and((oracle.judge(sketch, exact) = 'true of ' || cardinality(exact)) IS TRUE)
               AND count(*) = count(DISTINCT name)
        FROM (%s) asked(name, sketch)
        FULL JOIN (SELECT name, array_agg(value ORDER BY value) AS exact FROM (%s) rows(name, value)
                   GROUP BY name) truth USING (name)$q$, asked, exact) INTO holds;
    ASSERT holds, asked;
END $$;

CREATE PROCEDURE refuse(arguments text, named text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$SELECT sqm_sketches('speeds', %s)$q$, arguments);
    RAISE 'not refused: %', arguments;
EXCEPTION WHEN connection_failure THEN
    ASSERT SQLERRM LIKE 'node "old" %' || named || '% needs sqm 0.2.0 on the node', SQLERRM;
END $$;

CREATE FUNCTION rush() RETURNS tstzmultirange
RETURN tstzmultirange(oracle.hours(0.25, 0.4), oracle.hours(0.45, 0.8), oracle.hours(1.9, 3.05));

CALL agree($$SELECT 0, sqm_region_sketch('speeds', NULL, '(,)')$$, 'SELECT 0, value FROM truth');
CALL agree($$SELECT lower(period), sketch
             FROM sqm_sketches('speeds', ST_SetSRID(oracle.park(), 3857), oracle.hours(0, 4), 'value',
                               matching => '{"label": ["bus", "tram", "bus"]}', step => '1 hour', periods => rush())$$,
           $$SELECT date_trunc('hour', ts), value FROM truth
             WHERE ST_Intersects(oracle.park(), geom) AND label IS NOT NULL AND ts <@ rush()$$);
CALL agree($$SELECT 0, sketch FROM sqm_sketches('speeds', measure => 'value') UNION ALL
             SELECT 1, sketch FROM sqm_sketches('speeds', measure => 'value', matching => '{"label": []}')$$,
           'SELECT 0, value FROM truth');
CALL agree($$SELECT sqm_cell(ST_Centroid(geom), 40), sketch
             FROM sqm_map('speeds', 30, ST_MakeEnvelope(35, 11, 45, 19, 3857), measure => 'value')$$,
           'SELECT sqm_cell(geom, 40), value FROM truth WHERE ST_X(geom) < 80 AND ST_Y(geom) < 40');
CALL agree($$SELECT lower(period), sketch FROM sqm_monitor_series('park', oracle.hours(0, 4), '1 hour')$$,
           $$SELECT date_trunc('hour', ts), value FROM truth WHERE ST_Intersects(oracle.park(), geom) AND label = 'bus'$$);
CALL agree($$SELECT (region, lower(period))::text, sketch
             FROM sqm_monitor_group_sketches('zones', oracle.hours(0, 4), '1 hour')$$,
           $$SELECT (d.id, date_trunc('hour', ts))::text, value
             FROM truth t JOIN districts d ON ST_Intersects(ST_SetSRID(d.geom, 0), t.geom)$$);
DO $$ BEGIN ASSERT (SELECT mirror_error IS NULL FROM sqm_nodes); END $$;

CALL refuse($$measure => 'id'$$, 'measure');
CALL refuse($$measure => 'value', group_by => '{label}'$$, 'group_by');
CALL refuse($$measure => 'value', matching => '{"lane": 1}'$$, 'matching');
CALL refuse($$measure => 'value', matching => '{"label": null}'$$, 'matching');
CALL refuse($$measure => 'value', above => 1$$, 'above');
CALL refuse($$measure => 'value', below => 1$$, 'below');
CALL refuse($$measure => 'value', near => 'POINT(0 0)', distance => 50$$, 'near');
CALL refuse($$measure => 'value', region => ST_MakeEnvelope(0, 0, 1, 1, 4326)$$, 'region');

-- Retention there narrows the answer here.
\connect old
SELECT sqm_alter_stream('speeds', retention => oracle.age_of(2));
CALL sqm_maintain();
\connect sqm
CALL agree($$SELECT upper(period), sketch
             FROM sqm_sketches('speeds', during => oracle.hours(0, 4.5), measure => 'value', step => '90 minutes')$$,
           $$SELECT date_bin('90 minutes', ts, '2024-01-01Z') + '90 minutes', value FROM truth WHERE ts >= '2024-01-01 02:00Z'$$);

-- The other way round. Sealed borders are doubtful here, which 0.1.0 must not be sent.
SELECT sqm_remove_node('speeds', 'old'), sqm_seal('speeds', '2024-01-02');
CALL sqm_maintain();
\connect old
CREATE EXTENSION postgres_fdw;
CREATE SERVER new FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port '5432', dbname 'sqm');
CREATE USER MAPPING FOR CURRENT_USER SERVER new OPTIONS (user 'postgres');
CREATE TABLE truth AS SELECT * FROM oracle.readings(2001, 3000);
SELECT sqm_create_stream('hub', 10, '10 minutes', srid => 3857), sqm_add_node('hub', 'new', 'speeds');
DO $$
DECLARE
    sketch sqm_sketch := sqm_region_sketch('hub', ST_SetSRID(oracle.park(), 3857), oracle.hours(0.05, 3.3));
BEGIN
    ASSERT sqm_error(sketch, 0.5) > 0.01 AND sqm_count(sketch) > 0;
    ASSERT oracle.fault(sketch, oracle.exact('truth', oracle.park(), oracle.hours(0.05, 3.3))) IS NULL;
END $$;
