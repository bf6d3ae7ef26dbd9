/* Recognising the tables of TimescaleDB and Citus from their catalogs, without their libraries. */
#ifndef SQM_STREAM_ENGINES_H
#define SQM_STREAM_ENGINES_H

#include "catalog/pg_class.h"

/* Each says what the relation is to that engine, or returns NULL. */
extern const char *timescaledb_kind(const FormData_pg_class *relation);
extern const char *citus_kind(const FormData_pg_class *relation);

extern bool citus_is_installed(void);

/* Distributing a table distributes the views over it. This makes one of them local again. */
extern void citus_disown_view(Oid view);

/* The number that Citus appends to the name of a shard or a copy. -1 if the name has none. */
extern int64 citus_name_suffix(const char *name);

#endif
