-- As users read, with no lock of their own. These must merely not fail.
SELECT * FROM ageing_park;
SELECT * FROM sqm_monitor_series('roaming', oracle.hours(0, 5), '1 hour');
SELECT * FROM sqm_heatmap('speeds', random_hours());
SELECT * FROM sqm_streams;
SELECT * FROM sqm_monitors;
