# Plain SQL on a hypertable, with sqm's planner hook on either side of TimescaleDB's.
use strict;
use warnings FATAL => 'all';

use FindBin;
use SqmTest qw(start_timescaledb);
use Test::More;

my $node = start_timescaledb('main');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

# Test whence a query's rows come, and that they are those of the same query without sqm.
sub goes
{
	my ($way, $where, $keys, $settings) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$settings //= '';
	return like(
		sql("$settings SELECT way, groups > 0, fault FROM oracle.judge(\$\$readings WHERE $where\$\$, nullif(\$\$$keys\$\$, ''))"),
		qr/^$way[^|]*\|t\|$/, "$settings WHERE $where GROUP BY $keys");
}

# Berlin's clocks go back on the second day.
sql(qq{
	\\i $FindBin::RealBin/../plain_sql.sql
	CREATE TABLE readings (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, label text);
	SELECT create_hypertable('readings', by_range('ts', interval '12 hours'));
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
	INSERT INTO readings SELECT * FROM oracle.readings(1, 3000, '2024-10-26 00:00Z', '2 days');
	ALTER TABLE readings SET (timescaledb.compress, timescaledb.compress_segmentby = 'label');
	SELECT compress_chunk(c) FROM show_chunks('readings', older_than => timestamptz '2024-10-27 00:00Z') c;
	CALL sqm_maintain();
	ANALYZE readings;
});

my $night = q{ts >= '2024-10-26 20:07Z' AND ts < '2024-10-27 06:00Z'};

sub way { my ($key) = @_; return sql("SELECT oracle.way(\$\$SELECT $key, sqm_agg(value) FROM readings WHERE $night GROUP BY 1\$\$)"); }

goes('stream', "$night AND ST_Intersects(oracle.park(), geom)", 'label');
goes('stream', q{ts > now() - interval '100 years' AND label = 'bus'}, '');
goes('stream', $night, $_)
  for (
	q{time_bucket('45 minutes', ts)},
	q{time_bucket('1 month', ts)},
	q{time_bucket('3 hours', ts, origin => '2024-01-01 00:05Z'::timestamptz)},
	q{time_bucket('3 hours', ts, "offset" => '-20 minutes'::interval)},
	q{time_bucket('1 day', ts, 'Europe/Berlin')},
	q{time_bucket('1 hour', ts, 'Europe/Berlin')},
	q{time_bucket('5 hours', ts AT TIME ZONE 'Asia/Tokyo')});
like(way(q{time_bucket('45 minutes', ts, 'Europe/Berlin')}), qr/^declined: local time repeats/, 'a key that comes twice');
is(way(q{time_bucket_gapfill('1 hour', ts)}), 'ordinary', 'a key that fills gaps');
goes('ordinary', $night, $_)
  for (
	q{time_bucket('1 hour', ts, "offset" => '1 month'::interval)},
	q{time_bucket('1 hour', ts, 'Europe/Berlin', "offset" => '20 minutes')});
goes('ordinary', q{ts >= '2024-10-27 13:00Z' AND ts < now() AND ts < '2024-10-27 13:10Z'}, '');
goes('declined: TimescaleDB leaves out', 'true', '', 'SET timescaledb.enable_columnarscan = off;');

sql(q{
	CREATE MATERIALIZED VIEW hourly WITH (timescaledb.continuous) AS
	SELECT time_bucket('1 hour', ts) AS hour, sqm_agg(value) AS sketch FROM readings GROUP BY 1});
is( sql(q{
		SELECT count(*), min(oracle.fault(sketch, oracle.exact('readings', NULL, tstzrange(hour, hour + '1 hour'))))
		FROM hourly}),
	'48|',
	'a continuous aggregate is right beside a stream');

$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'sqm, timescaledb'});
$node->restart;
goes('stream', $night, q{label, time_bucket('2 hours', ts)});
is(way(q{time_bucket_gapfill('1 hour', ts)}), 'ordinary', 'a key that fills gaps, in that order');

sql(q{SELECT format('TRUNCATE %s', c) FROM show_chunks('readings') c OFFSET 1 LIMIT 1 \gexec
	UPDATE readings SET value = 0 WHERE id % 100 = 0});
goes('stream.*source', 'true', 'label');

sql(q{
	CALL sqm_maintain();
	SELECT now() - '2024-10-26 12:01Z' AS age \gset
	SELECT sqm_alter_stream('speeds', seal_after => :'age');
	SELECT add_retention_policy('readings', :'age'::interval) AS job \gset
	CALL run_job(:job)});
goes('declined: a retention policy has dropped', 'true', 'label');
goes('stream', $night, 'label');
sql('CALL sqm_maintain()');
goes('stream', 'true', 'label');

done_testing();
