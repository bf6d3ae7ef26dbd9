-- The bytes of WAL that some statements write, each with its commit.
CREATE PROCEDURE measure_wal(statements text[], INOUT bytes float8 DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    started pg_lsn := pg_current_wal_insert_lsn();
    statement text;
BEGIN
    FOREACH statement IN ARRAY statements LOOP
        EXECUTE statement;
        COMMIT;
    END LOOP;
    bytes := pg_current_wal_insert_lsn() - started;
END $$;

CREATE FUNCTION backend_mb() RETURNS float8 LANGUAGE sql
RETURN (SELECT sum(total_bytes) / 2 ^ 20 FROM pg_backend_memory_contexts);

CREATE FUNCTION random_disc() RETURNS geometry LANGUAGE sql
RETURN ST_Buffer(ST_Point(random() * 32000, random() * 32000), 1000 + random() * 4000, 16);
