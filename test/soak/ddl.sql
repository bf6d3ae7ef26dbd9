-- Changes of definition. Each finds out where things stand, since a crash may undo the last one.

CREATE PROCEDURE toggle_monitor() LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass('passing') IS NULL THEN
        PERFORM sqm_create_monitor('passing', 'speeds', random_region(), '1 hour');
    ELSE
        DROP VIEW passing;
    END IF;
END $$;

CREATE PROCEDURE toggle_stream() LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM sqm_streams WHERE name = 'second') THEN
        PERFORM sqm_drop_stream('second');
    ELSE
        PERFORM sqm_create_stream('second', 25, '1 hour', 'readings', measures => '{value}', backfill => random() < 0.3);
    END IF;
END $$;

CREATE PROCEDURE toggle_column() LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'recent'::regclass AND attname = 'speed') THEN
        ALTER TABLE recent RENAME speed TO value;
    ELSE
        ALTER TABLE recent RENAME value TO speed;
    END IF;
END $$;

CREATE PROCEDURE fill_annex() LANGUAGE sql AS $$
    INSERT INTO annex
    SELECT r.* FROM CAST(5000 * random() AS int) first,
                    oracle.readings(first, first + 200, '2024-01-01 04:00Z', '1 hour') r
$$;

CREATE PROCEDURE toggle_partition() LANGUAGE plpgsql AS $$
BEGIN
    IF NOT (SELECT relispartition FROM pg_class WHERE oid = 'annex'::regclass) THEN
        PERFORM pg_advisory_xact_lock(1);
        CALL fill_annex();
        ALTER TABLE readings ATTACH PARTITION annex FOR VALUES FROM ('2024-01-01 04:00Z') TO (MAXVALUE);
    ELSIF random() < 0.5 THEN
        ALTER TABLE readings DETACH PARTITION annex;
    ELSE
        DROP TABLE annex;
        CREATE TABLE annex (LIKE readings);
    END IF;
END $$;

CREATE PROCEDURE change_something(choice int) LANGUAGE plpgsql AS $$
BEGIN
    CASE choice
        WHEN 1 THEN CALL toggle_monitor();
        WHEN 2 THEN CALL toggle_stream();
        WHEN 3 THEN CALL toggle_column();
        WHEN 4 THEN CALL toggle_partition();
        WHEN 5 THEN TRUNCATE annex; CALL fill_annex();
        WHEN 6 THEN CLUSTER late USING late_ts_idx;
        WHEN 7 THEN PERFORM sqm_alter_monitor('roaming', random_region());
        WHEN 8 THEN PERFORM sqm_alter_monitor('centre', random_region(5000));
        WHEN 9 THEN PERFORM sqm_sim_set_station('city', 1 + (3 * random())::int, up => random() < 0.7);
    END CASE;
END $$;
