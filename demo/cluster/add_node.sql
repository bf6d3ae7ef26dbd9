-- On the coordinator. A role that is no superuser would also give a password in its mapping.
CREATE SERVER :"node" FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host :'host', port :'port', dbname 'postgres');
CREATE USER MAPPING FOR CURRENT_USER SERVER :"node" OPTIONS (user 'postgres');
SELECT sqm_add_node('speeds', :'node');

CREATE FOREIGN TABLE :"node" () INHERITS (all_readings) SERVER :"node" OPTIONS (table_name 'readings');
