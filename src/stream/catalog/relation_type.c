/* What lets sqm's own tables pass through dumps and stay out of logical replication. */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/spi.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "stream/catalog/restoring.h"
#include "stream/catalog/sql.h"

#define NO_RELATION "-"

PG_FUNCTION_INFO_V1(sqm_relation_in);

Datum
sqm_relation_in(PG_FUNCTION_ARGS)
{
	const char *name = PG_GETARG_CSTRING(0);
	LOCAL_FCINFO(lookup, 1);
	Datum relation;

	/* Only a restore gives sqm a relation by its name. */
	announce_restore();
	if (strcmp(name, NO_RELATION) == 0)
		PG_RETURN_OID(InvalidOid);

	InitFunctionCallInfoData(*lookup, NULL, 1, InvalidOid, NULL, NULL);
	lookup->args[0] = (NullableDatum){CStringGetTextDatum(name), false};
	relation = to_regclass(lookup);
	if (!lookup->isnull)
		return relation;

	ereport(WARNING, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation %s, which a stream or monitor needs, does not exist", name),
			errhint("Drop that stream or monitor, and create it again."));
	PG_RETURN_OID(InvalidOid);
}

PG_FUNCTION_INFO_V1(sqm_relation_out);

Datum
sqm_relation_out(PG_FUNCTION_ARGS)
{
	Oid	  relation = PG_GETARG_OID(0);
	char *name = get_rel_name(relation);

	if (name == NULL)
		PG_RETURN_CSTRING(pstrdup(NO_RELATION));
	PG_RETURN_CSTRING(
		quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name));
}

PG_FUNCTION_INFO_V1(sqm_relation_recv);

/* By name, since an OID means nothing in another database. */
Datum
sqm_relation_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int		   length;
	char	  *name = pq_getmsgtext(message, message->len - message->cursor, &length);

	return DirectFunctionCall1(sqm_relation_in, CStringGetDatum(name));
}

PG_FUNCTION_INFO_V1(sqm_relation_send);

Datum
sqm_relation_send(PG_FUNCTION_ARGS)
{
	char *name = DatumGetCString(DirectFunctionCall1(sqm_relation_out, PG_GETARG_DATUM(0)));
	StringInfoData message;

	pq_begintypsend(&message);
	pq_sendtext(&message, name, (int) strlen(name));
	PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

PG_FUNCTION_INFO_V1(sqm_check_writer);

Datum
sqm_check_writer(PG_FUNCTION_ARGS)
{
	Relation table;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("_sqm_check_writer must be called as a trigger"));
	table = ((TriggerData *) fcinfo->context)->tg_relation;
	if (!has_privs_of_role(GetUserId(), table->rd_rel->relowner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", RelationGetRelationName(table)),
				errdetail("It is private to sqm, whose functions alone change it."));
	return PointerGetDatum(NULL);
}

PG_FUNCTION_INFO_V1(sqm_ignore_replication);

Datum
sqm_ignore_replication(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("_sqm_ignore_replication must be called as a trigger"));

	/* An apply worker also makes sqm's own writes, which come under role_assume(). */
	if (IsLogicalWorker() && !InLocalUserIdChange())
		return PointerGetDatum(NULL);
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
																	  : trigger->tg_trigtuple);
}

PG_FUNCTION_INFO_V1(sqm_delete_dependents);

/* As a foreign key does, this also takes the rows that the transaction's snapshot hides. */
Datum
sqm_delete_dependents(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;
	Relation	 parent;
	char		*id;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
		trigger->tg_trigger->tgnargs != 1)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("_sqm_delete_dependents must be fired for each row, with a column's name"));
	parent = trigger->tg_relation;
	id = SPI_getvalue(trigger->tg_trigtuple, RelationGetDescr(parent),
					  SPI_fnumber(RelationGetDescr(parent), "id"));
	if (id == NULL)
		return PointerGetDatum(NULL);

	PushActiveSnapshot(GetLatestSnapshot());
	user_sql(psprintf("DELETE FROM %s WHERE %s = %s",
					  quote_qualified_identifier(get_namespace_name(RelationGetNamespace(parent)),
												 trigger->tg_trigger->tgname),
					  quote_identifier(trigger->tg_trigger->tgargs[0]), quote_literal_cstr(id)));
	PopActiveSnapshot();
	return PointerGetDatum(NULL);
}
