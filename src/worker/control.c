/* Starting and stopping the maintenance worker from SQL. */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "stream/commands/commands.h"
#include "worker/maintainer.h"

static bool
owns_database(void)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_DATABASE_OWNER);
}

PG_FUNCTION_INFO_V1(sqm_start_worker);

Datum
sqm_start_worker(PG_FUNCTION_ARGS)
{
	int pid;

	PreventCommandIfReadOnly("sqm_start_worker()");
	if (!owns_database() && owned_streams(all_streams()) == NIL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to start the maintenance worker"),
				errdetail("Only the owner of the database or of a stream may start it."));

	worker_request(GetUserNameFromId(GetUserId(), false));
	pid = worker_start(maintainer_of(MyDatabaseId), MAINTAINER_FUNCTION, MAINTAINER_TYPE);
	if (pid == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				errmsg("the maintenance worker exited as it started"),
				errhint("The server log has the reason."));
	PG_RETURN_INT32(pid);
}

PG_FUNCTION_INFO_V1(sqm_stop_worker);

Datum
sqm_stop_worker(PG_FUNCTION_ARGS)
{
	List *streams = all_streams();

	PreventCommandIfReadOnly("sqm_stop_worker()");
	if (!owns_database() &&
		(streams == NIL || list_length(owned_streams(streams)) < list_length(streams)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to stop the maintenance worker"),
				errdetail("Only the owner of the database or of all its streams may stop it."));

	worker_request(NULL);
	PG_RETURN_BOOL(worker_stop(maintainer_of(MyDatabaseId)));
}

PG_FUNCTION_INFO_V1(sqm_worker_pid);

Datum
sqm_worker_pid(PG_FUNCTION_ARGS)
{
	int pid = worker_pid(maintainer_of(MyDatabaseId));

	if (pid == 0)
		PG_RETURN_NULL();
	PG_RETURN_INT32(pid);
}
