-- Every stream and monitor against exact SQL. An audit includes sqm_verify.
SELECT name AS stream, require_true(name, oracle.audit(name, truth::regclass, bound)) AS answers
FROM sqm_streams
JOIN (VALUES ('speeds', 'readings', 0.01), ('second', 'readings', 0.01), ('shifting', 'readings', 0.01),
             ('ageing', 'history', 1), ('fed', 'history', 1)) truths(name, truth, bound) USING (name)
UNION ALL
SELECT 'city', judge_query('city', 'recorded', NULL, '(,)', 1)
UNION ALL
SELECT 'city, centre', judge_monitor('centre', 'recorded', '(,)', 1);
