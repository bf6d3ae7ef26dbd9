/* Recognising the tables of Citus from its catalogs, without its library. */
#ifndef SQM_STREAM_SOURCE_ENGINES_H
#define SQM_STREAM_SOURCE_ENGINES_H

#include "stream/source/kind.h"

/* A table of Citus has its rows in shards, so this kind puts no trigger on the table itself. */
extern const SourceKind distributed_kind;

extern bool citus_is_installed(void);
extern bool citus_manages(Oid table);
extern bool citus_is_shard(Oid table);

/* What one of its tables is, such as "a reference table of Citus", if no stream can follow it. */
extern const char *citus_refusal(Oid table);

/* Whether the table is one that Citus manages and keeps on the coordinator. */
extern bool citus_keeps_local(Oid table);

/* Whether their shards have the same places, wherever Citus moves them. */
extern bool citus_colocates(Oid table, Oid other);

/* Whether this transaction has made it a table of Citus, or another kind of one. */
extern bool citus_has_just_changed(Oid table);

/* InvalidAttrNumber if the table has one shard and no such column. */
extern AttrNumber citus_distribution_column(Oid table);

/*
 * Citus has connections for each role, and only those of the role that wrote see its writes. So
 * this is the current user where that will do, and otherwise the owner.
 */
extern Oid citus_acting_role(Oid owner);

/* Run SQL on Citus tables over one connection to each node, as later DDL may need. */
extern List *citus_sql(Oid owner, const char *sql);

/* From the table and its shards, if it is there. */
extern void citus_drop_trigger(Oid table, const char *name);

/* Distributing a table distributes the views over it. This makes one of them local again. */
extern void citus_disown_view(Oid view);

/*
 * A constant in SQL. Citus fires no event trigger when it distributes a table, but it does write
 * out the views and triggers on it. Writing this out loads sqm's library, which then sees the
 * commit.
 */
extern char *citus_wakening_constant(void);

#endif
