/* Recognising the tables of Citus from its catalogs, without its library. */
#ifndef SQM_STREAM_SOURCE_ENGINES_H
#define SQM_STREAM_SOURCE_ENGINES_H

#include "stream/source/kind.h"

extern const SourceKind distributed_kind;

extern bool citus_is_installed(void);

/* Distributing a table distributes the views over it. This makes one of them local again. */
extern void citus_disown_view(Oid view);

/* The number that Citus appends to the name of a shard or a copy. -1 if the name has none. */
extern int64 citus_name_suffix(const char *name);

#endif
