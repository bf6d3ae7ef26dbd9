\set choice random(1, 9)
\set undo random(1, 5)
BEGIN;
CALL change_something(:choice);
\if :undo = 1
ROLLBACK;
\else
COMMIT;
\endif
