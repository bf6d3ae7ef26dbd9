-- Print the simulation "city" as SVG: a heat map of medians, the monitors' regions and the stations.
-- The city is 600 pixels wide. ST_AsSVG negates y, so its paths are drawn from the bottom left.
\pset format unaligned
\pset tuples_only

CREATE FUNCTION pg_temp.px(metres float8) RETURNS numeric
RETURN (SELECT round((600 * metres / extent)::numeric, 1) FROM sqm_simulations);

CREATE FUNCTION pg_temp.path(shape geometry) RETURNS text
RETURN ST_AsSVG(ST_Scale(shape, pg_temp.px(1000) / 1000, pg_temp.px(1000) / 1000), 0, 1);

CREATE FUNCTION pg_temp.label(x numeric, y numeric, words text, class text DEFAULT '') RETURNS text
RETURN format('<text x="%s" y="%s" class="%s">%s</text>', x, y, class,
              replace(replace(words, '&', '&amp;'), '<', '&lt;'));

CREATE TEMP TABLE latest AS SELECT period FROM sqm_sim_windows ORDER BY number DESC LIMIT 1;

CREATE TEMP TABLE heat AS
SELECT geom, value FROM latest, sqm_heatmap('city', period, 0.5);

-- Eight bands of a round width, from slow and dark to fast and light.
CREATE TEMP TABLE bands AS
SELECT band, colour, width * (floor(slowest / width) + band - 1) AS low, width
FROM (SELECT min(value), 5 * greatest(1, ceil((max(value) - min(value)) / 35)) FROM heat) scale (slowest, width),
     unnest('{#7a0c2e, #b5222c, #de4a2b, #f2803c, #fbb155, #fdd884, #fdefb5, #fffbe3}'::text[])
         WITH ORDINALITY colours (colour, band);

\echo '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-20 -660 850 700" width="850" height="700" font-family="sans-serif" font-size="13">'
\echo '<style>.title {font-size: 18px} .heading {font-weight: bold} .middle {text-anchor: middle; font-weight: bold; fill: #fff}'
\echo '.region {fill: none; stroke: #0b4f9e; stroke-width: 3} .reach {fill: none; stroke: #222; stroke-opacity: 0.45; stroke-dasharray: 3 4}'
\echo '.accurate {fill: #111; stroke: #fff; stroke-width: 1.5} .coarse {fill: #fff; stroke: #111; stroke-width: 1.5}</style>'
\echo '<rect x="-20" y="-660" width="850" height="700" fill="#fff"/><clipPath id="city"><rect y="-600" width="600" height="600"/></clipPath>'

SELECT pg_temp.label(0, -632, 'Median speed in a simulated city', 'title'),
       pg_temp.label(0, -612, format('%s readings in one second, sketched by %s base stations',
                                     to_char(readings_per_window, 'FM9G999G999'), stations))
FROM sqm_simulations \g (fieldsep='')

SELECT format('<path fill="%s" shape-rendering="crispEdges" d="%s"/>', colour, pg_temp.path(ST_Union(geom)))
FROM heat JOIN bands ON value >= low AND value < low + width GROUP BY band, colour ORDER BY band;

SELECT format('<circle class="reach" clip-path="url(#city)" cx="%s" cy="%s" r="%s"/>',
              pg_temp.px(ST_X(geom)), -pg_temp.px(ST_Y(geom)), pg_temp.px(radius))
FROM sqm_sim_stations ORDER BY station;

SELECT format('<path class="region" d="%s"/>', pg_temp.path(region)) FROM sqm_monitors ORDER BY name;

SELECT format('<circle class="%s" cx="%s" cy="%s" r="6"/>',
              CASE WHEN error <= 0.005 THEN 'accurate' ELSE 'coarse' END,
              pg_temp.px(ST_X(geom)), -pg_temp.px(ST_Y(geom)))
FROM sqm_sim_stations ORDER BY station;

SELECT format('<rect x="%s" y="%s" width="90" height="20" rx="4" fill="#0b4f9e"/>', x - 45, y - 14)
       || pg_temp.label(x, y, format('%s %s', name, round(value)), 'middle')
FROM sqm_monitors, latest, sqm_monitor_at(name, lower(latest.period)),
     ST_MaximumInscribedCircle(region),
     LATERAL (SELECT greatest(47, pg_temp.px(ST_X(center))), 4 - pg_temp.px(ST_Y(center))) place (x, y)
ORDER BY name;

\echo '<rect y="-600" width="600" height="600" fill="none" stroke="#222"/>'
SELECT format('<path d="M 0 12 v 6 h %s v -6" fill="none" stroke="#222"/>', pg_temp.px(1000))
       || pg_temp.label(pg_temp.px(1000) + 8, 21, '1 km');

SELECT pg_temp.label(624, -588, 'Median of a cell, km/h', 'heading');
SELECT format('<rect x="624" y="%s" width="24" height="22" fill="%s" stroke="#999" stroke-width="0.5"/>',
              -398 - 22 * band, colour)
       || pg_temp.label(658, -382 - 22 * band, format('%s to %s', low, low + width))
FROM bands ORDER BY band;

SELECT pg_temp.label(624, -362, 'Base stations', 'heading');
SELECT format('<%s/>', mark) || pg_temp.label(658, y, words)
FROM (VALUES ('circle class="accurate" cx="636" cy="-340" r="6"', -336, 'error up to 0.005'),
             ('circle class="coarse" cx="636" cy="-316" r="6"', -312, 'error above 0.005'),
             ('circle class="reach" cx="636" cy="-290" r="11"', -286, 'radio reach'),
             ('rect class="region" x="625" y="-234" width="22" height="16"', -221, 'region, and its median'))
     legend (mark, y, words);
SELECT pg_temp.label(624, -246, 'Monitors', 'heading');
\echo '</svg>'
