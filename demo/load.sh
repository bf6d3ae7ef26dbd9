# shellcheck shell=bash
# Fill a new table readings (ts, geom, value, and any dimensions) in the database that psql opens.
# Source this from the project's root, with SCRATCH naming a folder for temporary files.

# demo_sql NAME [PSQL OPTION ...]: run demo/NAME.sql.
demo_sql() {
	psql -X -q -v ON_ERROR_STOP=1 -v SHOW_CONTEXT=never -P pager=off -P footer=off "${@:2}" \
		<"demo/$1.sql"
}

# All that the demo does with the table readings.
demo_job() {
	local step

	for step in choose quantiles polygons dimensions monitor; do
		demo_sql "$step" || return
	done
}

refuse_file() {
	printf 'ERROR:  %s\nHINT:  %s\n' "$1" "$2" >&2
	return 1
}

# header_line FILE SEPARATOR: the number of the line that names all four columns, or nothing.
# A title may name them too, so it is the last such line above the first row.
header_line() {
	LC_ALL=C awk -F "$2" '
		{
			split("", named)
			for (i = 1; i <= NF; i++) {
				name = tolower($i)
				gsub(/^[ \t"#]+|[ \t"]+$/, "", name)
				named[name]
			}
		}
		"ts" in named && "lon" in named && "lat" in named && "value" in named { header = NR; next }
		header && NF > 1 && /[0-9]/ || NR == 10000 { exit }
		END { print header }' <"$1"
}

refuse_header() {
	local name missing=()

	for name in ts lon lat value; do
		LC_ALL=C grep -aqiw "$name" <(head -n 10000 "$1") || missing+=("$name")
	done
	refuse_file "the file has no header with the columns: ${missing[*]:-ts lon lat value}" \
		"It must be UTF-8 text with a line that names ts, lon, lat and value, separated by commas, semicolons, tabs, pipes or spaces."
}

# table_for_gdal FILE HEADER_LINE SEPARATOR: the file from its header on, under a line of our own.
# GDAL guesses the separator from the first line, and drops the fields past that line's last. Ours
# holds one kind of separator, and a spare column to catch those fields.
table_for_gdal() {
	local separator=$3 tidy=''

	case $separator in
	'|') separator=';' tidy='y/|;/;|/' ;; # GDAL before 3.8 knows no pipes
	' ') tidy='s/[ \t]+/ /g; s/^ | $//g' ;;
	esac
	tail -n "+$2" "$1" | LC_ALL=C sed -E "1s/^[# ]+//; $tidy
		1{h; s/[^$separator]//g; s/./x&/g; s/\$/x${separator}x/; G}"
}

# load_file FILE: CSV, plain or gzipped.
load_file() {
	local text=$SCRATCH/upload.txt table=$SCRATCH/upload.csv log=$SCRATCH/upload.log header separator
	local encoding=UTF8
	local line_ends='1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g'
	local blanks='s/\xc2\xa0/ /g; s/\xe2\x80\xaf/ /g; s/[\f\x1a]//g'

	# GDAL would read part of a truncated gzip and report success.
	gzip -cdf <"$1" | LC_ALL=C sed "$line_ends; $blanks" >"$text" ||
		refuse_file "\"$1\" is a damaged or truncated gzip file" "Download or compress it again." ||
		return
	[[ -s $text ]] || refuse_file "\"$1\" is empty" "Export it again." || return

	for separator in ',' ';' $'\t' '|' ' '; do
		header=$(header_line "$text" "$separator")
		[[ -z $header ]] || break
	done
	[[ -n $header ]] || refuse_header "$text" || return
	table_for_gdal "$text" "$header" "$separator" >"$table"

	# LATIN1 takes any bytes, so another encoding can only misspell labels.
	iconv -f UTF-8 -t UTF-16 <"$table" &>/dev/null || encoding=LATIN1
	if ! ogr2ogr -f PGDUMP /vsistdout/ "CSV:$table" -oo HEADERS=NO -nln file_rows -nlt NONE \
		-preserve_fid -lco FID=number -lco DROP_TABLE=OFF -lco UNLOGGED=ON --config PG_USE_COPY YES \
		2>"$log" | PGCLIENTENCODING=$encoding psql -X -q -v ON_ERROR_STOP=1 -o /dev/null \
		-c "SET client_min_messages = error" -f - ||
		grep -q ^ERROR "$log"; then
		refuse_file "GDAL cannot read \"$1\" as CSV: $(head -n 1 "$log")" "Look for an unclosed quote."
		return
	fi
	rm "$text" "$table" "$log"
	PGCLIENTENCODING=$encoding demo_sql from_text -v separator="$separator"
}
