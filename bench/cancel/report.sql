SELECT call, ran_ms, longest_wait_ms, outcome FROM waits ORDER BY position;
SELECT max(longest_wait_ms) AS longest FROM waits \gset
CALL bench.target('Longest wait for a cancel, in ms', :longest, '<=', 1000);
TABLE bench.report;
