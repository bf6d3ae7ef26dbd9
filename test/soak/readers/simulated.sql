SELECT judge_query('city', 'recorded', random_region(5000), during, 1),
       judge_monitor('centre', 'recorded', during, 1)
FROM (SELECT period FROM sqm_sim_windows ORDER BY number DESC LIMIT 1) latest(during);
