/* Where sqm is installed, whose it is, and acting as that or another role. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/sinval.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/rel.h"

#include "stream/catalog/extension.h"

#define MAX_LISTENERS 8

/* Good until the table of streams is dropped, given away or altered, as every update does. */
static struct
{
	Oid	 streams_table;
	Oid	 schema;
	Oid	 owner;
	bool awaits_update;
} installation;

static RelcacheCallbackFunction listeners[MAX_LISTENERS];
static int						listener_count = 0;

static void
tell_listeners(Datum unused, Oid relation)
{
	for (int i = 0; i < listener_count; i++)
		listeners[i](unused, relation);
}

void
listen_for_relation_changes(RelcacheCallbackFunction callback)
{
	if (listener_count == MAX_LISTENERS)
		elog(ERROR, "too many listeners for changes to relations");
	if (listener_count == 0)
		CacheRegisterRelcacheCallback(tell_listeners, 0);
	listeners[listener_count++] = callback;
}

static void
forget_installation(Datum unused, Oid relation)
{
	if (relation == InvalidOid || relation == installation.streams_table)
		installation.streams_table = InvalidOid;
}

static void
read_installation(void)
{
	Relation	extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData name;
	SysScanDesc scan;
	HeapTuple	tuple;
	Datum		version;
	bool		is_null;

	ScanKeyInit(&name, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("sqm"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &name);
	tuple = systable_getnext(scan);
	if (tuple == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"sqm\" is not installed in this database"));
	installation.schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
	installation.owner = ((Form_pg_extension) GETSTRUCT(tuple))->extowner;
	version =
		heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null);
	installation.awaits_update = strcmp(TextDatumGetCString(version), "0.1.0") == 0;
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
}

static void
find_installation(void)
{
	static bool listening = false;
	uint64		invalidations;
	Oid			streams_table;

	if (OidIsValid(installation.streams_table))
		return;
	if (!listening)
		listen_for_relation_changes(forget_installation);
	listening = true;

	/* Until the table is known, the callback would miss an update that commits meanwhile. */
	do
	{
		invalidations = SharedInvalidMessageCounter;
		read_installation();
		streams_table = get_relname_relid("_sqm_streams", installation.schema);
	} while (invalidations != SharedInvalidMessageCounter);
	installation.streams_table = streams_table;
}

bool
extension_exists(void)
{
	return OidIsValid(get_extension_oid("sqm", true));
}

Oid
extension_function(const char *name)
{
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						   PointerGetDatum(buildoidvector(NULL, 0)),
						   ObjectIdGetDatum(extension_schema()));
}

bool
function_is_of_sqm(Oid function)
{
	Oid extension = getExtensionOfObject(ProcedureRelationId, function);

	return OidIsValid(extension) && extension == get_extension_oid("sqm", true);
}

Oid
extension_schema(void)
{
	find_installation();
	return installation.schema;
}

Oid
extension_owner(void)
{
	find_installation();
	return installation.owner;
}

bool
extension_awaits_update(void)
{
	find_installation();
	return installation.awaits_update;
}

static _Noreturn void
refuse_missing_relation(Oid relation)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation with OID %u does not exist", relation));
}

void
check_relation_exists(Oid relation)
{
	if (get_rel_name(relation) == NULL)
		refuse_missing_relation(relation);
}

char *
qualified_relation_name(Oid relation)
{
	char *name = get_rel_name(relation);

	if (name == NULL)
		refuse_missing_relation(relation);
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name);
}

SavedRole
role_assume(Oid role)
{
	SavedRole saved;

	GetUserIdAndSecContext(&saved.user, &saved.security_context);
	SetUserIdAndSecContext(role, saved.security_context | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	saved.settings_level = NewGUCNestLevel();
	set_local_option("search_path", "pg_catalog, pg_temp");
	return saved;
}

void
set_local_option(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void
role_restore(SavedRole saved)
{
	AtEOXact_GUC(false, saved.settings_level);
	SetUserIdAndSecContext(saved.user, saved.security_context);
}

Oid
relation_owner(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Oid		  owner;

	if (tuple == NULL)
		refuse_missing_relation(relation);
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

int64
new_object_id(void)
{
	uint64 bits;

	if (!pg_strong_random(&bits, sizeof(bits)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a random id"));
	return (int64) (bits >> 1 | 1);
}

void
check_object_name(const char *kind, const char *name)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s name must have 1 to %d bytes, not %zu", kind, NAMEDATALEN - 1,
					   strlen(name)));
}
