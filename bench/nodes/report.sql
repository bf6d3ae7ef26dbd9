CREATE VIEW bytes AS
SELECT position, question,
       max(bytes) FILTER (WHERE nodes = 4) AS four_nodes,
       max(bytes) FILTER (WHERE nodes = 1 AND rows_a_node = :rows) AS one_node,
       max(bytes) FILTER (WHERE rows_a_node > :rows) AS ten_times_the_rows
FROM traffic JOIN questions USING (question) GROUP BY position, question;

CREATE VIEW milliseconds AS
SELECT delay, question,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) FILTER (WHERE stream = 'one') AS one_node,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) FILTER (WHERE stream = 'four') AS four_nodes
FROM waits GROUP BY delay, question;

SELECT question AS bytes_for, four_nodes, one_node, ten_times_the_rows FROM bytes ORDER BY position;
SELECT question AS milliseconds_for, delay, one_node, four_nodes FROM milliseconds ORDER BY 1, 2;

SELECT format('CALL bench.target(%L, %s, ''<='', %s)', question || ': ' || target, measured, goal)
FROM (SELECT question, 'bytes, % of the raw values' AS target, 1 AS goal,
             100.0 * four_nodes / (SELECT four_nodes FROM bytes WHERE question = 'raw values') AS measured
      FROM bytes WHERE question IN ('monitor', 'sqm_query, 100 hours')
      UNION ALL
      SELECT question, 'bytes at ten times the rows', 1.5, ten_times_the_rows::float8 / one_node
      FROM bytes WHERE question IN ('monitor', 'sqm_query, 100 hours')
      UNION ALL
      SELECT question, 'four delayed nodes against one', 1.5, four_nodes / one_node
      FROM milliseconds WHERE delay <> 'none') targets
ORDER BY target, question \gexec
TABLE bench.report;
