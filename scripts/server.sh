# shellcheck shell=bash
# Throwaway PostgreSQL servers, in a private folder that goes when the script exits.
#
# PostgreSQL finds its libraries and extensions relative to its programs. So a
# copy of the programs, beside links to the rest, lets sqm be installed without
# touching a system directory.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export PG_CONFIG=${PG_CONFIG:-pg_config}
source scripts/packages.sh

# The user's own connection settings must not lead to a real cluster.
for variable in "${!PG@}"; do
	[[ $variable == PG_CONFIG ]] || unset "$variable"
done

build() {
	MAKEFLAGS='' make -s -j "$(nproc)" "$@"
}

# initdb and postgres refuse to run as root.
as_server_user() {
	if ((EUID == 0)); then
		(cd "$SCRATCH" && HOME=$SCRATCH setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@")
	else
		(cd "$SCRATCH" && "$@")
	fi
}

remove_scratch() {
	local pid_file

	while IFS= read -r pid_file; do
		as_server_user pg_ctl -s -D "${pid_file%/*}" -m immediate stop || true
	done < <(find "$SCRATCH" -name postmaster.pid)
	rm -rf "$SCRATCH"
}

# Build sqm and install it under $SCRATCH, whose programs then lead the PATH.
stage_extension() {
	local folder root

	need_build_packages
	# The staged copy of pg_config must not take over.
	PG_CONFIG=$(command -v "$PG_CONFIG")
	build all
	SCRATCH=$(mktemp -d "${TMPDIR:-/tmp}/sqm.XXXXXX")
	trap remove_scratch EXIT
	root=$SCRATCH/root
	for folder in "$("$PG_CONFIG" --sharedir)" "$("$PG_CONFIG" --pkglibdir)"; do
		mkdir -p "$root$folder"
		cp -Rsn "$folder/." "$root$folder"
	done
	# Links to an installed sqm would be written through.
	find "$root" -name 'sqm*' -type l -delete
	folder=$("$PG_CONFIG" --bindir)
	mkdir -p "$root$folder"
	cp -L "$folder"/{postgres,initdb,psql,pgbench,createdb,pg_*} "$root$folder"
	build install DESTDIR="$root"
	chmod -R a+rX "$root"
	((EUID != 0)) || chown nobody "$SCRATCH"
	export PATH=$root$folder:$PATH PGHOST=$SCRATCH PGUSER=postgres SCRATCH
}

# start_server NAME PORT [SETTING=VALUE ...]: the port only names the socket.
start_server() {
	local data=$SCRATCH/$1 port=$2

	shift 2
	as_server_user initdb -D "$data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
	printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$SCRATCH'" "port = $port" \
		"timezone = UTC" "fsync = off" "jit = off" "$@" \
		>>"$data/postgresql.conf"
	as_server_user pg_ctl -s -w -D "$data" -l "$data.log" start || {
		cat "$data.log" >&2
		return 1
	}
}

# start_sqm [SETTING=VALUE ...]: one server, with sqm in the database that psql opens.
start_sqm() {
	stage_extension
	start_server main 5432 "$@"
	export PGPORT=5432 PGDATABASE=sqm
	createdb sqm
	run_sql -c 'CREATE EXTENSION postgis' -c 'CREATE EXTENSION sqm'
}

run_sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off "$@"
}
