-- Every kind of write, to the database that site.sql made. Each :round, from 1 to 4, has rows of its own.
SELECT 10000 * :round AS id, 2 + 2 * :round AS hour,
       timestamp '2024-01-01 11:00' + :round * interval '2 hours' AS start,
       'created_' || :round AS created, 'attached_' || :round AS attached \gset

-- Late, into sealed windows; into open ones; and into a new partition.
CALL add_readings(:id, :id + 39, oracle.hours(0, 2));
CALL add_readings(:id + 40, :id + 99, oracle.hours(2, 4));
CREATE TABLE :created PARTITION OF coordinates
FOR VALUES FROM (:'start') TO (timestamp :'start' + interval '1 hour');
CALL add_readings(:id + 100, :id + 139, oracle.hours(:hour, :hour + 1));

CREATE TABLE :attached AS SELECT id + 40 AS id, ts + interval '1 hour' AS ts, y AS x, x AS y, value FROM :created;
ALTER TABLE coordinates ATTACH PARTITION :attached
FOR VALUES FROM (timestamp :'start' + interval '1 hour') TO (timestamp :'start' + interval '2 hours');

CALL change_readings(:round);
