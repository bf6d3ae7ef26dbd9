#!/usr/bin/env bash
# Stands in for the Debian tool that it is linked as. The machine is three files in $MACHINE:
#   installed   NAME VERSION
#   archive     NAME VERSION [NEEDED LEAST_VERSION], newest first
#   running     "cluster" for one of Debian's, "process" for a server started by hand, or empty
set -euo pipefail
cd "$MACHINE"

installed_version() {
	awk -v name="$1" '$1 == name { version = $2 } END { print version }' installed
}

offers() {
	awk -v name="$1" '$1 == name' archive
}

# plan NAME[=VERSION]: as apt does, it meets a need with the newest version.
plan() {
	local name version needed least old

	read -r name version needed least < <(offers "${1%=*}" | grep -F "${1/=/ }") || {
		echo "E: Unable to locate package $1" >&2
		exit 100
	}
	if [[ -n $needed ]] && dpkg --compare-versions "$(installed_version "$needed")" lt "$least"; then
		plan "$needed"
	fi
	old=$(installed_version "$name")
	[[ $old == "$version" ]] || echo "Inst $name ${old:+[$old] }($version Debian:12/stable [amd64])"
}

plan_all() {
	local word

	for word in "$@"; do
		[[ $word == -* || $word == install ]] || plan "$word"
	done
}

case "${0##*/} $*" in
'apt-get -qq update') ;;
'apt-get --simulate install '*) plan_all "$@" ;;
'apt-get -qq install '*)
	steps=$(plan_all "$@")
	sed -E 's/^Inst (\S+) .*\((\S+) .*/\1 \2/' <<<"$steps" | tee -a installed >>changes
	;;
'apt-cache policy '*) offers "$2" | awk 'NR == 1 { print "  Candidate:", $2 }' ;;
'apt-cache madison '*) offers "$2" | awk '{ print $1, "|", $2, "| file:/archive stable/main amd64 Packages" }' ;;
'dpkg-query -S '*) ;;
'dpkg-query '*Status*) [[ -n $(installed_version "$4") ]] && echo installed ;;
'dpkg-query '*Upstream-Version*) installed_version "$4" | cut -d - -f 1 ;;
'pg_config --version') echo 'PostgreSQL 15.1' ;;
'pg_config --bindir') echo /usr/lib/postgresql/15/bin ;;
'pg_lsclusters '*) echo "15 main 5432 $(grep -q cluster running && echo online || echo down) postgres" ;;
'pgrep '*) grep -q process running ;;
'sudo '*) "$@" ;;
*)
	echo "The mock does not know \"${0##*/} $*\"." >&2
	exit 2
	;;
esac
