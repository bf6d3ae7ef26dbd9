-- Each process's least memory in each third of the calm. Caches fill and level off; a leak goes on.
CREATE TABLE memory AS
SELECT process, pid, min(kilobytes) FILTER (WHERE third = 1) AS first_kb,
       min(kilobytes) FILTER (WHERE third = 2) AS second_kb,
       min(kilobytes) FILTER (WHERE third = 3) AS third_kb
FROM (SELECT *, ntile(3) OVER (ORDER BY at) AS third FROM memory_samples) samples
GROUP BY process, pid;

SELECT * FROM memory ORDER BY process, pid;

DO $$
DECLARE
    growing text := (SELECT string_agg(process, ', ') FROM memory
                     WHERE second_kb - first_kb > 512 AND third_kb - second_kb > 512);
BEGIN
    ASSERT growing IS NULL, 'memory kept growing in: ' || growing;
    ASSERT (SELECT count(DISTINCT process) FROM memory
            WHERE process LIKE 'sqm%' AND first_kb > 0 AND third_kb > 0) = 3,
           'the launcher, the worker and the simulator did not all live through the calm';
END $$;
