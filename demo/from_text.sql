-- The table readings, from the text that GDAL put in file_rows. Its second row is the header, and
-- a spare column follows that row's last. What could be read in two ways is refused, with the row
-- that shows it.

SET timezone = 'UTC';

CREATE FUNCTION pg_temp.bare(field text) RETURNS text IMMUTABLE RETURN btrim(field, E' \t"');

-- GDAL leaves the quotes of a field that has a space before them. Any other quote is part of a label.
CREATE FUNCTION pg_temp.label(field text) RETURNS text IMMUTABLE
RETURN CASE WHEN btrim(field, E' \t') LIKE '"%"' THEN pg_temp.bare(field) ELSE btrim(field, E' \t') END;

-- A field as it is interpreted: bare, with plain minus signs, and empty if it says that there is no value.
CREATE FUNCTION pg_temp.tidy(field text) RETURNS text IMMUTABLE
RETURN CASE WHEN lower(pg_temp.bare(field)) IN ('na', 'n/a', '#n/a', 'nan', 'null', 'none', '\n', '-', '–', '—')
            THEN ''
            WHEN octet_length(field) = length(field) THEN pg_temp.bare(field)
            -- The last is the en dash of Windows-1252, read as Latin-1.
            ELSE regexp_replace(pg_temp.bare(field), '−|–|—|‐|‑|‒|﹣|－|\u0096', '-', 'g') END;

-- With every digit a zero, a million fields have a few dozen shapes, and only those need checking.
CREATE FUNCTION pg_temp.shape(field text) RETURNS text IMMUTABLE
RETURN translate(field, '123456789', '000000000');

-- Raise "problem" for the first row that a query returns, as (number, text to show).
CREATE PROCEDURE pg_temp.refuse(offenders text, problem text, hint text) LANGUAGE plpgsql AS $$
DECLARE
    number bigint;
    shown text;
BEGIN
    EXECUTE offenders || ' ORDER BY 1 LIMIT 1' INTO number, shown;
    IF number IS NOT NULL THEN
        RAISE 'data row %: %', number, format(problem, left(shown, 100)) USING HINT = hint;
    END IF;
END $$;

-- The other columns that have a name. load.sh swapped pipes and semicolons if pipes separate.
CREATE TEMP TABLE extras AS
SELECT substr(key, 7)::int AS place, key AS field, lower(pg_temp.label(value))::name AS name, NULL::text AS fault,
       format(CASE :'separator' WHEN '|' THEN $$translate(%s, '|;', ';|')$$ ELSE '%s' END,
              format($$nullif(pg_temp.label(%I), '')$$, key)) AS label
FROM file_rows f, jsonb_each_text(to_jsonb(f) - 'number')
WHERE number = 2 AND lower(pg_temp.bare(value)) NOT IN ('', 'ts', 'lon', 'lat', 'value');

-- Pick the four columns by name, and leave out blank rows and repeats of the header.
DO $$
DECLARE
    header jsonb := (SELECT jsonb_strip_nulls(to_jsonb(f) - 'number') FROM file_rows f WHERE number = 2);
    width int := (SELECT count(*) FROM jsonb_object_keys(header));
    all_fields text := (SELECT string_agg('field_' || n, ', ') FROM generate_series(1, width + 1) n);
    name text;
    matches text[];
    picked text[];
BEGIN
    FOREACH name IN ARRAY '{ts, lon, lat, value}'::text[] LOOP
        matches := ARRAY(SELECT key FROM jsonb_each_text(header) WHERE lower(pg_temp.bare(value)) = name);
        IF cardinality(matches) <> 1 THEN
            RAISE 'the header must have one column named %, not %', name, cardinality(matches)
                USING HINT = 'Name each of ts, lon, lat and value once, with one kind of separator.';
        END IF;
        picked := picked || matches;
    END LOOP;
    EXECUTE format($query$
        CREATE TEMP TABLE fields AS
        SELECT number - 2 AS number, pg_temp.tidy(%I) AS ts, pg_temp.tidy(%I) AS lon,
               pg_temp.tidy(%I) AS lat, pg_temp.tidy(%I) AS value, field_%s IS NULL AS is_short,
               pg_temp.bare(field_%s) AS spare, concat_ws('|', %s) AS whole %s
        FROM file_rows
        WHERE number > 2 AND pg_temp.bare(concat(%7$s)) <> ''
          AND lower(pg_temp.bare(%1$I)) IS DISTINCT FROM 'ts'
        $query$, picked[1], picked[2], picked[3], picked[4], width, width + 1, all_fields,
        (SELECT string_agg(format(', %s AS %I', label, field), '') FROM extras));
END $$;
DROP TABLE file_rows;

CALL pg_temp.refuse(
    format($$SELECT number, split_part(whole, E'\n', 1) FROM fields
             WHERE strpos(whole, E'\n') > 0 AND whole ~ '\n([^\n|]*[,;\t%s]){3}'$$,
           CASE :'separator' WHEN ' ' THEN ' ' END),
    'an unclosed quote swallows the rows after "%s"', 'Close the quote, or remove it.');

-- A separator at the end of every row is harmless. On some rows only, it means shifted fields.
CALL pg_temp.refuse(
    $$SELECT number, whole FROM fields
      WHERE spare <> '' OR spare = '' AND EXISTS (SELECT FROM fields WHERE spare IS NULL)$$,
    '"%s" has more fields than the header',
    'Quote text that holds the separator. Between commas, write 10.28 for 10,28.');

-- A short row among full ones may have shifted. So may any between spaces, where a gap leaves no trace.
CALL pg_temp.refuse(
    format($$SELECT number, whole FROM fields
             WHERE num_nulls(ts, lon, lat, value) > 0
                OR is_short AND (%L = ' ' OR EXISTS (SELECT FROM fields WHERE NOT is_short))$$, :'separator'),
    '"%s" has fewer fields than the header', 'Remove the row if it is a note, or was cut short.');

CREATE TEMP VIEW named_fields AS
SELECT number, name, field, pg_temp.shape(field) AS shape
FROM fields, LATERAL (VALUES ('ts', ts), ('lon', lon), ('lat', lat), ('value', value)) f(name, field)
WHERE field <> '';

CREATE TEMP TABLE shapes AS
SELECT name, shape, min(number) AS number, NULL::text AS example, NULL::text AS form
FROM named_fields GROUP BY name, shape;
UPDATE shapes SET example = to_jsonb(fields) ->> name FROM fields WHERE fields.number = shapes.number;

-- Numbers. The file has one decimal mark.
CALL pg_temp.refuse(
    $$SELECT number, format('%s "%s"', name, example) FROM shapes
      WHERE name <> 'ts' AND shape !~* '^[+-]?(0+[.,]?0*|[.,]0+)(e[+-]?0+)?$'$$,
    '%s is not a plain, finite number',
    'Write it like -1234.5, with no unit or thousands separator, or leave it empty.');
CALL pg_temp.refuse(
    $$SELECT number, format('%s "%s"', name, example) FROM shapes
      WHERE name <> 'ts' AND shape ~ ','
        AND (EXISTS (SELECT FROM shapes WHERE name <> 'ts' AND shape ~ '\.')
             OR NOT EXISTS (SELECT FROM shapes WHERE name <> 'ts' AND shape ~ ','
                                                 AND (name <> 'value' OR shape !~ '^[+-]?0{1,3},000$')))$$,
    '%s is ambiguous: its comma may mark decimals or thousands',
    'Use one decimal mark in the whole file, and no thousands separator.');

-- Times. These rewritings, in order, turn other spellings into the forms that follow. Each applies
-- to shapes as it does to times, so the rows are read only for those that the file needs.
DO $$
DECLARE
    pattern text;
    plain text;
BEGIN
    FOR pattern, plain IN VALUES
        ('  +| at |(?<=\d)_(?=\d)', ' '),
        ('^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ', ''),
        ('(\d)(st|nd|rd|th)\M( of)?', '\1'),
        ('([ap])\.m\.', '\1m'),
        ('Etc/UTC$', 'UTC'),
        ('(:\d\d),(\d+)', '\1.\2'),
        -- An offset, whatever name comes with it: GMT+0100 (Central European Standard Time)
        ('(:\d\d(?:\.\d+)?) (?:GMT)?([+-]\d{4})(?: \(.*\)| [a-z]{3,5})?$', '\1\2'),
        -- Feb 7 14:30:00 UTC 2016; 14:30 7 Feb 2016
        ('^([a-z]+ \d\d?) (\d\d?:.*) (\d{4})$', '\1 \3 \2'),
        ('^(\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?),? (.*\d)$', '\2 \1'),
        -- Feb. 7, 2016; 2016-Feb-07; 07FEB2016; 07/Feb/2016:14:30:00
        ('^([a-z]{3,9})[-/. ]+(\d\d?)[-/., ]+(\d{4})', '\2 \1 \3'),
        ('^(\d{4})[-/ ]([a-z]{3,9})[-/ ](\d\d?)(?![:\d])', '\3 \2 \1'),
        ('^(\d\d?)[-/. ]*([a-z]{3,9})[-/., ]*(\d{4})', '\1 \2 \3'),
        ('( \d{4}):', '\1 '),
        -- 7. 2. 2016; 2016:02:07; 2016年2月7日; 20160207 143000; 14.30.00
        ('^(\d\d?)\. (\d\d?)\. (\d{4})', '\1.\2.\3'),
        ('^(\d{4})(?::|年)(\d\d?)(?::|月)(\d\d?)(?:日)?', '\1-\2-\3'),
        ('^(\d{8}) ?(\d{6})(?!\d)', '\1T\2'),
        ('([ T]\d\d)[-.](\d\d)[-.](\d\d)(?!\d)', '\1:\2:\3')
    LOOP
        UPDATE shapes SET shape = regexp_replace(shape, pattern, plain, 'gi')
        WHERE name = 'ts' AND shape <> regexp_replace(shape, pattern, plain, 'gi');
        IF FOUND THEN
            UPDATE fields SET ts = regexp_replace(ts, pattern, plain, 'gi');
        END IF;
    END LOOP;
END $$;

-- Zone names are left out: CST has several meanings, PostgreSQL reads UTC+2 as west, and
-- Europe/Paris has one hour twice a year.
UPDATE shapes SET form = forms.form
FROM (VALUES ('year first', '0000[-/.]00?[-/.]00?'),
             ('year last', '00?[-/.]00?[-/.]0000'),
             ('month name', '00? [a-z]{3,9} 0000'),
             ('compact', '00000000(T000000(\.0+)?(Z|[+-]0000)?)?')) forms(form, date)
WHERE name = 'ts'
  AND shape ~* ('^' || date || '((T|,? +)00?:00(:00(\.0+)?)?( ?[AP]M)? ?(Z|UTC|GMT|[+-]00(:?00)?)?)?$');
UPDATE shapes SET form = 'Unix' WHERE name = 'ts' AND example ~ '^1\d{9}(\d{3}){0,3}(\.\d+)?$';

CALL pg_temp.refuse(
    $$SELECT number, example FROM shapes WHERE name = 'ts' AND form IS NULL$$,
    'ts "%s" is not a time, or its date or zone is ambiguous',
    'Write it like 2016-02-07T14:30:00Z or 2016-02-07 15:30+01, and remove any row of totals or units.');

-- Whether 07/02/2016 is in July or February shows only if some day in the file is past the 12th.
SELECT coalesce(bool_or(split_part(date, '/', 1)::int > 12), false) AS day_first,
       coalesce(bool_or(split_part(date, '/', 2)::int > 12), false) AS month_first
FROM fields, translate(ts, '-.', '//') date
WHERE EXISTS (SELECT FROM shapes WHERE form = 'year last')
  AND pg_temp.shape(ts) IN (SELECT shape FROM shapes WHERE form = 'year last') \gset
CALL pg_temp.refuse(
    format($$SELECT number, example FROM shapes WHERE form = 'year last' AND %L::bool = %L$$,
           :'day_first', :'month_first'),
    'the date in ts "%s" is ambiguous: the day or the month may come first',
    'Write the year first, like 2016-02-07.');
\if :day_first
    SET datestyle = 'ISO, DMY';
\else
    SET datestyle = 'ISO, MDY';
\endif

-- A column with few values is a dimension. One with many is more likely an id or another measure.
UPDATE extras SET fault = 'its name is taken'
WHERE name IN ('geom', 'tableoid', 'xmin', 'xmax', 'cmin', 'cmax', 'ctid')
   OR EXISTS (SELECT FROM extras earlier WHERE earlier.name = extras.name AND earlier.place < extras.place);
SELECT format($$UPDATE extras SET fault = (
                    SELECT CASE WHEN count(*) = 0 THEN 'it is empty'
                                WHEN count(*) > 1000 THEN 'it has over 1,000 values'
                                WHEN max(length(label)) > 1000 THEN 'it has a value of over 1,000 characters' END
                    FROM (SELECT DISTINCT %I FROM fields) labels(label) WHERE label IS NOT NULL)
                WHERE field = %1$L$$, field)
FROM extras WHERE fault IS NULL \gexec
UPDATE extras SET fault = 'a stream has at most 8'
WHERE place IN (SELECT place FROM extras WHERE fault IS NULL ORDER BY place OFFSET 8);
SELECT coalesce(string_agg(format(', %I', field), '' ORDER BY place), '') AS labels,
       coalesce(string_agg(format(', %I AS %I', field, name), '' ORDER BY place), '') AS dimensions
FROM extras WHERE fault IS NULL \gset

CREATE TEMP TABLE typed AS
SELECT number :labels,
       CASE WHEN ltrim(ts, '0123456789.') <> '' OR length(split_part(ts, '.', 1)) < 9 THEN ts::timestamptz
            ELSE to_timestamp(ts::float8 / 10 ^ (length(split_part(ts, '.', 1)) - 10)) END AS ts,
       replace(lon, ',', '.')::float8 AS lon, replace(lat, ',', '.')::float8 AS lat,
       replace(value, ',', '.')::float8 AS value
FROM fields WHERE '' NOT IN (ts, lon, lat, value);

-- A few positions off the globe are a receiver's way to say "unknown". Many are a mistake.
CREATE TEMP VIEW off_globe AS SELECT * FROM typed WHERE lon NOT BETWEEN -180 AND 360 OR abs(lat) > 90;
CALL pg_temp.refuse(
    $$SELECT number, format('lon %s, lat %s', lon, lat) FROM off_globe
      WHERE (SELECT count(*) FROM off_globe) > (SELECT count(*) FROM typed) / 10.0$$,
    '%s is off the globe, as over a tenth of the positions are',
    'Positions are in degrees. Are lon and lat swapped, or in metres?');

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM typed) THEN
        RAISE 'the file has no readings: %', coalesce(
            (SELECT 'no row has a ' || string_agg(wanted, ' or ')
             FROM unnest('{ts, lon, lat, value}'::text[]) wanted
             WHERE EXISTS (SELECT FROM fields) AND wanted NOT IN (SELECT name FROM shapes)),
            'no row below the header has all of ts, lon, lat and value');
    END IF;
END $$;

CREATE TABLE readings AS
SELECT ts, ST_Point(lon, lat, 4326)::geometry(Point, 4326) AS geom, value :dimensions
FROM typed WHERE number NOT IN (SELECT number FROM off_globe) ORDER BY typed.number;
VACUUM ANALYZE readings;

SELECT concat(
    format('Read %s readings, from %s to %s.', count(*), min(ts), max(ts)),
    (SELECT format(E'\nSkipped %s rows with an empty field, the first at data row %s.', count(*), min(number))
     FROM fields WHERE '' IN (ts, lon, lat, value) HAVING count(*) > 0),
    (SELECT format(E'\nSkipped %s rows off the globe, the first at data row %s.', count(*), min(number))
     FROM off_globe HAVING count(*) > 0),
    (SELECT string_agg(format(E'\nColumn "%s" is no dimension: %s.', name, fault), '' ORDER BY place)
     FROM extras WHERE fault IS NOT NULL)) AS summary
FROM readings \gset
\echo :summary
