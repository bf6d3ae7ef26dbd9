/* Where sqm is installed, whose it is, and acting as that or another role. */
#ifndef SQM_STREAM_CATALOG_EXTENSION_H
#define SQM_STREAM_CATALOG_EXTENSION_H

#include "api/compat.h"

/* Quoted, with its schema. */
extern char *qualified_relation_name(Oid relation);
extern Oid	 relation_owner(Oid relation);

/* A regclass can be any number. */
extern void check_relation_exists(Oid relation);

extern bool extension_exists(void);
extern Oid	extension_function(const char *name); /* one without arguments */
extern bool function_is_of_sqm(Oid function);
extern Oid	extension_schema(void);
extern Oid	extension_owner(void);

/* Whether the tables are still those of 0.1.0. Writes must be counted then, too. */
extern bool extension_awaits_update(void);

/* A random id above zero, so that objects from different databases do not collide. */
extern int64 new_object_id(void);

/* Refuse a name that is empty or longer than an identifier; "kind" is for the message. */
extern void check_object_name(const char *kind, const char *name);

/* As CacheRegisterRelcacheCallback(), of which a backend has ten, and Citus takes five. */
extern void listen_for_relation_changes(void (*callback)(Datum unused, Oid relation));

typedef struct SavedRole
{
	Oid user;
	int security_context;
	int settings_level;
} SavedRole;

/* Act as a role, with a pinned search path. An error undoes it, as does role_restore(). */
extern SavedRole role_assume(Oid role);
extern void		 role_restore(SavedRole saved);

/* Change a setting until role_restore(). */
extern void set_local_option(const char *name, const char *value);

#endif
