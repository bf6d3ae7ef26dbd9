/* The rows of _sqm_nodes. */
#include "postgres.h"

#include "stream/catalog/nodes.h"
#include "stream/catalog/sql.h"

static void *
node_from_row(const SqlRow *row)
{
	StreamNode *node = palloc(sizeof(StreamNode));

	*node = (StreamNode){NameStr(*DatumGetName(row_value(row, "server"))),
						 row_text(row, "remote_stream"), row_text(row, "shard")};
	return node;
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

bool
node_save_mirror_error(const Stream *stream, const char *server, const char *error)
{
	return CATALOG_SQL(
			   "UPDATE @._sqm_nodes SET mirror_error = $3 WHERE stream = $1 AND server = $2 "
			   "AND mirror_error IS DISTINCT FROM $3 RETURNING stream",
			   SQL_INT8(stream->id), SQL_TEXT(server), SQL_TEXT(error)) != NIL;
}
