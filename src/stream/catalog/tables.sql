-- requires: stream/catalog/relation_type.sql
-- Only the library reads and writes these tables. catalog.h and store/store.h explain them.

CREATE TABLE _sqm_streams (
    id bigint PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    anchor _sqm_relation NOT NULL,
    source _sqm_relation,
    cell_size float8 NOT NULL,
    srid int NOT NULL,
    epsilon float8 NOT NULL,
    unit_window interval NOT NULL,
    timezone text,
    seal_after interval,
    coarsen_after interval,
    coarsen_to interval NOT NULL,
    retention interval,
    -- Window numbers; NULL until the horizon first moves.
    sealed_before bigint,
    coarsened_before bigint,
    expired_before bigint,
    tiered_before bigint,
    last_layer int NOT NULL DEFAULT 0,
    skipped bigint NOT NULL DEFAULT 0,
    maintained_at timestamptz,
    -- That of the labels inside packs. A dump of 0.1.0 has none, and is loaded in its own.
    label_encoding name NOT NULL DEFAULT pg_client_encoding(),
    former_names text[], -- of the source
    -- What a detached stream used to read.
    source_columns text[],
    source_filter text,
    source_kinds text,
    -- A dump of 0.1.0 has no detail.
    detail_for interval DEFAULT '0',
    detail_from bigint,
    measures int NOT NULL DEFAULT 1,
    dimensions int NOT NULL DEFAULT 1,
    -- NULL until it is reshaped.
    store bigint,
    retained_from timestamptz,
    store_table _sqm_relation -- on Citus
);
COMMENT ON TABLE _sqm_streams IS 'Internal: the settings and state of each stream.';

CREATE TABLE _sqm_parts (
    stream bigint,
    id bigint,
    relation _sqm_relation NOT NULL,
    first_window bigint NOT NULL,
    end_window bigint NOT NULL,
    PRIMARY KEY (stream, id)
);
COMMENT ON TABLE _sqm_parts IS
    'Internal: the tables of each source, with the windows that each can hold.';

CREATE TABLE _sqm_monitors (
    id bigint PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    stream bigint NOT NULL,
    view _sqm_relation NOT NULL,
    layer int NOT NULL,
    region geometry,
    span interval NOT NULL,
    phis float8[] NOT NULL,
    bound float8 NOT NULL,
    label text,
    -- Only a group has these. Columns are numbered from 0, and a set of them is a mask.
    measure int,
    group_by int,
    matched int,
    matches text[]
);
COMMENT ON TABLE _sqm_monitors IS 'Internal: the settings of each monitor.';

CREATE TABLE _sqm_pending (
    stream bigint,
    unit_window bigint,
    id bigint,
    last_layer bigint NOT NULL,
    revises bigint NOT NULL,
    skipped bigint NOT NULL,
    pack bytea NOT NULL,
    PRIMARY KEY (stream, unit_window, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE _sqm_pending ALTER pack SET STORAGE EXTERNAL;
COMMENT ON TABLE _sqm_pending IS 'Internal: sketches that writers appended, until maintenance.';

CREATE TABLE _sqm_marks (
    stream bigint,
    end_window bigint,
    id bigint,
    first_window bigint NOT NULL,
    cells bigint[],
    PRIMARY KEY (stream, end_window, id)
);
COMMENT ON TABLE _sqm_marks IS
    'Internal: cells and windows whose source rows changed, until maintenance.';

CREATE TABLE _sqm_blocks (
    stream bigint,
    layer bigint,
    width bigint,
    first_window bigint,
    last_cell bigint,
    retry_after bigint NOT NULL,
    pack bytea NOT NULL,
    PRIMARY KEY (stream, layer, width, first_window, last_cell)
) WITH (toast_tuple_target = 8160);
ALTER TABLE _sqm_blocks ALTER pack SET STORAGE EXTERNAL;
COMMENT ON TABLE _sqm_blocks IS 'Internal: the maintained sketches of all streams and monitors.';

CALL _sqm_keep_table('_sqm_streams');
CALL _sqm_keep_table('_sqm_parts');
CALL _sqm_keep_table('_sqm_monitors');
CALL _sqm_keep_table('_sqm_pending');
CALL _sqm_keep_table('_sqm_marks');
CALL _sqm_keep_table('_sqm_blocks');

CREATE TABLE _sqm_detail (
    stream bigint,
    srid bigint,
    unit_window bigint,
    last_cell bigint,
    first_cell bigint,
    id bigint,
    chunk bytea NOT NULL,
    PRIMARY KEY (stream, srid, unit_window, last_cell, first_cell, id)
) WITH (toast_tuple_target = 8160);
ALTER TABLE _sqm_detail ALTER chunk SET STORAGE EXTERNAL;
COMMENT ON TABLE _sqm_detail IS 'Internal: the located readings of all streams, in chunks.';
CALL _sqm_keep_table('_sqm_detail');

CREATE TABLE _sqm_places (
    stream bigint,
    cell bigint,
    places bytea NOT NULL,
    PRIMARY KEY (stream, cell)
);
COMMENT ON TABLE _sqm_places IS 'Internal: the positions in each cell that has had only a few.';
CALL _sqm_keep_table('_sqm_places');

CREATE TABLE _sqm_regions (
    monitor bigint,
    slot bigint,
    low_cell bigint NOT NULL,
    high_cell bigint NOT NULL,
    region geometry NOT NULL,
    PRIMARY KEY (monitor, slot)
);
COMMENT ON TABLE _sqm_regions IS 'Internal: the regions of monitor groups that have rollups.';
CALL _sqm_keep_table('_sqm_regions');
CALL _sqm_cascade('_sqm_monitors', '_sqm_regions', 'monitor');

CREATE TABLE _sqm_followed (
    stream bigint,
    relation oid,
    version bigint NOT NULL,
    PRIMARY KEY (stream, relation)
);
COMMENT ON TABLE _sqm_followed IS
    'Internal: the version of each source table''s triggers since which no write went unseen.';

CREATE UNLOGGED TABLE _sqm_since_crash (token bigint PRIMARY KEY);
COMMENT ON TABLE _sqm_since_crash IS 'Internal: a row that a crash removes, as it does those of unlogged sources.';

CREATE TABLE _sqm_problems (
    stream bigint,
    id bigint,
    problem text NOT NULL,
    periods tstzmultirange,
    readings bigint NOT NULL,
    PRIMARY KEY (stream, id)
);
COMMENT ON TABLE _sqm_problems IS 'Internal: where each stream is known to differ from its source.';

CALL _sqm_keep_table('_sqm_followed');
CALL _sqm_keep_table('_sqm_since_crash');
CALL _sqm_keep_table('_sqm_problems');
CALL _sqm_cascade('_sqm_streams', '_sqm_problems', 'stream');

-- What was followed in one database says nothing of another.
SELECT pg_extension_config_dump('_sqm_followed', 'WHERE false');
SELECT pg_extension_config_dump('_sqm_since_crash', 'WHERE false');

CREATE TABLE _sqm_drained (
    stream bigint,
    queue bigint,
    negated_xmax bigint,
    live_ids bigint[] NOT NULL,
    PRIMARY KEY (stream, queue, negated_xmax)
);
COMMENT ON TABLE _sqm_drained IS
    'Internal: which of each stream''s pending rows, and of its invalidations, maintenance has not deleted.';
CALL _sqm_keep_table('_sqm_drained');
SELECT pg_extension_config_dump('_sqm_drained', 'WHERE false');

CREATE INDEX _sqm_monitors_stream ON _sqm_monitors (stream);

-- Each round of maintenance leaves dead rows at the new end of these, however large they have grown.
ALTER TABLE _sqm_marks SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE _sqm_blocks SET (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE _sqm_detail SET (autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE _sqm_backfills (
    stream bigint PRIMARY KEY,
    task text NOT NULL,
    lacks_triggers bool NOT NULL,
    is_converting bool NOT NULL,
    cuts bigint[],
    rows_done bigint NOT NULL,
    rows_total bigint NOT NULL,
    started_at timestamptz NOT NULL
);
COMMENT ON TABLE _sqm_backfills IS 'Internal: how far the work on a stream that takes several transactions has come.';
CALL _sqm_keep_table('_sqm_backfills');
CALL _sqm_cascade('_sqm_streams', '_sqm_backfills', 'stream');

CREATE TABLE _sqm_shapes (
    stream bigint,
    store bigint,
    cell_size float8 NOT NULL,
    epsilon float8 NOT NULL,
    unit_window interval NOT NULL,
    coarsen_to interval NOT NULL,
    measures int NOT NULL,
    dimensions int NOT NULL,
    -- For each of the stream's present columns, its number here or -1.
    measure_numbers bigint[] NOT NULL,
    dimension_numbers bigint[] NOT NULL,
    sealed_before bigint NOT NULL,
    coarsened_before bigint NOT NULL,
    expired_before bigint NOT NULL,
    tiered_before bigint NOT NULL,
    detail_from bigint NOT NULL,
    end_window bigint NOT NULL,
    converted_before bigint NOT NULL,
    PRIMARY KEY (stream, store)
);
COMMENT ON TABLE _sqm_shapes IS 'Internal: the former shapes of streams, in which some of their history is kept.';
CALL _sqm_keep_table('_sqm_shapes');
CALL _sqm_cascade('_sqm_streams', '_sqm_shapes', 'stream');

-- Readers keep these locked, and a standby would cancel them to replay a truncation.
ALTER TABLE _sqm_streams SET (vacuum_truncate = false);
ALTER TABLE _sqm_parts SET (vacuum_truncate = false);
ALTER TABLE _sqm_monitors SET (vacuum_truncate = false);
ALTER TABLE _sqm_regions SET (vacuum_truncate = false);
ALTER TABLE _sqm_followed SET (vacuum_truncate = false);
ALTER TABLE _sqm_problems SET (vacuum_truncate = false);
ALTER TABLE _sqm_shapes SET (vacuum_truncate = false);

CREATE TABLE _sqm_shards (
    stream bigint PRIMARY KEY,
    parent bigint NOT NULL,
    shard bigint NOT NULL,
    store oid
);
COMMENT ON TABLE _sqm_shards IS 'Internal: the streams that follow this node''s shards of a Citus table.';
CALL _sqm_keep_table('_sqm_shards');
CALL _sqm_cascade('_sqm_streams', '_sqm_shards', 'stream');

-- A dump has no shards, and so none of their streams, whose ids are even.
SELECT pg_extension_config_dump('_sqm_shards', 'WHERE false');
SELECT pg_extension_config_dump('_sqm_streams', 'WHERE id % 2 = 1');
SELECT pg_extension_config_dump('_sqm_parts', 'WHERE stream % 2 = 1');
SELECT pg_extension_config_dump('_sqm_problems', 'WHERE stream % 2 = 1');
