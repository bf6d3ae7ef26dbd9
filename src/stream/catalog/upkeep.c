/* The rows of _sqm_failures and _sqm_worker_request. */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "stream/catalog/sql.h"
#include "stream/catalog/upkeep.h"

bool
failure_record(int64 stream_id, const char *step, const ErrorData *error)
{
	if (error == NULL)
		return CATALOG_SQL("DELETE FROM @._sqm_failures WHERE stream = $1 AND step = $2 "
						   "RETURNING stream",
						   SQL_INT8(stream_id), SQL_TEXT(step)) != NIL;

	return CATALOG_SQL(
			   "INSERT INTO @._sqm_failures "
			   "SELECT id, $2, $3, clock_timestamp() FROM @._sqm_streams "
			   "WHERE id = $1 AND NOT EXISTS ("
			   "    SELECT FROM @._sqm_failures WHERE (stream, step, error) = ($1, $2, $3)) "
			   "FOR KEY SHARE SKIP LOCKED "
			   "ON CONFLICT (stream, step) DO UPDATE SET error = $3, since = excluded.since "
			   "RETURNING stream",
			   SQL_INT8(stream_id), SQL_TEXT(step), SQL_TEXT(error->message)) != NIL;
}

void
worker_request(const char *requested_by)
{
	if (requested_by == NULL)
		catalog_sql("DELETE FROM @._sqm_worker_request", NULL, 0);
	else
		CATALOG_SQL(
			"INSERT INTO @._sqm_worker_request (requested_by) VALUES ($1) ON CONFLICT DO NOTHING",
			SQL_TEXT(requested_by));
}

bool
worker_is_requested(void)
{
	return catalog_sql("SELECT FROM @._sqm_worker_request", NULL, 0) != NIL;
}

void
worker_requests_wait(void)
{
	LockRelationOid(get_relname_relid("_sqm_worker_request", extension_schema()), ShareLock);
}

bool
worker_is_running(void)
{
	return catalog_sql("SELECT WHERE @._sqm_worker_pid() IS NOT NULL", NULL, 0) != NIL;
}
