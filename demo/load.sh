# shellcheck shell=bash
# Fill a new table readings (ts, geom, value) in the database that psql opens.
# Source this from the project's root, with SCRATCH naming a folder for temporary files.

# demo_sql NAME [PSQL OPTION ...]: run demo/NAME.sql.
demo_sql() {
	psql -X -q -v ON_ERROR_STOP=1 -v SHOW_CONTEXT=never -P pager=off -P footer=off "${@:2}" \
		<"demo/$1.sql"
}

refuse_file() {
	printf 'ERROR:  %s\nHINT:  %s\n' "$1" "$2" >&2
	return 1
}

# Keep the lines that have this column name as a field.
lines_naming() {
	LC_ALL=C grep -aiE "(^|[,;"$'\t'"]|^[0-9]+:)[ \"]*$1[ \"]*([,;"$'\t'"]|\$)"
}

# The number of the line that names all four columns.
header_line() {
	local top header name missing=()

	top=$(head -n 100 "$1" | tr -d '\0' | LC_ALL=C grep -an '') || true
	header=$(lines_naming ts <<<"$top" | lines_naming lon | lines_naming lat | lines_naming value) &&
		echo "${header%%:*}" && return
	for name in ts lon lat value; do
		lines_naming "$name" <<<"$top" >/dev/null || missing+=("$name")
	done
	refuse_file "the file has no header with the columns: ${missing[*]:-ts lon lat value}" \
		"It must be UTF-8 text with a line that names ts, lon, lat and value, separated by commas, semicolons or tabs."
}

# load_file FILE: CSV, plain or gzipped.
load_file() {
	local text=$SCRATCH/upload.txt table=$SCRATCH/upload.csv log=$SCRATCH/upload.log header

	# GDAL would read part of a truncated gzip and report success.
	gzip -cdf <"$1" | LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g' >"$text" ||
		refuse_file "\"$1\" is a damaged or truncated gzip file" "Download or compress it again." ||
		return
	[[ -s $text ]] || refuse_file "\"$1\" is empty" "Export it again." || return
	header=$(header_line "$text") || return

	# GDAL drops the fields past the first line's last. A spare column there catches them.
	tail -n "+$header" "$text" | LC_ALL=C sed -E '1s/([,;\t]).*/&\1spare/' >"$table"

	# Only ASCII is interpreted, and LATIN1 carries any other byte through unchanged.
	if ! ogr2ogr -f PGDUMP /vsistdout/ "CSV:$table" -oo HEADERS=NO -nln file_rows -nlt NONE \
		-preserve_fid -lco FID=number -lco DROP_TABLE=OFF -lco UNLOGGED=ON --config PG_USE_COPY YES \
		2>"$log" | PGCLIENTENCODING=LATIN1 psql -X -q -v ON_ERROR_STOP=1 -o /dev/null \
		-c "SET client_min_messages = error" -f - ||
		grep -q ^ERROR "$log"; then
		refuse_file "GDAL cannot read \"$1\" as CSV: $(head -n 1 "$log")" "Look for an unclosed quote."
		return
	fi
	rm "$text" "$table" "$log"
	PGCLIENTENCODING=LATIN1 demo_sql from_text
}
