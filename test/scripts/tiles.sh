#!/usr/bin/env bash
# Tiles of many grids and zooms, decoded by GDAL, say what exact SQL says.
set -euo pipefail

if ! command -v ogr2ogr >/dev/null; then
	echo "GDAL is not installed"
	exit 77
fi

work=$(mktemp -d "$SCRATCH/tiles.XXXXXX")
createdb -T sqm tiles
trap 'PGDATABASE=sqm psql -Xq -c "DROP DATABASE tiles"' EXIT
export PGDATABASE=tiles

sql() {
	psql -X -q -At -F ' ' -v ON_ERROR_STOP=1 "$@"
}

sql -o /dev/null -f test/scripts/tiles_make.sql

# GDAL places a tile by its file's name.
sql -c "SELECT stream, concat_ws('-', z, x, y), translate(encode(tile, 'base64'), E'\n', '')
        FROM tiles WHERE tile <> ''" |
	while read -r stream place tile; do
		mkdir -p "$work/$stream"
		base64 -d <<<"$tile" >"$work/$stream/$place.pbf"
		echo "<OGRVRTLayer name='$stream/$place'><SrcDataSource>$work/$stream/$place.pbf</SrcDataSource>
			<OpenOptions><OOI key='CLIP'>NO</OOI></OpenOptions><SrcLayer>$stream</SrcLayer></OGRVRTLayer>"
	done >"$work/layers"
echo "<OGRVRTDataSource><OGRVRTUnionLayer name='features'><SourceLayerFieldName>tile</SourceLayerFieldName>
	$(<"$work/layers")</OGRVRTUnionLayer></OGRVRTDataSource>" >"$work/all.vrt"
ogr2ogr -f CSV /vsistdout/ "$work/all.vrt" -lco GEOMETRY=AS_WKT -select tile,value,low,high,readings |
	sql -c '\copy features FROM pstdin CSV HEADER'

sql -f test/scripts/tiles_check.sql
