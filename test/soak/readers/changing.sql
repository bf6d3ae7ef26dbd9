-- Exact SQL sees TRUNCATE, DETACH and ATTACH whatever its snapshot, so locks keep them out. The
-- advisory lock is for ATTACH, which does not wait for readers.
BEGIN READ ONLY;
SELECT pg_advisory_xact_lock_shared(1);
LOCK readings IN ACCESS SHARE MODE;
SELECT judge_query(CASE WHEN random() < 0.7 THEN 'speeds' ELSE 'shifting' END, 'readings', random_region(), random_hours(),
                   (ARRAY[0.01, 0.1, 1])[1 + floor(3 * random())], CASE WHEN random() < 0.3 THEN 'bus' END);
SELECT judge_monitor((ARRAY['park', 'roaming', 'shifting_park'])[1 + floor(3 * random())], 'readings', random_hours(), 0.01);
COMMIT;
