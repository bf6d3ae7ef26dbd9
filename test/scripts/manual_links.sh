#!/usr/bin/env bash
# Every link within the manual leads to a file that exists, and to a heading in it.
set -euo pipefail

anchors() {
	sed -n 's/^#\+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

broken=0
while IFS=: read -r page link; do
	target=${link%%#*}
	target=${target:+$(dirname "$page")/$target}
	target=${target:-$page}
	if [[ ! -e $target ]] || { [[ $link == *#* ]] && ! grep -qxF -- "${link#*#}" <(anchors "$target"); }; then
		echo "$page: $link leads nowhere"
		broken=1
	fi
done < <(grep -roP --include='*.md' '\]\(\K(?!https?:)[^)]+' README.md docs)
exit "$broken"
