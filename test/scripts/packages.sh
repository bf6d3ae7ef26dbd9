#!/usr/bin/env bash
# Missing packages are installed, but a running PostgreSQL is upgraded only if its user agrees.
# All on a made-up machine: see support/mock_debian.sh.
set -euo pipefail

if ! command -v dpkg >/dev/null; then
	echo "there is no dpkg to compare versions"
	exit 77
fi

MACHINE=$(mktemp -d)
trap 'rm -rf "$MACHINE"' EXIT
mkdir "$MACHINE/bin"
for tool in apt-get apt-cache dpkg-query pg_config pg_lsclusters pgrep sudo; do
	ln -s "$PWD/test/scripts/support/mock_debian.sh" "$MACHINE/bin/$tool"
done
export MACHINE PATH=$MACHINE/bin:$PATH PG_CONFIG=pg_config

cat >"$MACHINE/archive" <<-EOF
	libpq5 15.20-1
	libpq-dev 15.20-1 libpq5 15.20-1
	libpq-dev 15.18-1 libpq5 15.18-1
	postgresql-15 15.20-1
	postgresql-client-15 15.20-1 libpq5 15.20-1
	postgresql-server-dev-15 15.20-1
	postgresql-server-dev-15 15.18-1
	postgresql-15-repack 1.4.8-2 postgresql-15 15.20-1
	postgresql-15-repack 1.4.8-1 postgresql-15 15.18-1
	libsvm-dev 3.24-6
EOF

# machine VERSION RUNNING: it has that PostgreSQL, and lacks its headers, libsvm-dev and pg_repack.
machine() {
	echo "PostgreSQL $1, running: ${2:-nothing}"
	printf "%s $1-1\n" libpq5 postgresql-15 postgresql-client-15 >"$MACHINE/installed"
	printf '%s 1\n' gcc libc6-dev make postgresql-common postgresql-15-postgis-3{,-scripts} >>"$MACHINE/installed"
	echo "$2" >"$MACHINE/running"
	: >"$MACHINE/changes"
}

everything='need_build_packages; need_server_packages postgresql-%-repack'

# unattended COMMANDS: a "y" that is not typed at a terminal is no consent.
unattended() {
	bash -euo pipefail -c "source scripts/packages.sh; $1" <<<y &>"$MACHINE/said"
}

# at_terminal ANSWER COMMANDS
at_terminal() {
	script -qec "bash -euo pipefail -c 'source scripts/packages.sh; $2'" /dev/null <<<"$1" >"$MACHINE/said"
}

stops() {
	if "$@"; then
		echo "It should have stopped: $*"
		exit 1
	fi
}

said() {
	grep -F "$1" "$MACHINE/said" || {
		echo "It did not say \"$1\", but:" && cat "$MACHINE/said"
		exit 1
	}
}

# changed ["NAME VERSION"...]: all that was installed or upgraded.
changed() {
	diff -u <(printf '%s\n' "$@" | sed '/^$/d' | sort) <(sort -u "$MACHINE/changes")
}

# An up-to-date server gets the newest versions, and a second run nothing.
machine 15.20 cluster
unattended "$everything"
changed 'libpq-dev 15.20-1' 'libsvm-dev 3.24-6' 'postgresql-server-dev-15 15.20-1' 'postgresql-15-repack 1.4.8-2'
unattended "$everything"
diff /dev/null "$MACHINE/said"

# An older one gets the versions that fit it, running or not.
for running in cluster ''; do
	machine 15.18 "$running"
	unattended "$everything"
	changed 'libpq-dev 15.18-1' 'libsvm-dev 3.24-6' 'postgresql-server-dev-15 15.18-1' 'postgresql-15-repack 1.4.8-1'
done

# No version fits. Both libpq and the server would be upgraded as dependencies.
for running in cluster process; do
	machine 15.10 "$running"
	stops unattended "$everything"
	said 'sudo apt-get install --no-install-recommends libpq-dev libsvm-dev'
	stops unattended 'need_server_packages postgresql-%-repack'
	said 'would upgrade or remove: postgresql-15.'
	changed
done

machine 15.10 cluster
for answer in '' n; do
	stops at_terminal "$answer" 'need_server_packages postgresql-%-repack'
	said 'Go on? [y/N]'
	changed
done
at_terminal y 'need_server_packages postgresql-%-repack'
changed 'postgresql-15 15.20-1' 'postgresql-15-repack 1.4.8-2'

# Newer headers upgrade nothing, so they are installed with a warning.
machine 15.10 cluster
echo 'libpq-dev 15.10-1' >>"$MACHINE/installed"
unattended need_build_packages
said 'is older than its headers'
changed 'libsvm-dev 3.24-6' 'postgresql-server-dev-15 15.20-1'

# With nothing running, as on a new CI machine, nobody need be asked.
machine 15.10 ''
unattended "$everything"
changed {libpq5,libpq-dev,postgresql-15,postgresql-client-15,postgresql-server-dev-15}' 15.20-1' \
	'libsvm-dev 3.24-6' 'postgresql-15-repack 1.4.8-2'

machine 15.20 ''
stops unattended 'need_packages libsvm-dev no-such-package'
said 'Unable to locate package no-such-package'
changed
