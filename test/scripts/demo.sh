#!/usr/bin/env bash
# make demo from start to finish, and its main job on generated and on degenerate readings.
set -euo pipefail
source demo/load.sh

# expect PATTERN COUNT: that many lines of the output match.
expect() {
	[[ $(grep -cE "$1" <<<"$output") == "$2" ]] || {
		printf 'Expected %s lines like "%s" in:\n%s\n' "$2" "$1" "$output"
		return 1
	}
}

# run_job COMMAND ...: load readings by that command, in a new database, and run the main job.
run_job() {
	createdb -T sqm demo_job
	output=$(export PGDATABASE=demo_job && "$@" && demo_job)
	psql -Xq -c 'DROP DATABASE demo_job'
	expect '^ p(50|95|99) .* yes$' 3
	expect '^ +0\.(5|95|99) .* yes$' 6
	expect '^ (triangle|ring|corridor) .* yes ' 3
}

# The values 1 to 100, at one place and time.
file="$SCRATCH/it's \"my\" \$(data) [1].CSV"
{
	echo ts,lon,lat,value
	seq -f '2024-03-01T12:00:00Z,8.5,47.25,%g' 100
} >"$file"
# The PATH leads to the tests' staged server, which the demo must not build against.
output=$(PATH=${PATH#*:} MAKEFLAGS='' make -s demo DATA="$file")
for rank in 50 95 99; do
	expect "^ p$rank( +\| +$rank){4} .* yes$" 1
done
expect '^Time: .* from sketches, .* exactly' 1

# The simulated city, for fewer windows, and its map.
createdb -T sqm demo_city
output=$(PGDATABASE=demo_city demo_sql city -v windows=16)
expect '^ +[0-9]+( +[0-9.]+ ± *[0-9.]+%){3}' 16
expect '± *[1-9][0-9.]+%.* fails: [0-9]+ readings lost' 1
output=$(psql -XAt -d demo_city -c 'SELECT DISTINCT state FROM sqm_alert_log')
expect '^firing$' 1
output=$(PGDATABASE=demo_city demo_sql map)
psql -Xq -d demo_city -v ON_ERROR_STOP=1 -v map="$output" -o /dev/null <<<"SELECT xmlparse(DOCUMENT :'map')"
expect '^<circle class="(accurate|coarse)" cx="[0-9.]+" cy="-[0-9.]+" r="6"/>$' 16
expect '^<path class="region"' 3
psql -Xq -c 'DROP DATABASE demo_city WITH (FORCE)'

output=$(MAKEFLAGS='' make -s demo DATA=absent.csv 2>&1) && exit 1
expect 'DATA must name a readable file, not "absent.csv"' 1

run_job psql -Xq -v ON_ERROR_STOP=1 -v count=30000 -f test/scripts/demo_readings.sql
expect 'windows of 01:00:00' 1

head -n 2 "$file" >"$SCRATCH/one.csv"
run_job load_file "$SCRATCH/one.csv"
expect '^Readings: 1 ' 1

# One stray time and one position off the globe leave the choices alone.
printf '%s\n' 1970-01-01,0,0,5 2024-03-01T12:00:00Z,181,91,5 >>"$file"
run_job load_file "$file"
expect '^Skipped 1 rows off the globe|^Readings: 100 |windows of 00:00:01' 3

# Further columns are dimensions, whatever their names. Route 1 has the values 1, 4, ... 1201.
{
	echo 'ts,lon,lat,value,Route,"Straße ""%s"" {",id,geom'
	seq 1201 | awk '{ printf "2024-03-01T12:00:00Z,8.5,47.25,%d,%d,%s,%d,x\n", $1, $1 % 3, $1 < 11 ? "" : "Süd", $1 }'
} >"$file"
run_job load_file "$file"
expect '^Column "(id" is no dimension: it has over 1,000 values|geom" is no dimension: its name is taken)' 2
expect '^ route +\| 1 +\| +401 \| +[0-9]+ \| +1141 \| yes$' 1
expect '^ straße "%s" \{ +\| (Süd +\| +1191|\(empty\) +\| +10) \|.* yes$' 2
expect '^By (route: 3|straße "%s" \{: 2) groups, .* hold in all' 2
expect 'look alike' 0

# Labels that differ only in how they were typed are counted apart, and the demo says so.
{
	echo ts,lon,lat,value,letter_case,stop,accent,width
	printf '2024-03-01T12:00:00Z,8.5,47.25,%s\n' 1,Bus,Bus,Süd,A $'2,bus,Bus.,Su\xcc\x88d,Ａ'
} >"$file"
run_job load_file "$file"
expect 'look alike, and are two groups of (letter_case|stop|accent|width)\.' 4

# Positions on both sides of the antimeridian span the globe.
{
	echo ts,lon,lat,value
	seq -f '2024-03-01T12:00:00Z,179,10,%g' 50
	seq -f '2024-03-01T12:00:00Z,-179,10,%g' 50
} >"$file"
run_job load_file "$file"
