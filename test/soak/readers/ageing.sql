SELECT judge_query(stream, 'history', random_region(), random_seconds(), 1),
       judge_monitor(stream || '_park', 'history', random_seconds(), 1)
FROM (SELECT CASE WHEN random() < 0.5 THEN 'ageing' ELSE 'fed' END) choice(stream);
