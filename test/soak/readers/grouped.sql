-- The locks are those of changing.sql. Volatile arguments would keep plain SQL from the stream.
BEGIN READ ONLY;
SELECT pg_advisory_xact_lock_shared(1);
LOCK readings IN ACCESS SHARE MODE;
SELECT judge_group(random_hours());
SELECT judge_plain_sql(region, during) FROM random_region() region, random_hours() during;
COMMIT;
