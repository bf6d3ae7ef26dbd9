-- For single rows. Only the tables that are updated have an index, which their statement needs.
CREATE TABLE bare (ts timestamptz, geom geometry(Point), value float8);
CREATE TABLE streamed (LIKE bare);
CREATE TABLE keyed_bare (id serial PRIMARY KEY, LIKE bare);
INSERT INTO keyed_bare (ts, geom, value) SELECT * FROM points(100000);
CREATE TABLE keyed_streamed (LIKE keyed_bare INCLUDING INDEXES);
INSERT INTO keyed_streamed TABLE keyed_bare;
CREATE TABLE located_bare (ts timestamptz, geom geometry(Point, 4326), value float8);
CREATE TABLE projected (LIKE located_bare);
CREATE TABLE filtered (LIKE located_bare);
VACUUM ANALYZE keyed_bare, keyed_streamed;

SELECT sqm_create_stream('streamed', 1000, '1 hour', 'streamed') AS a,
       sqm_create_stream('keyed', 1000, '1 hour', 'keyed_streamed') AS b,
       sqm_create_stream('projected', 250, '1 minute', 'projected', srid => 32614) AS c,
       sqm_create_stream('filtered', 0.01, '1 minute', 'filtered', filter => 'value > 0.01') AS d,
       sqm_create_monitor('streamed_area', 'streamed', area(), '5 hours') AS e \gset
