-- The rules that META.json breaks: those of the PGXN Meta Spec 1.0.0, and agreement with the rest.
SELECT 'META.json: not true that ' || rule
FROM CAST(:'meta' AS jsonb) meta,
     LATERAL (SELECT meta #> '{provides,sqm}' AS provided, extversion
              FROM pg_extension WHERE extname = 'sqm') extension,
     LATERAL (VALUES
         ('it has the required keys',
          meta ?& '{name, version, abstract, maintainer, license, provides, meta-spec}'),
         ('it has only known keys',
          meta - '{name, version, abstract, maintainer, license, provides, meta-spec, description,
                   generated_by, no_index, prereqs, release_status, resources, tags}'::text[] = '{}'),
         ('it follows version 1.0.0', meta #>> '{meta-spec,version}' = '1.0.0'),
         ('its version is semantic', meta ->> 'version' ~ '^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$'),
         ('its versions are the extension''s',
          meta ->> 'version' = extversion AND provided ->> 'version' = extversion),
         ('it names the tarball''s folder', concat(meta ->> 'name', '-', meta ->> 'version') = :'folder'),
         ('its files exist',
          ARRAY[provided ->> 'file', provided ->> 'docfile'] <@ string_to_array(:'files', E'\n'))
     ) rules(rule, holds)
WHERE holds IS NOT TRUE;
