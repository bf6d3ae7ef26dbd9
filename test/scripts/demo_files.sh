#!/usr/bin/env bash
# The demo's loader: a file as people save it gives the clean file's readings, or names its fault.
set -euo pipefail
source demo/load.sh

SCRATCH=$(mktemp -d "$SCRATCH/demo.XXXXXX")
createdb -T sqm demo_files
export PGDATABASE=demo_files
clean=$SCRATCH/clean.csv
variant=$SCRATCH/variant.csv
failures=0

cat >"$clean" <<'END'
ts,lon,lat,value
2016-02-07T14:30:00Z,-97.75,30.25,10.28
2016-02-07T14:31:05Z,-97.5,30.5,0
2016-02-19T03:00:59Z,2.125,-48.75,-1234.5
END
expected='1454855400 POINT(-97.75 30.25) 10.28
1454855465 POINT(-97.5 30.5) 0
1455850859 POINT(2.125 -48.75) -1234.5'

load_variant() {
	cat >"$variant"
	psql -Xq -c 'SET client_min_messages = warning' -c 'DROP TABLE IF EXISTS readings, file_rows'
	load_file "$variant" 2>&1
}

fail() {
	printf 'FAILED %s:\n%s\n' "$1" "$2"
	failures=$((failures + 1))
}

# same NAME [MESSAGE] <FILE
same() {
	local output

	if ! output=$(load_variant) || [[ $output != *"${2:-}"* ]]; then
		fail "$1" "$output"
		return
	fi
	output=$(psql -XAtF ' ' -c 'SELECT extract(epoch FROM ts)::float8, ST_AsText(geom), value FROM readings')
	[[ $output == "$expected" ]] || fail "$1" "$output"
}

# refused NAME MESSAGE <FILE
refused() {
	local output

	if output=$(load_variant) || [[ $output != *"$2"* ]]; then
		fail "$1" "$output"
	fi
}

edit() {
	LC_ALL=C sed -E "$@" "$clean"
}

same clean <"$clean"
same gzip < <(gzip <"$clean")
same "Windows export" < <(edit '1s/.*/\xef\xbb\xbf\U&/; s/$/\r/; 2s/$/\n\r\n,,,\r\n  \r/')
same "old Mac line ends" < <(tr '\n' '\r' <"$clean")
same "typographic minus signs" < <(edit 's/,-9/,\xe2\x88\x929/; s/,-/,\xe2\x80\x93/g')
same "other dashes, in dates and exponents too" < <(edit '2s/-/\xe2\x80\x91/g; 3s/,-/,\xef\xbc\x8d/; s/10\.28/1028e\xe2\x88\x922/; 4s/,-/,\xe2\x80\x94/g')
same "dashes of Windows-1252" < <(edit 's/,-/,\x96/g')
same tabs < <(edit 's/,/\t/g')
same "semicolons and decimal commas" < <(edit 's/,/;/g; s/\./,/g')
same "title, quotes and spaces" < <(edit 's/[^,]+/"&"/g; s/,/, /g; 1s/^/Speeds; by lon, lat\n\n/')
same "other columns and order" < <(edit 's/(.*),(.*),(.*),(.*)/\4,note,\3,\2,\1/; 2s/note/"caf\xe9,\nbar"/')
same "trailing separators" < <(edit '1!s/$/,/')
same "joined files" < <(edit '3s/^/ts,lon,lat,value\n/')
same "offsets and no zone" < <(edit 's/T14:30:00Z/ 20:00:00+05:30/; s/Z//')
same "day first" < <(edit 's/2016-02-(..)T/\1.02.2016 /')
same "month first" < <(edit 's|2016-02-0?([0-9]+)T|2/\1/2016 |; s/14:30:00Z/2:30 PM/')
same "month names" < <(edit '2s/2016-02-07T/Sun 7 Feb 2016 /; 3s/2016-02-07T/February 7 2016 /')
same "compact times" < <(edit 's/(....)-(..)-(..T..):(..):/\1\2\3\4/')
same "Unix times" < <(edit '2s/^[^,]*/1454855400/; 3s/^[^,]*/1454855465000/; 4s/^[^,]*/1455850859.0/')
same "finer Unix times" < <(edit '2s/^[^,]*/1454855400000000/; 3s/^[^,]*/1454855465000000000/')
same pipes < <(edit 's/,/ | /g; s/\./,/g; s/$/|"a|b; c"/')
same "aligned by spaces" < <(edit 's/,/   /g; 1s/^/# /; 2s/^/ /; 3s/^([^T]*)T([^ ]*)/"\1 \2"/')
same "commas and tabs" < <(edit 's/,/,\t/g')
same "another separator in the header" < <(edit 's/,/;/g; s/^/"a,b";/; s/$/;speed, km/')
same "a title that names the columns" < <(edit '1s/^/Export, ts, lon, lat, value\nMade in 2016\n/')
same "a long title" < <(seq -f '# note %g' 200 | cat - "$clean")
same "rows of odd blanks" < <(edit '2s/$/\n\xc2\xa0\n\f\n"","","",""/; 4s/$/\n\x1a/')

# spelled TIME TIME TIME: the clean file's three times, written in other ways.
spelled() {
	same "times like $1" < <(paste -d , <(printf '"%s"\n' ts "$@") <(cut -d , -f 2- "$clean"))
}
spelled 'Sun Feb  7 14:30:00 2016' 'Sun Feb 07 15:31:05 +0100 2016' 'Friday, February 19th, 2016 at 3:00:59 a.m.'
spelled '07FEB2016:14:30:00' '07/Feb/2016:09:31:05 -0500' '2016-feb-19 03:00:59,000'
spelled '20160207143000' '20160207_143105' '2016-02-19T03-00-59z'
spelled '2:30 PM 7 Feb 2016' '7. 2. 2016 14.31.05' '19. 2. 2016 03.00.59'
spelled '2016年2月7日 14:30' '2016:02:07 14:31:05' 'Feb. 19, 2016 03:00:59 Etc/UTC'
spelled 'Sun Feb 07 2016 15:30:00 GMT+0100 (Central European Standard Time)' \
	'2016-02-07 08:31:05.0 -0600 CST' $'2/19/2016, 3:00:59\xe2\x80\xafAM'

same "missing values" "Skipped 2 rows" < <(edit '2s/$/\n2016-02-07,1,2,N\/A\n,1,2,3/')

# labelled NAME LABELS <FILE: the column "line" holds these.
labelled() {
	same "$1"
	[[ $(PGCLIENTENCODING=UTF8 psql -XAt -c 'SELECT json_agg(line) FROM readings') == "$2" ]] ||
		fail "$1" "The labels differ."
}
labelled labels '["Süd–Ost", null, "NA"]' < <(edit '1s/$/, LINE/; 2s/$/, Süd–Ost /; 3s/$/,/; 4s/$/,NA/')
labelled "labels in Latin-1" '["Süd", "Süd", "Süd"]' < <(edit '1s/^/line,/; 1!s/^/S\xfcd,/')
labelled "labels between pipes" '["a|b;c", "a|b;c", "a|b;c"]' < <(edit 's/,/|/g; 1s/$/|line/; 1!s/$/|"a|b;c"/')

refused empty "is empty" </dev/null
refused "header only" "no readings" < <(edit '1!d')
refused "no header" "columns: ts lon lat value" < <(edit 1d)
refused "missing column" "columns: value" < <(edit 's/,[^,]*$//')
refused "repeated column" "one column named lat, not 2" < <(edit 's/$/,lat/')
refused "ambiguous date" '"07/02/2016 14:30:00Z" is ambiguous' < <(edit '4d; s|2016-02-07T|07/02/2016 |')
refused "two-digit year" "ambiguous" < <(edit 's|2016-02-(..)T|\1/02/16 |')
refused "zone name" "ambiguous" < <(edit 's/Z/ UTC+2/')
refused "zone name after a date" '"19-02-2016 CST" is not' < <(edit '4s/^[^,]*/19-02-2016 CST/')
refused "ambiguous date, respelled" '"14:30 07.02.2016" is ambiguous' < <(edit '2s/^[^,]*/14:30 07.02.2016/')
refused "a gap between spaces" "row 2: \"2016-02-07T14:31:05Z|-97.5|0|7\" has fewer fields" \
	< <(edit 's/,30.5,/,,/; s/$/,7/; s/,/ /g')
refused "unclosed quote between spaces" "unclosed quote" < <(edit 's/$/,note/; 2s/note/"note/; s/,/ /g')
refused "unclosed quote between pipes" "unclosed quote" < <(edit 's/$/,note/; 2s/note/"note/; s/,/|/g')
refused "unquoted decimal comma" "row 1: \"2016-02-07T14:30:00Z|-97.75|30.25|10|28\" has more fields" \
	< <(edit 's/10\.28/10,28/')
refused "the same before an empty column" "more fields" < <(edit 's/$/,/; s/10\.28/10,28/')
refused "thousands" 'value "1,028" is ambiguous' < <(edit 's/10\.28/"1,028"/')
refused "unit" 'row 1: value "10.28 m/s" is not' < <(edit 's|10\.28|& m/s|')
refused "totals" 'row 4: ts "Total"' < <(edit '4s/$/\nTotal,1,2,3/')
refused "a field left out" "row 1: \"2016-02-07T14:30:00Z|-97.75|30.25|270\" has fewer fields" \
	< <(edit 's/$/,270/; s/,10\.28//')
refused "cut short" "fewer fields" < <(head -c -12 "$clean")
refused "unclosed quote" "unclosed quote" < <(edit 's/$/,note/; 2s/note/"note/')
refused "swapped position" "swapped" < <(edit '1s/lon,lat/lat,lon/')
refused "truncated gzip" "truncated gzip" < <(gzip <"$clean" | head -c -12)

PGDATABASE=sqm psql -Xq -c 'DROP DATABASE demo_files'
((failures == 0))
