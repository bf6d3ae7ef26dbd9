/* Cutting a stream's rows loose from its relations, and tying them to those that replace them. */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "stream/catalog/conversions.h"
#include "stream/catalog/sql.h"

static List *conversions = NIL;

static void
forget_conversions(void *unused)
{
	conversions = NIL;
}

void
conversion_begin(const Stream *stream, Oid former_store_table)
{
	MemoryContext		   caller = MemoryContextSwitchTo(TopTransactionContext);
	MemoryContextCallback *at_end = palloc0(sizeof(MemoryContextCallback));
	TableConversion		  *conversion = palloc(sizeof(TableConversion));

	*conversion = (TableConversion){
		stream->id, pstrdup(stream->name),
		get_rel_name(former_store_table) != NULL ? qualified_relation_name(former_store_table)
												 : NULL,
		CATALOG_SQL(
			"SELECT m.id, c.oid::regclass::text AS view, (SELECT string_agg(format('GRANT %s ON %s TO %s %s', "
			"    privilege_type, c.oid::regclass, "
			"    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, "
			"    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), '; ') "
			"    FROM aclexplode(relacl) WHERE grantee <> relowner) AS grants "
			"FROM @._sqm_monitors m JOIN pg_class c ON c.oid = m.view::oid WHERE stream = $1",
			SQL_INT8(stream->id))};
	conversions = lcons(conversion, conversions);
	at_end->func = forget_conversions;
	MemoryContextRegisterResetCallback(TopTransactionContext, at_end);
	MemoryContextSwitchTo(caller);

	CATALOG_SQL(
		"UPDATE @._sqm_streams SET anchor = 0::oid, source = NULL, former_names = NULL WHERE id = $1",
		SQL_INT8(stream->id));
	CATALOG_SQL("UPDATE @._sqm_monitors SET view = 0::oid WHERE stream = $1", SQL_INT8(stream->id));
}

/* A savepoint may have undone it. */
static bool
is_loose(int64 stream_id)
{
	return CATALOG_SQL("SELECT FROM @._sqm_streams WHERE id = $1 AND anchor::oid = 0",
					   SQL_INT8(stream_id)) != NIL;
}

bool
has_conversions(void)
{
	return conversions != NIL;
}

List *
conversions_take(void)
{
	List *taken = NIL;
	List *names = NIL;

	foreach_ptr (TableConversion, conversion, conversions)
		if (!list_member(names, makeString(conversion->name)) && is_loose(conversion->stream_id))
		{
			names = lappend(names, makeString(conversion->name));
			taken = lappend(taken, conversion);
		}
	conversions = NIL;
	return taken;
}

void
conversion_end(const TableConversion *conversion, Oid definition_view, Oid source)
{
	CATALOG_SQL("UPDATE @._sqm_streams SET anchor = $2, source = $3 WHERE id = $1",
				SQL_INT8(conversion->stream_id), SQL_OID(definition_view), SQL_OID(source));
	foreach_ptr (const SqlRow, row, conversion->views)
	{
		CATALOG_SQL("UPDATE @._sqm_monitors SET view = $2::regclass::oid WHERE id = $1",
					SQL_INT8(row_int8(row, "id")), SQL_TEXT(row_text(row, "view")));
		if (!row_is_null(row, "grants"))
			view_sql(extension_owner(), row_text(row, "grants"));
	}
}

void
check_not_converting(int64 stream_id)
{
	foreach_ptr (const TableConversion, conversion, conversions)
		if (conversion->stream_id == stream_id && is_loose(stream_id))
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("Citus has replaced the source of stream \"%s\" in this transaction",
						   conversion->name),
					errhint("Commit first: the stream then follows the new table."));
}
