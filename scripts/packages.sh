# shellcheck shell=bash
# Install the Debian or Ubuntu packages that a target lacks.

is_installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

apt_install() {
	local as_root=()

	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get -qq update
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install -y --no-install-recommends "$@" >/dev/null
}

need_packages() {
	local package missing=()

	# On other systems the user installs the equivalents.
	command -v dpkg-query >/dev/null || return 0
	for package in "$@"; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing missing packages: ${missing[*]}"
	apt_install --no-upgrade "${missing[@]}"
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

# Headers that were just installed can be a minor version ahead of the server, and call functions
# that it lacks. An upgrade restarts clusters, so while one runs that is left to the user.
match_server_to_headers() {
	local major server headers

	server_is_from_debian || return 0
	major=$(debian_major)
	server=$(dpkg-query -W -f '${source:Upstream-Version}' "postgresql-$major")
	headers=$(dpkg-query -W -f '${source:Upstream-Version}' "postgresql-server-dev-$major")
	dpkg --compare-versions "$server" lt "$headers" || return 0

	if [[ $(pg_lsclusters --no-header "$major") == *online* ]]; then
		echo "WARNING:  PostgreSQL $server is older than its headers, $headers." \
			"If sqm fails to load, upgrade the package postgresql-$major." >&2
	else
		echo "Upgrading PostgreSQL $server to match its headers, $headers."
		apt_install "postgresql-$major" "postgresql-client-$major"
	fi
}

need_build_packages() {
	need_packages gcc libc6-dev make libpq-dev libsvm-dev
	need_server_packages postgresql-% postgresql-server-dev-% postgresql-%-postgis-3 \
		postgresql-%-postgis-3-scripts
	match_server_to_headers
}

need_fuzz_packages() {
	need_packages clang libclang-rt-dev
}

debian_major() {
	basename "$(dirname "$("$PG_CONFIG" --bindir)")"
}

server_is_from_debian() {
	dpkg-query -S "$("$PG_CONFIG" --bindir)/postgres" &>/dev/null
}
