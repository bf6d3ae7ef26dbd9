\set first random(1, 5000)
\set ending random(1, 6)
BEGIN;
DELETE FROM readings WHERE id BETWEEN :first AND :first + 9;
INSERT INTO readings SELECT * FROM oracle.readings(:first, :first + 4);
SAVEPOINT undone;
INSERT INTO readings SELECT * FROM oracle.readings(:first, :first + 20);
ROLLBACK TO undone;
INSERT INTO readings SELECT * FROM oracle.readings(:first + 5, :first + 9);
\if :ending = 1
ROLLBACK;
\elif :ending = 2
PREPARE TRANSACTION 'soak :client_id';
\sleep 20 ms
COMMIT PREPARED 'soak :client_id';
\else
COMMIT;
\endif
