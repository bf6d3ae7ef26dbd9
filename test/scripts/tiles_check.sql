-- For tiles.sh: each reading on a tile lies in a feature that has the exact figures of its square.

CREATE TABLE shown AS
SELECT stream, z, x, y, concat(stream, '/', concat_ws('-', z, x, y)) AS name,
       ST_SetSRID(ST_TileEnvelope(z, x, y), 0) AS envelope, 40075016.68557849 / 2 ^ z / 4096 AS pixel
FROM tiles;
UPDATE readings SET drawn_at = ST_SetSRID(drawn_at, 0);
CREATE INDEX ON features (tile, readings);

-- The exact figures of the squares of every size that a tile could have.
CREATE TABLE squares AS
SELECT stream, level, ST_Collect(drawn_at) AS places, count(*) AS readings,
       percentile_disc(0.9) WITHIN GROUP (ORDER BY speed) AS exact
FROM readings JOIN grids USING (stream), generate_series(0, 14) level
GROUP BY stream, level, floor(ST_X(geom) / cell_size / 2 ^ level), floor(ST_Y(geom) / cell_size / 2 ^ level);
CREATE INDEX ON squares (stream, level);
ANALYZE;

-- It stops at a level's first wrong square.
CREATE FUNCTION fits(t shown, wanted int) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    square record;
BEGIN
    FOR square IN SELECT s.readings, exact, place.geom FROM squares s, ST_Dump(places) place
                  WHERE stream = t.stream AND level = wanted AND places && t.envelope
                    AND ST_Intersects(place.geom, t.envelope)
    LOOP
        IF NOT EXISTS (SELECT FROM features f
                       WHERE tile = t.name AND f.readings = square.readings
                         AND square.exact BETWEEN low AND high AND value BETWEEN low AND high
                         AND (low = high OR f.readings > 100) AND ST_DWithin(f.geom, square.geom, 3 * t.pixel))
        THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;

CREATE TABLE faults AS
SELECT name, 'no size of square fits' AS fault FROM shown t
WHERE NOT EXISTS (SELECT FROM generate_series(0, 14) level WHERE fits(t, level))
UNION ALL
SELECT name, 'the world has another count' FROM shown t
WHERE z = 0 AND (SELECT sum(readings) FROM features WHERE tile = name)
                IS DISTINCT FROM (SELECT count(*) FROM readings r WHERE r.stream = t.stream)
UNION ALL
SELECT name, 'a feature leaves the tile' FROM shown JOIN features ON tile = name
WHERE NOT geom @ ST_Expand(envelope, 128 * pixel) OR NOT geom && envelope
UNION ALL
SELECT name, 'a polygon is invalid' FROM shown JOIN features ON tile = name, ST_Dump(geom) part
WHERE NOT ST_IsValid(part.geom, 0)
UNION ALL
SELECT name, 'squares overlap' FROM shown JOIN features ON tile = name, ST_Dump(geom) part
GROUP BY name HAVING sum(ST_Area(part.geom)) > 1.01 * ST_Area(ST_Union(ST_MakeValid(part.geom)))
UNION ALL
-- Those of a city are a 64th to a 12th of a tile, until they are single cells.
SELECT name, 'the squares do not suit the zoom' FROM shown JOIN features ON tile = name
WHERE stream IN ('degrees', 'utm', 'feet', 'mercator', 'plain') AND z <= 11
GROUP BY name, pixel HAVING 4096 * pixel / sqrt(max(ST_Area(geom))) NOT BETWEEN 9 AND 65;

SELECT DISTINCT * FROM faults ORDER BY 1;
DO $$
BEGIN
    ASSERT NOT EXISTS (TABLE faults);
    ASSERT (SELECT count(DISTINCT tile) FROM features) >= 8 * (SELECT count(*) FROM grids);
END $$;
