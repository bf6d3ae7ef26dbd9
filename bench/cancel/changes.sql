-- Changing and repairing the stream of detail.sql, with its first window sealed.
SELECT sqm_seal('trips', '2024-01-01 01:00Z') \g /dev/null

CALL watch('sqm_verify: columns', $$SELECT count(*) FROM sqm_verify('trips')$$, 2);
CALL watch('sqm_reload', $$SELECT sqm_reload('trips', '[2024-01-01 00:00Z, 2024-01-01 01:00Z)')$$, 2);
CALL watch('late rows', $$INSERT INTO trips SELECT * FROM trips WHERE ts < '2024-01-01 00:30Z';
                           CALL sqm_maintain('trips')$$, 2);
CALL watch('sqm_set_source', $$SELECT sqm_set_source('trips', NULL), sqm_set_source('trips', 'trips')$$);
CALL watch('sqm_set_detail', $$SELECT sqm_set_detail('trips', '0'); CALL sqm_maintain('trips');
                               SELECT sqm_set_detail('trips', '100 years')$$, 4);
CALL watch('sqm_reshape_stream: columns', $$CALL sqm_reshape_stream('trips', dimensions => '{route}')$$, 2);

-- From here on, most readings have a cell to themselves.
CALL watch_and_keep('sqm_reshape_stream: cells',
                    $$CALL sqm_reshape_stream('trips', 0.5, measures => '{speed}', dimensions => '{}')$$);

CALL watch('sqm_map', $$SELECT count(*) FROM sqm_map('trips', 0.5, measure => 'speed')$$, 2);
CALL watch('sqm_map: star', $$SELECT count(*) FROM areas, sqm_map('trips', 2, star, measure => 'speed')$$);
CALL watch('sqm_tile', $$SELECT sqm_tile(z, 1 << z - 1, (1 << z - 1) - 1, 'trips', measure => 'speed') IS NULL
                         FROM generate_series(14, 19) z$$);
SELECT sqm_drop_stream('trips', true) \g /dev/null
