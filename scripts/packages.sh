# shellcheck shell=bash
# Install the Debian or Ubuntu packages that a target lacks.

is_installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

need_packages() {
	local package missing=() as_root=()

	# On other systems the user installs the equivalents.
	command -v dpkg-query >/dev/null || return 0
	for package in "$@"; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing missing packages: ${missing[*]}"
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get -qq update
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install -y --no-install-recommends --no-upgrade "${missing[@]}" >/dev/null
}

# Packages for the system's PostgreSQL, with "%" for its major version.
# Whoever names another PG_CONFIG brings that server's packages too.
need_server_packages() {
	local major

	[[ $PG_CONFIG == pg_config ]] && command -v dpkg-query >/dev/null || return 0
	need_packages postgresql-common
	major=$(pg_config --version 2>/dev/null || /usr/share/postgresql-common/supported-versions | tail -n 1)
	[[ $major =~ [0-9]+ ]]
	need_packages "${@//%/${BASH_REMATCH[0]}}"
}

need_build_packages() {
	need_packages gcc libc6-dev make libpq-dev libsvm-dev
	need_server_packages postgresql-% postgresql-server-dev-% postgresql-%-postgis-3 \
		postgresql-%-postgis-3-scripts
}

need_fuzz_packages() {
	need_packages clang libclang-rt-dev
}

server_is_from_debian() {
	dpkg-query -S "$("$PG_CONFIG" --bindir)/postgres" &>/dev/null
}
