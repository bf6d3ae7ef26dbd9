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

	# After Ctrl-C, a TAP test may be stopping and removing its own servers meanwhile.
	while IFS= read -r pid_file; do
		as_server_user pg_ctl -s -D "${pid_file%/*}" -m immediate stop 2>/dev/null || true
	done < <(find "$SCRATCH" -name postmaster.pid 2>/dev/null)
	rm -rf "$SCRATCH"
}

# rebase_path PROGRAM ROOT PATH: put ROOT before a path that is compiled into the program.
# Conda's programs cannot find their files by themselves. It writes the paths in as it installs
# them, and leaves room for longer ones.
rebase_path() {
	root=$2 path=$3 perl -0777 -pi -e '
		my $room = length $ENV{root};
		s/\Q$ENV{path}\E\0{$room}(?=\0)/$ENV{root}$ENV{path}/g
			or die "cannot run a copy of $ARGV from another folder\n"' "$1"
}

# Put PostgreSQL, without sqm, under $SCRATCH/root, whose programs then lead the PATH.
stage_postgres() {
	local folder root

	need_build_packages
	# The staged copy of pg_config must not take over.
	PG_CONFIG=$(command -v "$PG_CONFIG")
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
	cp -L "$folder"/{postgres,initdb,psql,pgbench,createdb,vacuumdb,pg_*} "$root$folder"
	if [[ $("$root$folder/pg_config" --sharedir) == "$("$PG_CONFIG" --sharedir)" ]]; then
		rebase_path "$root$folder/postgres" "$root" "$("$PG_CONFIG" --sharedir)"
		rebase_path "$root$folder/postgres" "$root" "$("$PG_CONFIG" --pkglibdir)"
	fi
	# As activating a conda environment does. Not every build finds PROJ's database without it.
	[[ ! -d ${folder%/bin}/share/proj ]] || export PROJ_DATA=${folder%/bin}/share/proj
	((EUID != 0)) || chown nobody "$SCRATCH"
	export PATH=$root$folder:$PATH PGHOST=$SCRATCH PGUSER=postgres SCRATCH
}

# install_staged FOLDER: build the sqm in that folder, and add it to the staged PostgreSQL.
install_staged() {
	build -C "$1" all
	build -C "$1" install DESTDIR="$SCRATCH/root"
	chmod -R a+rX "$SCRATCH/root"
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

# start_sqm_server NAME PORT [SETTING=VALUE ...]: the same, with sqm in the database that psql opens.
start_sqm_server() {
	start_server "$@"
	export PGPORT=$2 PGDATABASE=sqm
	createdb sqm
	run_sql -c 'CREATE EXTENSION postgis' -c 'CREATE EXTENSION sqm'
}

# start_sqm [SETTING=VALUE ...]: from the sources to one such server.
start_sqm() {
	stage_postgres
	install_staged .
	start_sqm_server main 5432 "$@"
}

run_sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off "$@"
}
