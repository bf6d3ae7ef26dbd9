-- A dump made by version 0.1.0 restores, gives true answers and takes new writes. It holds sealed and
-- coarsened windows, pending rows and marks: see test/release/support/history.sql.
\set ECHO none
\o /dev/null
\i test/vectors/dump-0.1.0.sql
\o
RESET ALL;
\i test/oracle.sql
\i test/release/support/answers.sql
