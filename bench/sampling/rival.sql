-- The wall clock, and a competing load: a busy loop on the one processor that this backend may use.

CREATE FUNCTION wall_ms() RETURNS float8 LANGUAGE sql
RETURN 1000 * extract(epoch FROM clock_timestamp() - statement_timestamp());

SELECT format($$taskset -cp "$(taskset -cp %1$s | grep -o '[0-9]*$')" %1$s >/dev/null$$, pg_backend_pid()) AS pin \gset
COPY (SELECT WHERE false) TO PROGRAM :'pin';

CREATE TABLE rival (pid int);

-- It inherits the backend's processor, and ends by itself if the benchmark fails.
CREATE PROCEDURE start_rival() LANGUAGE plpgsql AS $$
BEGIN
    COPY rival FROM PROGRAM 'timeout 60 sh -c "while :; do :; done" >/dev/null 2>&1 & echo $!';
END $$;

CREATE PROCEDURE stop_rival() LANGUAGE plpgsql AS $$
DECLARE
    stopped int;
BEGIN
    FOR stopped IN DELETE FROM rival RETURNING pid LOOP
        EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L', 'kill ' || stopped);
    END LOOP;
END $$;
