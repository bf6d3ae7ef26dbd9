-- The stored form. The golden values were worked out from docs/formats/sketch.md. They must stay
-- readable, with these meanings, in every later version.
\set ECHO none
\i test/helpers.sql
\set ECHO all

CREATE TABLE golden (readings float8[], epsilon float8, stored text);
INSERT INTO golden VALUES
    ('{42}', 0.01, '01000154'),
    ('{-1.5, 0.25, 0.25}', 0.01, '010a0302ab0201af0102'),
    ('{3.141592653589793}', 0.01, '010701182d4454fb210940'),
    ('{1.0000000000000002, 1.0000000000000007}', 0.01, '010702010000000000f03f02'),
    ('{-0, 0, NaN}', 0.01, '0106030101808080fe07'),
    ('{1}', 0.001, '012001e80702');
SELECT readings, sqm_from_array(readings, epsilon)::text = stored AS written,
       sqm_quantiles(stored::sqm_sketch, '{0, 0.5, 1}') AS read, sqm_epsilon(stored::sqm_sketch)
FROM golden;

-- One with every field: 20 readings that sum to 400, at an epsilon of 1/3, with 2 ranks withheld.
-- Its entries are 10, 20 and 30, with from 1 to 7, from 12 to 17, and 20 readings at or below them.
SELECT sqm_inspect(s), sqm_mean(s), sqm_quantiles(s, '{0, 0.5, 1}'), sqm_rank(s, 10), sqm_rank(s, 25)
FROM CAST('01f01403' || '00555555555555d53f' || '0000000000000040' || '0102000000000000d03f' ||
          '0000000000007940' || '14010c' || '0a0b01' || '0a0809' AS sqm_sketch) s \gx

-- Version 2: 42, with -1.5, 0.25 and 0.25 in doubt; and 42 in doubt, with 5 missing.
SELECT sqm_inspect(s), sqm_min(s), sqm_max(s), sqm_mean(s), sqm_count_bounds(s),
       sqm_compact(s, 0.01)::text = stored AS written
FROM (VALUES ('0203' || '01000154' || '010a0302ab0201af0102'),
             ('0201' || '01800000050000000000000000' || '01000154')) v (stored),
     CAST(stored AS sqm_sketch) s \gx

-- A large merged sketch at the least epsilon, through text and binary COPY, with unhelpful settings.
SET extra_float_digits = -15;
SET bytea_output = escape;
CREATE TABLE original AS
SELECT sqm_merge(part) AS sketch
FROM (SELECT sqm_agg(pg_temp.noise(n), 0.00001) AS part FROM generate_series(1, 300000) n GROUP BY n % 3) p;
CREATE TABLE copied (LIKE original);
\getenv folder PG_ABS_BUILDDIR
\cd :folder
\copy original TO 'results/sketch.text'
\copy original TO 'results/sketch.binary' (FORMAT binary)
\copy copied FROM 'results/sketch.text'
\copy copied FROM 'results/sketch.binary' (FORMAT binary)
SELECT sqm_count(c.sketch), sqm_error(c.sketch) > 0 AS inexact, c.sketch::text = o.sketch::text AS equal
FROM copied c, original o;
RESET ALL;

-- Bad input, as text.
CREATE TABLE damaged (fault text, digits text);
INSERT INTO damaged VALUES
    ('nothing', ''),
    ('a later version', '03000154'),
    ('cut in the header', '0100'),
    ('cut in a value', '010701182d44'),
    ('a byte too many', '0100015400'),
    ('a repeated value', '0100020200'),
    ('a falling value', '01000202ffffffffffffffffff01'),
    ('a decimal too long', '01000180808080808080808001'),
    ('a float4 too large', '010601ffffffff1f'),
    ('weights short of the count', '0108050202010102'),
    ('weights past the count', '0108020202010102'),
    ('a weight of zero', '0108020202000102'),
    ('crossed bounds', '011004020000000000000000020303010104'),
    ('a count with no entries', '01080500'),
    ('a count past bigint', '0108ffffffffffffffffff0101'),
    ('an endless integer', '0100ffffffffffffffffffff'),
    ('a billion entries', '01008094ebdc0302'),
    ('an epsilon of 0.000001', '0120010102'),
    ('too much withheld', '014001000000000000f03f02'),
    ('a negative variance', '0180010000000000000000f0bf02'),
    ('version 2 with no doubt', '0200' || '01000154' || '010000'),
    ('no doubtful summary', '0201' || '01000154'),
    ('a wrong doubtful count', '0202' || '01000154' || '01000154'),
    ('doubt within doubt', '0201' || '01000154' || '0201' || '010000' || '01000154'),
    ('a doubtful loss', '0201' || '01000154' || '0180010001000000000000000054'),
    ('a byte after the doubt', '0201' || '01000154' || '0100015400'),
    ('two counts past bigint', '0201' || '0108ffffffffffffffff7f0102ffffffffffffffff7f' || '01000154');
CREATE FUNCTION pg_temp.refusal(digits text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN 'accepted: ' || digits::sqm_sketch::text;
EXCEPTION WHEN data_exception THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SELECT fault, pg_temp.refusal(digits) FROM damaged;
SELECT '{1, 2, 3}'::text::sqm_sketch;
SELECT '010'::text::sqm_sketch;

-- And as binary: bytea is sent as its bytes, which are then read as a sketch.
\set SHOW_CONTEXT never
\copy (SELECT '\x010701182d44'::bytea) TO 'results/sketch.binary' (FORMAT binary)
\copy copied FROM 'results/sketch.binary' (FORMAT binary)
\copy (SELECT '\x01000202ffffffffffffffffff01'::bytea) TO 'results/sketch.binary' (FORMAT binary)
\copy copied FROM 'results/sketch.binary' (FORMAT binary)
\copy (SELECT '\x03000154'::bytea) TO 'results/sketch.binary' (FORMAT binary)
\copy copied FROM 'results/sketch.binary' (FORMAT binary)
\copy (SELECT '\x0108050202010102'::bytea) TO 'results/sketch.binary' (FORMAT binary)
\copy copied FROM 'results/sketch.binary' (FORMAT binary)

DROP TABLE golden, original, copied, damaged;
