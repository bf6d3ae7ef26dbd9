-- TRUNCATE and DETACH do not respect snapshots, so the lock comes before the snapshot.
BEGIN READ ONLY;
LOCK readings IN ACCESS SHARE MODE;
SELECT judge_query('speeds', 'readings', random_region(), random_hours(),
                   (ARRAY[0.01, 0.1, 1])[1 + floor(3 * random())], CASE WHEN random() < 0.3 THEN 'bus' END);
SELECT judge_monitor(CASE WHEN random() < 0.5 THEN 'park' ELSE 'roaming' END, 'readings', random_hours(), 0.01);
COMMIT;
