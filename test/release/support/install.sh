# shellcheck shell=bash
# For the tests of each way to install: a clone to start from, and a first use to end with.
source scripts/server.sh

export MAKEFLAGS=''

# Clone the files as they are now, committed or not, into $SCRATCH/clone.
clone_sources() {
	local git=(git --git-dir="$SCRATCH/origin.git" --work-tree=. -c user.name=test -c user.email=test@sqm.invalid)

	export GIT_CONFIG_GLOBAL=/dev/null
	git init -q --bare "$SCRATCH/origin.git"
	"${git[@]}" add --all
	"${git[@]}" commit -q -m "The sources under test"
	git clone -q "$SCRATCH/origin.git" "$SCRATCH/clone"
	rm -rf "$SCRATCH/origin.git"
}

# build_and_install FOLDER: as docs/install.md says, and with no warning.
build_and_install() {
	make -s -C "$1" -j "$(nproc)" COPT=-Werror
	make -s -C "$1" install DESTDIR="$SCRATCH/root"
}

# The staged sqm must come with a way to update from each earlier release.
check_update_paths() {
	run_sql -d postgres -Atc "SELECT source FROM pg_extension_update_paths('sqm'), pg_extension
	                          WHERE extname = 'sqm' AND target = extversion AND path IS NOT NULL
	                          UNION SELECT extversion FROM pg_extension WHERE extname = 'sqm'" \
		>"$SCRATCH/updatable"
	awk '/^[0-9]/ { print $1 }' upgrades/releases.txt | sort | comm -23 - <(sort "$SCRATCH/updatable") |
		sed 's/^/No installed script updates from /' | diff /dev/null -
}

# readme_block N: the README's first block of SQL for 1, and the next block, its output, for 2.
readme_block() {
	awk -v wanted="$1" '/^```/ { if (fences || $0 == "```sql") fences++; next }
		fences == 2 * wanted - 1' README.md
}

without_padding() {
	sed -E 's/ +$//; /^(\([0-9]+ rows?\))?$/d'
}

# On a new server, the README's first example must end with the output that the README shows.
run_first_example() {
	local shown

	chmod -R a+rX "$SCRATCH/root"
	start_server main 5432
	shown=$(readme_block 2 | without_padding)
	[[ -n $shown ]]
	readme_block 1 | run_sql -d postgres | without_padding | tail -n "$(wc -l <<<"$shown")" |
		diff -u <(echo "$shown") -
}
