-- The tile at each zoom that holds one point of the square. The exact one has cells, or 64 squares a side if those are wider.
CREATE FUNCTION exact_tile(z int, x int, y int) RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    bounds geometry := ST_TileEnvelope(z, x, y);
    size float8 := 1000 * 2 ^ greatest(0, ceil(log(2, ((ST_XMax(bounds) - ST_XMin(bounds)) / 64000)::numeric)));
    tile bytea;
BEGIN
    EXECUTE $q$
        SELECT ST_AsMVT(squares) FROM (
            SELECT ST_AsMVTGeom(ST_MakeEnvelope(i * $2, j * $2, (i + 1) * $2, (j + 1) * $2, 3857), $1) AS geom, value, readings
            FROM (SELECT floor(ST_X(geom) / $2) AS i, floor(ST_Y(geom) / $2) AS j,
                         percentile_disc(0.5) WITHIN GROUP (ORDER BY value) AS value, count(*) AS readings
                  FROM large WHERE geom && $3 GROUP BY 1, 2) grouped) squares $q$
    INTO tile USING bounds, size, ST_MakeEnvelope(floor(ST_XMin(bounds) / size) * size, floor(ST_YMin(bounds) / size) * size,
                                                  ceil(ST_XMax(bounds) / size) * size, ceil(ST_YMax(bounds) / size) * size, 3857);
    RETURN tile;
END $$;

DO $$
DECLARE
    half float8 := ST_XMax(ST_TileEnvelope(0, 0, 0));
    tile text;
BEGIN
    FOREACH tile IN ARRAY ARRAY(SELECT format('%s, %s, %s', z, floor((half + 16300) / half / 2 * 2 ^ z), floor((half - 15800) / half / 2 * 2 ^ z))
                                FROM unnest('{0,10,12,14,18}'::int[]) z) LOOP
        CALL bench.race(ARRAY[['tile ' || tile || ', exact', format('SELECT exact_tile(%s)', tile)]], 1 + 2 * (tile ~ '^1[48]')::int);
        CALL bench.race(ARRAY[['tile ' || tile, format('SELECT sqm_tile(%s, ''large'', hours(0, 100))', tile)]]);
        CALL bench.target('exact / tile ' || tile, bench.ms('tile ' || tile || ', exact') / bench.ms('tile ' || tile), '>=', 30);
    END LOOP;
END $$;
