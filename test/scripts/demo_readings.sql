-- The table readings: :count speeds, in km/h, of vehicles that criss-cross a city for a day.
-- Traffic is slow near the centre and in the rush hours. Every run gives the same rows.

CREATE FUNCTION pg_temp.uniform(n bigint, seed bigint) RETURNS float8 IMMUTABLE
RETURN ((hashint8extended(n, seed) & 4503599627370495) + 0.5::float8) / 4503599627370496;

CREATE TABLE readings (ts timestamptz, geom geometry(Point, 4326), value float8);

INSERT INTO readings
SELECT timestamptz '2025-06-02 00:00Z' + hour * interval '1 hour',
       ST_Point(13.4 + 0.2 * east, 52.5 + 0.12 * north, 4326),
       (22 + 45 * sqrt(east * east + north * north))
           * (1 - 0.45 * exp(-(abs(hour - 12.5) - 4.5) * (abs(hour - 12.5) - 4.5) / 2))
           * exp(0.3 * sqrt(-2 * ln(pg_temp.uniform(n, 4))) * cos(2 * pi() * pg_temp.uniform(n, 5)))
FROM (SELECT n, hour,
             reach * sin(hour * (1 + pg_temp.uniform(vehicle, 2)) + vehicle) AS east,
             reach * cos(hour * (1 + pg_temp.uniform(vehicle, 3)) + 2 * vehicle) AS north
      FROM generate_series(0, :count - 1) n,
           LATERAL (SELECT n % 2000, 24 * n::float8 / :count) report(vehicle, hour),
           LATERAL (SELECT 0.1 + 0.9 * pg_temp.uniform(vehicle, 1)) route(reach)
      OFFSET 0) positions;

VACUUM ANALYZE readings;
