-- Rows move between cells, windows and partitions.
\set id random(1, 5000)
UPDATE readings
SET value = 150 * random(), geom = ST_Point(100 * random(), 100 * random()),
    ts = lower(oracle.hours(3.99 * random(), NULL))
WHERE id BETWEEN :id AND :id + 2;
