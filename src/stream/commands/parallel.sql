-- requires: stream/commands/query.sql stream/commands/read_monitor.sql stream/commands/sketches.sql
-- requires: stream/commands/group.sql stream/commands/tile.sql

-- A read sees its backend's unsaved readings, so it stays in the leader. It may also need a
-- subtransaction, which before PostgreSQL 17 cannot begin while any part of the query is parallel.
DO $$
DECLARE
    reader name;
BEGIN
    FOREACH reader IN ARRAY '{sqm_query, sqm_region_sketch, sqm_cells_sketch, sqm_heatmap, sqm_sketches, sqm_map,
        sqm_tile, sqm_monitor_at, sqm_monitor_sketch, sqm_monitor_series, sqm_monitor_group_sketches,
        _sqm_group_answers}'::name[]
    LOOP
        CONTINUE WHEN current_setting('server_version_num')::int < 170000;
        EXECUTE format('ALTER FUNCTION @extschema@.%I PARALLEL RESTRICTED', reader);
    END LOOP;
END $$;
