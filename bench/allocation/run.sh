#!/usr/bin/env bash
# Allocation: the quality of its choices, open loop and closed loop, and the cost of scoring.
# The load traces are read from the folder SQM_DATA, where it has them. Each has a header.
set -euo pipefail

here=$(dirname "$0")
data=${SQM_DATA:-../shared/data}
sizes=(-v queries=1000 -v seeds=10 -v rows=1000000)
[[ $SCALE != quick ]] || sizes=(-v queries=100 -v seeds=2 -v rows=200000)

sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off "${sizes[@]}" "$@"
}

sql -c 'CREATE TABLE optical (utilisation float8)' \
	-c 'CREATE TABLE energy (heating float8, cooling float8)'
for trace in optical energy; do
	if [[ -r $data/load-$trace.csv ]]; then
		sql -c "COPY $trace FROM STDIN (FORMAT csv, HEADER)" <"$data/load-$trace.csv"
	else
		echo "Leaving out the $trace trace: there is no $data/load-$trace.csv."
	fi
done

sql -f "$here/choice.sql" -f "$here/queues.sql" -f "$here/cost.sql" -c 'TABLE bench.report'
