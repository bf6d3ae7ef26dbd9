-- test/workload.sql on a distributed table, with what Citus does to shards and tables.
CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point), value float8, label text);
SELECT create_distributed_table('readings', 'id') \gset
CREATE FUNCTION may_move(part oid, old timestamptz, new timestamptz) RETURNS bool
LANGUAGE sql IMMUTABLE RETURN true;

-- The rest runs on the coordinator alone.
SET citus.enable_ddl_propagation = off;
\ir helpers.sql
\ir oracle.sql
\ir workload.sql

CREATE PROCEDURE operate() LANGUAGE plpgsql AS $$
DECLARE
    kind int := (SELECT count(*) FROM operations) % 8;
    pick float8 := draw();
    shard record;
    other record;
    nodes int[] := ARRAY(SELECT nodeid FROM pg_dist_node WHERE groupid > 0 ORDER BY 1);
BEGIN
    COMMIT;
    CALL citus_cleanup_orphaned_resources();
    SELECT shardid, nodename, nodeport, shardminvalue::bigint / 2 + shardmaxvalue::bigint / 2 AS middle INTO shard
    FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
    WHERE logicalrelid = 'readings'::regclass ORDER BY md5(shardminvalue || pick) LIMIT 1;
    SELECT * INTO other FROM pg_dist_node WHERE groupid > 0 AND nodeport <> shard.nodeport;
    CASE kind
    WHEN 0, 2, 5 THEN
        PERFORM citus_move_shard_placement(shard.shardid, shard.nodename, shard.nodeport, other.nodename,
                                           other.nodeport, 'block_writes');
    WHEN 1, 4 THEN
        PERFORM citus_split_shard_by_split_points(shard.shardid, ARRAY[shard.middle::text], nodes, 'block_writes');
    WHEN 3 THEN
        PERFORM rebalance_table_shards('readings', rebalance_strategy => 'by_shard_count',
                                       shard_transfer_mode => 'block_writes');
    WHEN 6 THEN
        PERFORM alter_distributed_table('readings', shard_count => 2, cascade_to_colocated => true);
    ELSE
        PERFORM undistribute_table('readings');
        CALL ask(0);
        COMMIT;
        PERFORM create_distributed_table('readings', 'id');
    END CASE;
    INSERT INTO operations VALUES (kind);
    COMMIT;
END $$;
RESET citus.enable_ddl_propagation;
