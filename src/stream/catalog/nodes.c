/* The rows of _sqm_nodes. */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"

#include "stream/catalog/nodes.h"
#include "stream/catalog/sql.h"

static void *
node_from_row(const SqlRow *row)
{
	StreamNode *node = palloc(sizeof(StreamNode));

	*node = (StreamNode){NameStr(*DatumGetName(row_value(row, "server"))),
						 row_text(row, "remote_stream"),
						 row_text(row, "shard"),
						 row_int8(row, "keeper"),
						 {row_int8(row, "home_system"), row_oid(row, "home_database")}};
	return node;
}

Home
this_home(void)
{
	return (Home){(int64) GetSystemIdentifier(), MyDatabaseId};
}

bool
any_stream_has_nodes(void)
{
	return catalog_sql("SELECT stream FROM @._sqm_nodes LIMIT 1", NULL, 0) != NIL;
}

List *
stream_nodes(const Stream *stream)
{
	if (rows_by_key("_sqm_nodes", "_sqm_nodes_pkey", SQL_INT8(stream->id)) == NIL)
		return NIL;
	return rows_as(
		CATALOG_SQL("SELECT * FROM @._sqm_nodes WHERE stream = $1 ORDER BY shard, server",
					SQL_INT8(stream->id)),
		node_from_row);
}

bool
node_insert(const Stream *stream, const StreamNode *node)
{
	return CATALOG_SQL("INSERT INTO @._sqm_nodes (stream, server, remote_stream, shard) "
					   "VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING stream",
					   SQL_INT8(stream->id), SQL_TEXT(node->server), SQL_TEXT(node->remote_stream),
					   SQL_TEXT(node->shard)) != NIL;
}

List *
nodes_delete(int64 stream_id, const char *server)
{
	return rows_as(CATALOG_SQL("DELETE FROM @._sqm_nodes WHERE stream = $1 "
							   "AND ($2 IS NULL OR server = $2) RETURNING *",
							   SQL_INT8(stream_id), SQL_TEXT(server)),
				   node_from_row);
}

void
node_save_keeper(const Stream *stream, StreamNode *node, int64 keeper)
{
	node->keeper = keeper;
	node->home = this_home();
	if (!extension_awaits_update())
		CATALOG_SQL("UPDATE @._sqm_nodes SET keeper = $3, home_system = $4, home_database = $5 "
					"WHERE stream = $1 AND server = $2",
					SQL_INT8(stream->id), SQL_TEXT(node->server), SQL_INT8(keeper),
					SQL_INT8(node->home.system), SQL_OID(node->home.database));
}

bool
node_save_mirror_error(const Stream *stream, const char *server, const char *error)
{
	return CATALOG_SQL(
			   "UPDATE @._sqm_nodes SET mirror_error = $3 WHERE stream = $1 AND server = $2 "
			   "AND mirror_error IS DISTINCT FROM $3 RETURNING stream",
			   SQL_INT8(stream->id), SQL_TEXT(server), SQL_TEXT(error)) != NIL;
}
