-- The training run of the built-in allocation model. It returns the model.
--
-- Each trial sends one query to one simulated node and observes what happens. The node serves
-- its queue, which holds 20 queries, in order and with exponential service times.
WITH draws AS (
    -- Uniform in (0, 1], seeded, and the same on every version of PostgreSQL.
    SELECT array_agg(((hashint8extended(trial * 100 + draw, 2021) & 4294967295) + 1) / 4294967296::float8
                     ORDER BY draw) AS draw
    FROM generate_series(1, 20000) trial, generate_series(1, 27) draw
    GROUP BY trial
), trials AS (
    SELECT draw[1] AS complexity, draw[2] AS relevance, draw[3] AS load,
           -- From 0.1 to 10,000 queries a second, with time for 0.3 to 300 ordinary queries.
           speed, 0.3 * 1000 ^ draw[5] / speed AS deadline,
           -- The queries ahead, then this one: from a quarter to four times the ordinary work.
           ((SELECT coalesce(sum(-ln(ahead)), 0) FROM unnest(draw[8 : 7 + round(20 * draw[3])::int]) ahead)
            - ln(draw[6]) * 4 ^ (2 * draw[1] - 1)) / speed AS response,
           draw[7] <= draw[2] AS found_data
    FROM draws, LATERAL (SELECT 0.1 * 100000 ^ draw[4] AS speed) node
)
-- A query's efficiency is the share of its deadline left, or 0 if it finds no data.
SELECT sqm_allocation_train(complexity, deadline, relevance, load, speed,
                            found_data::int * greatest(0, 1 - response / deadline)) AS model
FROM trials
