-- Beside the worker. A rebuild would hide any damage to its stream, so "speeds" never gets one.
\set choice random(1, 10)
\if :choice = 1
SELECT sqm_rebuild('ageing');
\elif :choice <= 4
DELETE FROM recent WHERE ts < (SELECT sealed_before FROM sqm_streams WHERE name = 'ageing');
\elif :choice = 5
UPDATE districts SET geom = random_region() WHERE id = 1;
\else
CALL sqm_maintain();
\endif
