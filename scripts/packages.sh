# shellcheck shell=bash
# Install the Debian or Ubuntu packages that a target lacks.
#
# apt upgrades whatever a new package needs newer, and a server package's scripts restart its
# clusters. So each install is simulated first, and takes versions that fit the installed PostgreSQL.
# Where there are none and a server is running, the user decides.

is_installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		sudo "$@"
	fi
}

# pg_lsclusters knows only Debian's own clusters. Throwaway servers run from another folder.
postgres_is_running() {
	[[ $(pg_lsclusters --no-header 2>/dev/null) == *online* ]] ||
		pgrep -f '^(/usr/lib/postgresql/[0-9]+/bin/)?postgres( |$)' &>/dev/null
}

# apt's plan has lines such as "Inst NAME (NEW ...)", "Inst NAME [OLD] (NEW ...)" and "Remv NAME [OLD]".
apt_plan() {
	apt-get --simulate install --no-install-recommends "$@"
}

# The installed packages of PostgreSQL that the plan on the standard input upgrades or removes.
replaced_in_plan() {
	awk '$1 ~ /^(Inst|Remv)$/ && $2 ~ /^(postgresql|libpq5)/ && $3 ~ /^\[/ { printf " %s", $2 }'
}

# leaves_postgres_alone PACKAGE...
leaves_postgres_alone() {
	local plan

	plan=$(apt_plan "$@" 2>/dev/null) && [[ -z $(replaced_in_plan <<<"$plan") ]]
}

# outruns_server PACKAGE VERSION: such headers can call functions that the installed server lacks.
outruns_server() {
	local server=${1/-server-dev/}

	[[ $1 == postgresql-server-dev-* ]] && is_installed "$server" &&
		dpkg --compare-versions "${2%%-*}" gt "$(dpkg-query -W -f '${source:Upstream-Version}' "$server")"
}

# fitting_version PACKAGE [CHOSEN...]: "PACKAGE=VERSION" for the newest version that fits the
# installed PostgreSQL. Just "PACKAGE" if apt's own choice does, or if none does.
fitting_version() {
	local package=$1 preferred version

	shift
	preferred=$(LC_ALL=C apt-cache policy "$package" | awk '$1 == "Candidate:" { print $2 }')
	if outruns_server "$package" "$preferred" || ! leaves_postgres_alone "$@" "$package"; then
		for version in $(apt-cache madison "$package" | awk '$NF == "Packages" { print $3 }'); do
			if ! outruns_server "$package" "$version" && leaves_postgres_alone "$@" "$package=$version"; then
				package+="=$version"
				break
			fi
		done
	fi
	echo "$package"
}

# ask_to_replace "REPLACED" PACKAGE...: ends the script unless the user agrees.
ask_to_replace() {
	local replaced=$1 answer=

	shift
	echo "Installing $* would upgrade or remove:$replaced." \
		"That can restart the PostgreSQL that is running here." >&2
	if [[ -t 0 && -t 2 ]]; then
		read -r -p "Go on? [y/N] " answer || true
	fi
	if [[ ${answer,,} != y && ${answer,,} != yes ]]; then
		echo "ERROR:  stopped, so as to leave the running PostgreSQL alone" >&2
		echo "HINT:  When a restart suits you, run \"sudo apt-get install --no-install-recommends $*\"." \
			"Or name another PostgreSQL in PG_CONFIG; see docs/install.md." >&2
		exit 1
	fi
}

apt_install() {
	local plan replaced

	plan=$(apt_plan "$@") || exit
	replaced=$(replaced_in_plan <<<"$plan")
	if [[ -n $replaced ]] && postgres_is_running; then
		ask_to_replace "$replaced" "$@"
	elif [[ -n $replaced ]]; then
		echo "No PostgreSQL is running, so these are upgraded or removed:$replaced"
	fi
	# needrestart would restart a server whose system libraries were upgraded.
	as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get -qq install -y --no-install-recommends "$@" >/dev/null
}

need_packages() {
	local package missing=() chosen=()

	# On other systems the user installs the equivalents.
	command -v dpkg-query >/dev/null || return 0
	for package in "$@"; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing missing packages: ${missing[*]}"
	as_root apt-get -qq update
	if [[ ${missing[*]} == *-server-dev-* ]] || ! leaves_postgres_alone "${missing[@]}"; then
		for package in "${missing[@]}"; do
			chosen+=("$(fitting_version "$package" "${chosen[@]}")")
		done
		# If PostgreSQL must be upgraded after all, older versions no longer fit it.
		! leaves_postgres_alone "${chosen[@]}" || missing=("${chosen[@]}")
	fi
	apt_install "${missing[@]}"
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

# With no headers to be had for the installed server, newer ones often work. So while a server is
# running, that is worth only a warning.
match_server_to_headers() {
	local major server headers

	server_is_from_debian || return 0
	major=$(debian_major)
	server=$(dpkg-query -W -f '${source:Upstream-Version}' "postgresql-$major")
	headers=$(dpkg-query -W -f '${source:Upstream-Version}' "postgresql-server-dev-$major")
	dpkg --compare-versions "$server" lt "$headers" || return 0

	if postgres_is_running; then
		echo "WARNING:  PostgreSQL $server is older than its headers, $headers." \
			"If sqm fails to load, run \"sudo apt-get install postgresql-$major\", which restarts it." >&2
	else
		echo "Upgrading PostgreSQL $server to match its headers, $headers."
		as_root apt-get -qq update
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
