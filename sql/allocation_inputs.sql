-- sqm_query_complexity, sqm_relevance and sqm_type_reduce.
\set VERBOSITY terse

-- Type reduction, against the reference vectors.
\set vectors `cat test/vectors/type_reduction.json`
SELECT count(*) AS cases,
       count(*) FILTER (WHERE abs(got.y_left - want.y_left) < 1e-10
                          AND abs(got.y_right - want.y_right) < 1e-10) AS agree
FROM json_to_recordset(:'vectors') want (firing_lower float8[], firing_upper float8[],
         centroid_left float8[], centroid_right float8[], y_left float8, y_right float8),
     sqm_type_reduce(firing_lower, firing_upper, centroid_left, centroid_right) got;
SELECT * FROM sqm_type_reduce('{0,5e-324}', '{5e-324,5e-324}', '{0.25,0.75}', '{0.25,0.75}');
SELECT sqm_type_reduce('{0}', '{0}', '{1}', '{1}');
SELECT sqm_type_reduce('{}', '{}', '{}', '{}');
SELECT sqm_type_reduce('{0.6}', '{0.5}', '{1}', '{1}');
SELECT sqm_type_reduce('{0}', '{NaN}', '{1}', '{1}');
SELECT sqm_type_reduce('{0}', '{1}', '{2}', '{1}');
SELECT sqm_type_reduce('{0}', '{1}', '{1}', '{Infinity}');
SELECT sqm_type_reduce('{0}', '{1}', '{1,2}', '{1}');

-- Relevance. The node holds 8 to 12 in each dimension.
SELECT name, expected, round(sqm_relevance(lows, highs, '{10,10}', '{1,1}', 2, alpha)::numeric, 9) = expected AS agrees
FROM (VALUES ('inside and around', '{9,0}'::float8[], '{10,20}'::float8[], 1, 1),
             ('apart and touching', '{0,12}', '{1,13}', 1, 0),
             ('a half and a quarter', '{11,0}', '{13,9}', 1, 0.375),
             ('one unconstrained', '{11,-Infinity}', '{13,Infinity}', 1, 0.5),
             ('both unconstrained', '{-Infinity,-Infinity}', '{Infinity,Infinity}', 1, 1),
             ('open ends', '{11,-Infinity}', '{Infinity,9}', 1, 0.25),
             ('a point in, a point out', '{12,13}', '{12,13}', 1, 0.5),
             ('root mean square of 1/4 and 0', '{11,0}', '{20,1}', 2, 0.176776695),
             ('powers that would underflow', '{11.9999,11.9999}', '{20,20}', 100, 0.000025)
     ) cases (name, lows, highs, alpha, expected);
SELECT sqm_relevance('{0,0}', '{1,1}', '{1,2}', '{0,0}') AS constant_data,
       round(sqm_relevance('{1}', '{9}', '{0}', '{1}')::numeric, 9) = round(0.28 / 2.56, 9) AS default_z;
SELECT sqm_relevance('{2}', '{1}', '{0}', '{1}');
SELECT sqm_relevance('{NaN}', '{1}', '{0}', '{1}');
SELECT sqm_relevance('{0}', '{NaN}', '{0}', '{1}');
SELECT sqm_relevance('{0}', '{1}', '{Infinity}', '{1}');
SELECT sqm_relevance('{0}', '{1}', '{0}', '{-1}');
SELECT sqm_relevance('{0}', '{1}', '{0}', '{1e308}');
SELECT sqm_relevance('{0}', '{NULL}', '{0}', '{1}');
SELECT sqm_relevance('{0}', '{1}', '{0,1}', '{1}');
SELECT sqm_relevance('{0}', '{1}', '{0}', '{1}', z => 0);
SELECT sqm_relevance('{0}', '{1}', '{0}', '{1}', alpha => 0);

-- Complexity. Against "a b c d", "a b c e" has Jaccard 3/5, cosine 3/4 and edit similarity 3/4.
-- The last two agree, and their Hamacher product is 3/5, or 9/16 with a parameter of 1.
-- With "d c b x" no two metrics agree, so the largest are taken: 3/5 and 3/4 give 1/2.
SELECT name, memberships::numeric(7, 6)[], complexity::numeric(7, 6)
FROM (VALUES ('same and unlike', '{a b c d,x y}'::text[], '{1,2}'::int[], 0, 1),
             ('agreeing metrics', '{a b c e,a b c d}', '{1,3}', 0, 1),
             ('plain product', '{a b c e}', '{2}', 1, 1),
             ('no metrics agree', '{d c b x}', '{2}', 0, 1),
             ('mean of 1 and 0', '{a b c d,x}', '{2,2}', 0, 1),
             ('root mean square', '{a b c d,x}', '{2,2}', 0, 2),
             ('nothing alike', '{x,""}', '{1,2}', 0, 1)
     ) cases (name, examples, classes, hamacher, alpha),
     sqm_query_complexity('a b c d', examples, classes, hamacher, alpha => alpha);

-- Significance outweighs size: Jaccard 1/4 and edit similarity 1/4 agree, so cosine 1/2 is left out.
SELECT memberships[1]::numeric(7, 6) = (1 / 7.0)::numeric(7, 6) AS agrees
FROM sqm_query_complexity('a b c d', '{a}', '{1}');

-- Statements that are not among the built-in examples belong most to their own class.
SELECT (SELECT min(class) FROM generate_subscripts(memberships, 1) class
        WHERE memberships[class] >= ALL (memberships)) AS class, statement
FROM unnest(ARRAY[
         'select title from books k where year > (select avg(year) from books j where j.writer = k.writer)',
         'select count(*) from flights where delay > 15',
         'select b.title, w.born from books b join writers w on w.pk = b.writer',
         'select title from books where isbn = $1',
         'select carrier, avg(delay) from flights group by carrier order by 2']) statement,
     sqm_query_complexity(statement)
ORDER BY class;
SELECT (sqm_query_complexity('select title from books where isbn = 1')).complexity + 0.2
     < (sqm_query_complexity('select b.title from books b join writers w on w.pk = b.writer')).complexity AS simpler;
SELECT class, count(*) FROM sqm_complexity_examples() GROUP BY class ORDER BY class;
SELECT sqm_query_complexity('SELECT x FROM t WHERE y = 1')
     = sqm_query_complexity('select X /* why */ from T where Y = ''a join b'';') AS same;
SELECT * FROM sqm_query_complexity('');
SELECT sqm_query_complexity(NULL) IS NULL AS is_null;

-- A statement is never run.
CREATE TABLE survivor ();
SELECT complexity BETWEEN 0 AND 1 AS rated FROM sqm_query_complexity('DROP TABLE survivor; SELECT 1 / 0');
DROP TABLE survivor;

SELECT complexity FROM sqm_query_complexity(repeat('x', 262144));
SELECT sqm_query_complexity(repeat('x', 262145));
SELECT sqm_query_complexity('x', ARRAY[repeat('x', 262145)], '{1}');
SELECT sqm_query_complexity(repeat('(', 50000), ARRAY[repeat('(', 50000)], '{1}');
SELECT sqm_query_complexity('x', array_fill('x'::text, '{100001}'), '{1}');
SELECT sqm_query_complexity('', array_fill(repeat('(', 262144), '{129}'), array_fill(1, '{129}'));
SELECT sqm_query_complexity('x', '{x}');
SELECT sqm_query_complexity('x', '{}', '{}');
SELECT sqm_query_complexity('x', '{x,y}', '{1}');
SELECT sqm_query_complexity('x', '{NULL}', '{1}');
SELECT sqm_query_complexity('x', '{x}', '{0}');
SELECT sqm_query_complexity('x', gamma => 'NaN');
