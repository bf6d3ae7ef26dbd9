CREATE TABLE steady (ts timestamptz, geom geometry(Point), value float8);
SELECT sqm_create_stream('steady', 1000, :minute * interval '1 s' / 12, 'steady', retention => :minute * interval '1 s') AS a,
       sqm_create_monitor('steady_area', 'steady', area(), :minute * interval '1 s') AS b \gset
SELECT format('ALTER DATABASE %I SET sqm.worker_interval = %s', :'DBNAME', :minute * 1000 / 12) \gexec
:compact;
SELECT sqm_start_worker() \gset
CREATE TABLE minutes (minute int, kb float8, pending_kb bigint, detail_kb bigint, blocks_kb bigint, problems bigint);
