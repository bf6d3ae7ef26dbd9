/* The built-in example statements. Their classes are model-labelled. */
#include "core/edge/allocation/complexity.h"

static const Example examples[] = {
	/* Finding rows by key. */
	{1, "SELECT * FROM sensors WHERE id = 7"},
	{1, "SELECT name FROM stations WHERE id = 12"},
	{1, "SELECT name, email FROM customers WHERE customer_id = 40"},
	{1, "SELECT value FROM settings WHERE key = 'mode' LIMIT 1"},
	{1, "SELECT status FROM orders WHERE order_id IN (3, 5)"},
	{1, "SELECT * FROM devices LIMIT 10"},
	{1, "SELECT 1"},
	{1, "INSERT INTO events VALUES (1, 'start')"},
	{1, "UPDATE accounts SET active = true WHERE id = 9"},
	{1, "DELETE FROM jobs WHERE id = 4"},

	/* One pass over one table. */
	{2, "SELECT count(*) FROM readings"},
	{2, "SELECT count(*) FROM orders WHERE total > 100"},
	{2, "SELECT avg(value) FROM readings WHERE ts > '2024-01-01'"},
	{2, "SELECT min(speed), max(speed) FROM trips WHERE day BETWEEN 1 AND 7"},
	{2, "SELECT sum(amount) FROM payments WHERE amount > 0 AND paid_at < '2024-06-01'"},
	{2, "SELECT * FROM readings WHERE value > 30 AND value < 60"},
	{2, "SELECT id, value FROM samples WHERE value BETWEEN 10 AND 20 OR quality < 3"},
	{2, "SELECT * FROM logs WHERE message LIKE '%fault%' AND level >= 2"},
	{2, "SELECT id FROM vehicles WHERE route IS NOT NULL AND speed <= 5"},
	{2, "DELETE FROM readings WHERE ts < now() - interval '30 days'"},

	/* Sorting or grouping one table. */
	{3, "SELECT sensor, avg(value) FROM readings GROUP BY sensor"},
	{3, "SELECT status, count(*) FROM orders GROUP BY status ORDER BY count(*) DESC"},
	{3, "SELECT region, sum(amount) FROM sales GROUP BY region HAVING sum(amount) > 1000"},
	{3, "SELECT * FROM trips ORDER BY duration DESC"},
	{3, "SELECT name, price FROM products WHERE stock > 0 ORDER BY price, name LIMIT 20"},
	{3, "SELECT DISTINCT city FROM customers ORDER BY city"},
	{3, "SELECT date_trunc('hour', ts) AS hour, max(value) FROM samples GROUP BY 1 ORDER BY 1"},
	{3, "SELECT route, count(DISTINCT driver) FROM shifts WHERE day > 3 GROUP BY route"},
	{3, "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY delay) FROM arrivals"},
	{3, "SELECT kind, level, count(*) AS n FROM logs GROUP BY kind, level HAVING count(*) > 5 "
		"ORDER BY n"},

	/* Joins. */
	{4, "SELECT * FROM orders o JOIN customers c ON c.id = o.customer_id"},
	{4, "SELECT s.name, r.value FROM sensors s JOIN readings r ON r.sensor_id = s.id "
		"WHERE r.value > 50"},
	{4, "SELECT c.name, sum(o.total) FROM customers c JOIN orders o ON o.customer_id = c.id "
		"GROUP BY c.name"},
	{4, "SELECT d.id, count(e.id) FROM devices d LEFT JOIN events e ON e.device_id = d.id "
		"GROUP BY d.id ORDER BY 2 DESC"},
	{4, "SELECT a.x, b.y FROM a INNER JOIN b ON a.id = b.a_id INNER JOIN c ON b.id = c.b_id"},
	{4, "SELECT p.name, i.quantity FROM products p, items i WHERE i.product_id = p.id "
		"AND p.price > 10"},
	{4, "SELECT * FROM trips JOIN routes USING (route_id) JOIN drivers USING (driver_id)"},
	{4, "SELECT z.name, avg(v.speed) FROM zones z JOIN vehicles v ON ST_Contains(z.geom, v.geom) "
		"GROUP BY z.name"},
	{4, "SELECT t.id, u.name FROM tickets t LEFT OUTER JOIN users u ON u.id = t.owner "
		"WHERE u.id IS NULL ORDER BY t.id"},
	{4, "SELECT n.name, sum(l.price) AS revenue FROM lines l JOIN suppliers s ON s.id = l.supplier "
		"JOIN nations n ON n.id = s.nation WHERE l.year = 2024 GROUP BY n.name ORDER BY revenue"},

	/* Nested queries, windows, recursion and products. */
	{5, "SELECT * FROM readings r WHERE r.value > (SELECT avg(x.value) FROM readings x "
		"WHERE x.sensor = r.sensor)"},
	{5, "SELECT c.name FROM customers c WHERE EXISTS (SELECT 1 FROM orders o "
		"WHERE o.customer_id = c.id AND NOT EXISTS (SELECT 1 FROM payments p "
		"WHERE p.order_id = o.id))"},
	{5, "WITH RECURSIVE tree AS (SELECT id, parent FROM parts WHERE id = 1 UNION ALL "
		"SELECT p.id, p.parent FROM parts p JOIN tree t ON p.parent = t.id) SELECT * FROM tree"},
	{5, "WITH RECURSIVE steps(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM steps WHERE n < 99) "
		"SELECT sum(n) FROM steps"},
	{5, "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY route ORDER BY speed DESC) AS place "
		"FROM trips) ranked WHERE place <= 3"},
	{5, "SELECT ts, avg(value) OVER (PARTITION BY sensor ORDER BY ts ROWS 10 PRECEDING), "
		"lag(value) OVER (PARTITION BY sensor ORDER BY ts) FROM samples"},
	{5, "WITH totals AS (SELECT region, sum(amount) AS total FROM sales GROUP BY region), "
		"best AS (SELECT region FROM totals WHERE total > (SELECT avg(total) FROM totals)) "
		"SELECT * FROM sales s JOIN best b ON b.region = s.region"},
	{5, "SELECT a.id, nearest.id FROM stops a CROSS JOIN LATERAL (SELECT b.id FROM stops b "
		"WHERE b.id <> a.id ORDER BY a.geom <-> b.geom LIMIT 5) nearest"},
	{5, "SELECT name FROM users WHERE id IN (SELECT owner FROM tickets WHERE project IN "
		"(SELECT project FROM budgets GROUP BY project HAVING sum(cost) > 500)) "
		"EXCEPT SELECT name FROM admins"},
	{5, "SELECT name FROM products WHERE price > (SELECT avg(price) FROM products) "
		"AND id NOT IN (SELECT product FROM returns)"},
};

const Example *
complexity_builtin_examples(int *count)
{
	*count = sizeof(examples) / sizeof(examples[0]);
	return examples;
}
