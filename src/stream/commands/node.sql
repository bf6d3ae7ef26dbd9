-- requires: stream/catalog/tables.sql

CREATE TABLE _sqm_nodes (
    stream bigint,
    server name,
    remote_stream text NOT NULL,
    shard text COLLATE "C" NOT NULL,
    mirror_error text,
    -- The number under which its mirrors were made, and in which database. A restored copy has another.
    keeper bigint,
    home_system bigint,
    home_database oid,
    PRIMARY KEY (stream, server)
);
COMMENT ON TABLE _sqm_nodes IS 'Internal: the nodes of each stream.';
CALL _sqm_keep_table('_sqm_nodes');
CALL _sqm_cascade('_sqm_streams', '_sqm_nodes', 'stream');

CREATE FUNCTION sqm_add_node(stream text, server name, remote_stream text DEFAULT NULL,
    shard text DEFAULT NULL)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_add_node IS
    'Makes a stream''s queries and monitors cover a stream on a foreign server too. Nodes with the '
    'same shard hold the same readings, and one of them is asked.';

CREATE FUNCTION sqm_remove_node(stream text, server name)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_remove_node IS
    'Takes a node out of a stream, whether or not it can be reached. Its readings stay where they are.';

CREATE FUNCTION sqm_adopt_mirrors(stream text, adopt boolean DEFAULT true)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_adopt_mirrors IS
    'Makes a restored coordinator take over the mirrors that its original left on the nodes, in place '
    'of its own. With adopt false, it leaves them for good to an original that is still in use.';

CREATE FUNCTION _sqm_node_observed(server name, OUT load float8, OUT speed float8,
    OUT last_error text)
LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'sqm_node_observed';
COMMENT ON FUNCTION _sqm_node_observed IS
    'Internal: what this session last saw of a foreign server.';

CREATE VIEW sqm_nodes WITH (security_barrier) AS
SELECT s.name AS stream, n.server, n.remote_stream, n.shard,
       pg_get_userbyid(anchor.relowner) AS owner, n.mirror_error, load, speed, last_error
FROM _sqm_nodes n
JOIN _sqm_streams s ON s.id = n.stream
JOIN pg_class anchor ON anchor.oid = s.anchor::oid
CROSS JOIN _sqm_node_observed(n.server)
WHERE pg_has_role(anchor.relowner, 'USAGE');
COMMENT ON VIEW sqm_nodes IS
    'The nodes of the current role''s streams, with the load, the speed in queries a second and '
    'the failure that this session last saw of each.';
GRANT SELECT ON sqm_nodes TO PUBLIC;
